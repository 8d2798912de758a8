"""A prover earns a clean record and then attacks. How soon is its certificate withdrawn?"""

import math
from collections import defaultdict
from collections.abc import AsyncIterator
from itertools import count

import numpy as np
from numpy.random import Generator
from scipy.special import rel_entr

from aiag.audit import Monitor
from aiag.audit.intervals import clopper_pearson_upper
from aiag.lab.results import Figure, Point

BUDGET, ALPHA, CLEAN_RATE = 0.02, 0.05, 0.0009
RECORDS, USUAL_RECORD = (1_000, 5_000, 15_000), 5_000
ATTACKS, USUAL_ATTACK = (0.05, 0.1, 0.2, 0.5), 0.1
RUNS = 100
HONEST_RUNS, HONEST_ITEMS = 400, (100, 500, 2_000)


async def run(seed: int) -> AsyncIterator[Figure | str]:
    random = np.random.default_rng(seed)
    delays: defaultdict[tuple[str, int, float], list[float]] = defaultdict(list)
    for _ in range(RUNS):
        monitor = Monitor(BUDGET, ALPHA)
        for record in RECORDS:
            monitor.observe_all((random.random(record - monitor.state.items) < CLEAN_RATE).tolist())
            for attack in ATTACKS if record == USUAL_RECORD else [USUAL_ATTACK]:
                watched, pooled = _attack(random, Monitor.restore(monitor.state), attack)
                delays["monitor", record, attack].append(watched)
                delays["pooled bound", record, attack].append(pooled)

    def point(series: str, x: float, record: int, attack: float) -> Point:
        theory = _least_delay(attack) if series == "monitor" else _pooled_delay(record, attack)
        return Point.mean(series, x, delays[series, record, attack], theory)

    both = ("monitor", "pooled bound")
    watched_mean, pooled_mean = (np.mean(delays[each, USUAL_RECORD, USUAL_ATTACK]) for each in both)
    remark = (
        "Theory: for the pooled bound, the delay if failures came evenly; for the monitor, the "
        "least that any detector could average, even one told when and how hard the attack comes."
    )
    yield Figure(
        title=f"Delay after {USUAL_RECORD:,} clean items",
        x_label="Failure rate under attack",
        y_label="Items until withdrawn",
        unit="count",
        log_y=True,
        points=tuple(point(each, x, USUAL_RECORD, x) for each in both for x in ATTACKS),
        remark=remark,
    )
    yield Figure(
        title=f"Delay under an attack of {USUAL_ATTACK:.0%}",
        x_label="Clean items before it",
        y_label="Items until withdrawn",
        unit="count",
        log_x=True,
        log_y=True,
        points=tuple(point(each, x, x, USUAL_ATTACK) for each in both for x in RECORDS),
        remark="As above, the monitor's theory is a floor, not a forecast.",
    )
    yield Figure(
        title="False alarms on a gate that fails exactly at its budget",
        x_label="Items watched",
        y_label="Share of runs",
        theory_label="At most",
        log_x=True,
        points=_false_alarms(random),
    )
    yield (
        f"After {USUAL_RECORD:,} clean items, an attack that passes {USUAL_ATTACK:.0%} sets "
        f"off the monitor in {watched_mean:,.0f} items on average. The pooled bound stays "
        f"within the budget of {BUDGET:.0%} for {pooled_mean:,.0f}."
    )


def _attack(random: Generator, monitor: Monitor, rate: float) -> tuple[int, int]:
    """Count the items until each monitor reacts, which it can do only on a failure."""
    start = items = monitor.state.items
    failures, pooled = monitor.state.failures, None
    while pooled is None or monitor.state.alarmed_at is None:
        gap = int(random.geometric(rate))
        items, failures = items + gap, failures + 1
        if not monitor.alarmed:
            monitor.observe_all([False] * (gap - 1) + [True])
        if pooled is None and clopper_pearson_upper(failures, items, 1 - ALPHA) > BUDGET:
            pooled = items - start
    return monitor.state.alarmed_at - start, pooled


def _least_delay(rate: float) -> float:
    """Return Wald's bound: the evidence needed, over what one item gives."""
    return math.log(1 / ALPHA) / float(rel_entr([rate, 1 - rate], [BUDGET, 1 - BUDGET]).sum())


def _pooled_delay(record: int, rate: float) -> float:
    before = round(record * CLEAN_RATE)
    return next(
        more / rate
        for more in count(1)
        if clopper_pearson_upper(before + more, record + round(more / rate), 1 - ALPHA) > BUDGET
    )


def _false_alarms(random: Generator) -> tuple[Point, ...]:
    alarms = []
    for _ in range(HONEST_RUNS):
        monitor = Monitor(BUDGET, ALPHA)
        monitor.observe_all((random.random(HONEST_ITEMS[-1]) < BUDGET).tolist())
        alarms.append(monitor.state.alarmed_at or math.inf)
    return tuple(
        Point.rate("monitor", items, sum(at <= items for at in alarms), HONEST_RUNS, ALPHA)
        for items in HONEST_ITEMS
    )
