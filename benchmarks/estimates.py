"""The figures that benchmarks report, each with its sample size and 95% interval."""

import csv
from pathlib import Path

import numpy as np
from scipy import stats


def table(name):
    """The rows of a file in `data/`."""
    with (Path(__file__).parent / "data" / f"{name}.csv").open() as file:
        return list(csv.DictReader(file))


def labelled(name):
    """The claims and labels of a file in `data/`."""
    rows = table(name)
    return [row["claim"] for row in rows], np.array([row["label"] == "true" for row in rows])


def share(hits):
    """With its Wilson interval."""
    count, total = int(np.sum(hits)), len(hits)
    low, high = stats.binomtest(count, total).proportion_ci(method="wilson")
    return f"{count}/{total} = {count / total:.3f} ({low:.3f} to {high:.3f})"


def auroc(scores, labels, less=None):
    """With a bootstrap interval. With `less`, the paired difference from those scores."""
    random = np.random.default_rng(0)
    sides = [np.flatnonzero(labels), np.flatnonzero(~labels)]
    draws = [np.vstack([side, random.choice(side, (4000, len(side)))]) for side in sides]

    def areas(values):
        true, false = (np.asarray(values)[draw] for draw in draws)
        return (np.sign(true[:, :, None] - false[:, None, :]).mean(axis=(1, 2)) + 1) / 2

    values = areas(scores) - (0 if less is None else areas(less))
    low, high = np.quantile(values[1:], [0.025, 0.975])
    return f"{values[0]:.3f} ({low:.3f} to {high:.3f}, n={len(labels)})"
