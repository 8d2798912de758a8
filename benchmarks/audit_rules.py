"""Learnt rules on held-out items, over random halves of a table."""

import argparse
from pathlib import Path

import numpy as np

from aiag.audit import choose_panel, read_outcomes
from aiag.audit.intervals import clopper_pearson


def spread(values):
    """The mean and the range. The splits share their items, so they give no interval."""
    return f"{np.nanmean(values):.1%} ({np.nanmin(values):.1%} to {np.nanmax(values):.1%})"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", type=Path, help="llmbar_judges.csv or mmlu_pro_answers.csv")
    parser.add_argument("--splits", type=int, default=40)
    parser.add_argument("--target", type=float, default=0.1)
    options = parser.parse_args()
    outcomes, seeds = read_outcomes(options.table), range(options.splits)

    weighted = [choose_panel(outcomes, rule="weighted", seed=seed) for seed in seeds]
    print(f"{options.splits} splits, {weighted[0].held_out_items:,} held-out items each")
    for name in "most_accurate", "best_single", "chosen":
        label = {"most_accurate": "majority", "chosen": "weighted vote"}.get(name, "best judge")
        print(f"{label}: errs on {spread([choice[name].held_out for choice in weighted])}")

    cascades = [
        choose_panel(outcomes, rule="cascade", target=options.target, seed=s) for s in seeds
    ]
    errors = np.array([choice.chosen.held_out for choice in cascades])
    broken = int((errors > options.target).sum())
    low, high = clopper_pearson(broken, options.splits)
    print(f"cascade: rules on {spread([choice.held_out.coverage for choice in cascades])}")
    print(f"  errs on {spread(errors)} of those")
    print(f"  asks {np.mean([c.held_out.asked for c in cascades]):.1f} of {len(outcomes.agents)}")
    print(f"  is above {options.target:.0%} in {broken} splits ({low:.1%} to {high:.1%})")


if __name__ == "__main__":
    main()
