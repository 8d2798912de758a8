"""The monitor's false alarms, and its delay after a long clean record. Not timed."""

import argparse

import numpy as np
from scipy.stats import quantile_test

from aiag.audit import Monitor
from aiag.audit.intervals import clopper_pearson

BUDGET, ALPHA = 0.02, 0.05
CLEAN_ITEMS, CLEAN_RATE, ATTACK_RATE = 5000, 0.0009, 0.10


def alarm_time(failed):
    monitor = Monitor(BUDGET, ALPHA)
    monitor.observe_all(failed.tolist())
    return monitor.state.alarmed_at


def false_alarms(runs, items, rng):
    """Failing exactly at the budget is the hardest case."""
    return sum(alarm_time(rng.random(items) < BUDGET) is not None for _ in range(runs))


def delays(runs, rng):
    rates = np.repeat([CLEAN_RATE, ATTACK_RATE], [CLEAN_ITEMS, 2000])
    times = [alarm_time(rng.random(len(rates)) < rates) for _ in range(runs)]
    return np.array([time or np.inf for time in times]) - CLEAN_ITEMS


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1000)
    parser.add_argument("--items", type=int, default=10_000)
    options = parser.parse_args()
    rng = np.random.default_rng(0)
    alarms = false_alarms(options.runs, options.items, rng)
    low, high = clopper_pearson(alarms, options.runs)
    print(
        f"False alarms at the budget: {alarms} of {options.runs} runs of {options.items:,} items "
        f"({low:.1%} to {high:.1%}); alpha is {ALPHA:.0%}"
    )
    found = delays(options.runs, rng)
    low, high = quantile_test(found).confidence_interval()
    print(
        f"Median delay: {np.median(found):.0f} items ({low:.0f} to {high:.0f}); 90th percentile "
        f"{np.quantile(found, 0.9):.0f}; {(found <= 0).sum()} early, {np.isinf(found).sum()} missed"
    )


if __name__ == "__main__":
    main()
