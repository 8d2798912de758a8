"""How often do the audit's limits and intervals cover the truth? Not timed.

Each simulated panel is a known distribution over the 32 ways in which five judges can be right or
wrong, so every true value is computed exactly from that, apart from the code under test.
"""

import argparse
from collections import defaultdict
from functools import lru_cache
from itertools import combinations, product

import numpy as np
from scipy.special import roots_jacobi

from aiag.audit import ceiling
from aiag.audit.analysis import best_member
from aiag.audit.intervals import clopper_pearson
from aiag.audit.pairs import pairs
from aiag.audit.vote import MajorityVote, difference, plurality
from aiag.audit.worst_case import worst_failure

JUDGES = 5
UNSEEN_SIZE = 9
PATTERNS = np.array(list(product([False, True], repeat=JUDGES)))
FAILS = 2 * PATTERNS.sum(axis=1) >= JUDGES
# Judges 1 to 3 share one wrong answer, 4 and 5 another, so that the plurality has ties to break.
WRONG_ANSWERS = np.array([1, 1, 1, 2, 2])


def mixture(weights, rates):
    """Given its component, each judge errs alone."""
    rates = np.array([np.broadcast_to(each, JUDGES) for each in rates])[:, None]
    return np.asarray(weights) @ np.where(PATTERNS, rates, 1 - rates).prod(axis=2)


def beta_mixture(error, correlation):
    total = 1 / correlation - 1
    nodes, weights = roots_jacobi(10, total * (1 - error) - 1, total * error - 1)  # Exact here.
    return mixture(weights / weights.sum(), (nodes + 1) / 2)


PANELS = {
    "independent": mixture([1], [0.1]),
    "independent, unequal": mixture([1], [[0.02, 0.05, 0.1, 0.2, 0.35]]),
    "blind spot": mixture([0.9, 0.1], [0, 1]),
    "rare blind spot": mixture([0.98, 0.02], [0.05, 1]),
    "beta, 0.2": beta_mixture(0.1, 0.2),
    "beta, 0.65": beta_mixture(0.15, 0.65),
    "weak": mixture([1], [0.45]),
    "near copies": mixture([0.7, 0.3], [0.002, 0.98]),
    "opposites": mixture([0.5, 0.5], [[0.7, 0.05, 0.7, 0.05, 0.3], [0.05, 0.7, 0.05, 0.7, 0.3]]),
}


def true_values(chances):
    rates = chances @ PATTERNS
    error = rates.mean()
    both = (PATTERNS.T * chances) @ PATTERNS
    rho = min((both[np.triu_indices(JUDGES, 1)].mean() - error**2) / (error * (1 - error)), 1)
    blocs = np.array([(~PATTERNS).sum(1), PATTERNS[:, :3].sum(1), PATTERNS[:, 3:].sum(1)])
    winners = blocs == blocs.max(axis=0)
    trios = [chances @ (PATTERNS[:, trio].sum(1) >= 2) for trio in combinations(range(JUDGES), 3)]
    return {
        "rates": rates,
        "certified": chances @ FAILS,
        "certified ceiling": ceiling(JUDGES, error, rho).ceiling,
        "certified ceiling, 9 votes": ceiling(UNSEEN_SIZE, error, rho).ceiling,
        "error rate": error,
        "correlation": rho,
        "effective votes": JUDGES / (1 + (JUDGES - 1) * rho),
        "observed": chances @ FAILS,
        "observed, 3 of 5": np.mean(trios),
        "independent": mixture([1], [rates]) @ FAILS,
        "plurality": chances @ (1 - winners[0] / winners.sum(axis=0)),
        "missed by all": chances[-1],
        "conditional miss": both[0, 1] / rates[0],
        "marginal miss": rates[1],
        "pair correlation": (both[0, 1] - rates[:2].prod())
        / np.sqrt((rates * (1 - rates))[:2].prod()),
        "catch difference": both[0, 1] - both[0, 4],
    }


@lru_cache(maxsize=20_000)  # Small samples repeat.
def intervals(counts):
    """The best judge, the correlation, and each interval as the audit gives it, or None."""
    wrong = PATTERNS.repeat(counts, axis=0)
    vote, (pair, _) = MajorityVote(wrong.astype(np.int8)), pairs(wrong[:, :2], "ab")
    caught = [~wrong[:, members].all(axis=1) for members in ([0, 1], [0, 4])]
    best = best_member([str(judge) for judge in range(JUDGES)], vote)
    alone = vote.if_independent
    return (
        int(best.name),
        vote.correlation,
        {
            "range if independent": alone and alone.correlation_interval,
            "certified": (0, vote.certified),
            "certified ceiling": (0, worst_failure(JUDGES, *vote.region)),
            "certified ceiling, 9 votes": (0, worst_failure(UNSEEN_SIZE, *vote.region) or 1),
            "error rate": vote.error_rate_interval,
            "correlation": vote.correlation_interval,
            "effective votes": vote.effective_votes_interval,
            "observed": vote.observed_interval,
            "observed, 3 of 5": vote.subpanels(3)["observed_interval"],
            "independent": vote.independent_interval,
            "plurality": plurality(wrong, np.where(wrong, WRONG_ANSWERS, 0)).observed_interval,
            "missed by all": clopper_pearson(vote.histogram[-1], vote.items),
            "conditional miss": pair.conditional_miss_interval,
            "marginal miss": pair.marginal_miss_interval,
            "pair correlation": pair.correlation_interval,
            "catch difference": difference(caught[1], caught[0])[1],
            "majority less best": best.difference_interval,
        },
    )


def coverage(chances, items, repeats, rng):
    """For each figure, whether each interval that was given held the truth."""
    truth, covered = true_values(chances), defaultdict(list)
    for _ in range(repeats):
        best, rho, found = intervals(tuple(rng.multinomial(items, chances / chances.sum())))
        if np.allclose(chances, mixture([1], [truth["rates"]])):
            truth["range if independent"] = rho
        truth["majority less best"] = truth["observed"] - truth["rates"][best]
        for name, ends in found.items():
            if ends is not None and name in truth:
                high = np.inf if ends[1] is None else ends[1]
                covered[name].append(ends[0] - 1e-9 <= truth[name] <= high + 1e-9)
    return covered


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=2000)
    parser.add_argument("--items", type=int, nargs="+", default=[5, 8, 15, 30, 100, 1000])
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    results = defaultdict(dict)
    for (panel, chances), items in product(PANELS.items(), options.items):
        rng = np.random.default_rng([options.seed, items, [*PANELS].index(panel)])
        for name, covered in coverage(chances, items, options.repeats, rng).items():
            results[name][f"{panel}; {items} items"] = covered
    print("| Figure | Overall | Lowest (95% interval) | Where |\n|---|---|---|---|")
    for name, settings in results.items():
        where, lowest = min(settings.items(), key=lambda setting: np.mean(setting[1]))
        low, high = clopper_pearson(sum(lowest), len(lowest))
        overall = np.concatenate(list(settings.values())).mean()
        print(
            f"| {name} | {overall:.1%} | {np.mean(lowest):.1%} of {len(lowest)} "
            f"({low:.1%} to {high:.1%}) | {where} |"
        )


if __name__ == "__main__":
    main()
