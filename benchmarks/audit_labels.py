"""The pass rate from few labels: its coverage in simulation, and the labels' worth on LLMBar."""

import argparse
from itertools import product
from pathlib import Path

import numpy as np

from aiag.audit import read_outcomes
from aiag.audit.intervals import clopper_pearson
from aiag.audit.labels import prediction_powered

PROMPTS = ["Metrics_Reference", "Reference", "Vanilla_1shot", "Metrics", "Swap_CoT"]


def measure(samples, labels, rate):
    """Coverage; the worth that is reported; and the worth that the estimates' errors show."""
    found = [prediction_powered(y[:labels], x[:labels], x[labels:]) for y, x in samples]
    estimates, worth = np.array(found).T
    held = [low <= rate <= high for low, high in map(clopper_pearson, estimates * worth, worth)]
    low, high = clopper_pearson(sum(held), len(held))
    shown = rate * (1 - rate) / np.mean((estimates - rate) ** 2)
    covers = f"covers {np.mean(held):.1%} ({low:.1%} to {high:.1%})"
    return f"{covers}, worth {worth.mean():.0f} said, {shown:.0f} shown"


def simulated(rng, rate, error):
    """2,000 items and three judges, who share half of their errors or else guess."""
    truths = rng.random(2000) < rate
    slips = (rng.random((2000, 1)) < error / 2) | (rng.random((2000, 3)) < error / 2)
    votes = truths[:, None] ^ slips if error < 0.5 else rng.random((2000, 3)) < 0.9
    return truths.astype(float), votes.astype(float)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("llmbar", type=Path, nargs="?", help="llmbar_judges.csv")
    parser.add_argument("--repeats", type=int, default=2000)
    options = parser.parse_args()
    rng, repeats = np.random.default_rng(1), range(options.repeats)
    for labels, rate, error in product((10, 15, 30, 100), (0.5, 0.8, 0.95), (0.02, 0.15, 0.5)):
        result = measure((simulated(rng, rate, error) for _ in repeats), labels, rate)
        print(f"{labels} labels, rate {rate}, judges err on {error}: {result}")
    if not options.llmbar:
        return
    outcomes = read_outcomes(options.llmbar)
    first = outcomes.answer_names.index("1")
    truths = (outcomes.truths == first).astype(float)
    for agents, items in product((None, [f"GPT-4/{p}" for p in PROMPTS]), (len(truths), 4000)):
        answers = outcomes.of(agents).answers
        given = (answers >= 0).sum(axis=0)
        votes = np.where(given > 0, (answers == first).sum(axis=0) / given.clip(1), 0.5)
        rows = (rng.integers(len(truths), size=items) for _ in repeats)
        result = measure(((truths[each], votes[each]) for each in rows), 100, truths.mean())
        print(f"LLMBar, {votes.shape[1]} judges, 100 labels among {items:,} items: {result}")


if __name__ == "__main__":
    main()
