"""Median rulings of `aiag verify` at a tolerance of 5%, beside random sampling alone.

A skeptic is given by the shares of wrong and of right labels that it disputes.
"""

import argparse
from itertools import product

import numpy as np
from scipy.stats import binom

from aiag.verify.sequential import RIGHT, WRONG, SequentialTest

NAMED = {
    "none": (0, 0),
    "exact": (1, 0),
    "errs on 5%": (0.95, 0.05),
    "errs on 15%": (0.85, 0.15),
    "disputes only right labels": (0, 0.2),
    "disputes everything": (1, 1),
}
GRID = list(product([0, 0.3, 0.5, 0.52, 0.55, 0.6, 0.7, 0.85, 1], [0.002, 0.06, 0.2, 0.35, 0.45]))


def rulings(rows, wrong_share, skeptic, runs):
    """Return the median, its 95% interval, and the share of runs upheld."""
    place, lies = np.arange(rows), round(wrong_share * rows)
    disputed = (place < skeptic[0] * lies) | (place >= rows - skeptic[1] * (rows - lies))
    outcomes = np.where(place < lies, WRONG, RIGHT)
    traces = [
        SequentialTest(disputed, rows // 20, seed).trace(outcomes, 1000) for seed in range(runs)
    ]
    upheld = np.mean([trace.verdict == "upheld" for trace in traces])
    return *median_interval([len(trace.rows) for trace in traces]), upheld


def median_interval(counts):
    counts = sorted(counts)
    edge = max(int(binom.ppf(0.025, len(counts), 0.5)) - 1, 0)
    return np.median(counts), (counts[edge], counts[-edge - 1])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=2000)
    parser.add_argument("--runs", type=int, default=401)
    parser.add_argument("--grid", action="store_true", help=f"Also find the worst of {len(GRID)}.")
    options = parser.parse_args()
    for wrong_share in (0, 0.02, 0.1):
        found = {}
        for name, skeptic in NAMED.items():
            found[name] = rulings(options.rows, wrong_share, skeptic, options.runs)
        if options.grid and wrong_share != 0.02:
            tried = {each: rulings(options.rows, wrong_share, each, options.runs) for each in GRID}
            worst = max(tried, key=tried.get)
            found[f"worst, {worst}"] = tried[worst]
        for name, (median, (low, high), upheld) in found.items():
            print(
                f"{wrong_share:4.0%} wrong, skeptic {name:28} {median:4.0f} ({low}–{high}) "
                f"rulings, {median / found['none'][0]:.2f} of random, {upheld:.1%} upheld"
            )


if __name__ == "__main__":
    main()
