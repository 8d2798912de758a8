import math
from itertools import combinations

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from pytest import approx
from scipy.stats import binom, binomtest, fisher_exact, hypergeom

from aiag.audit import (
    audit,
    ceiling,
    conditional_miss_rate,
    marginal_miss_rate,
    smallest_panel,
)
from aiag.audit.hypergeometric import hypergeometric_tail
from aiag.audit.intervals import clopper_pearson, clopper_pearson_upper, mean_interval, wilson
from aiag.audit.pairs import pairs
from aiag.audit.vote import plurality
from aiag.errors import InputError

TABLES = arrays(bool, st.tuples(st.integers(1, 30), st.integers(1, 6)), fill=st.nothing())
CASES = [(0, 0)] * 6 + [(0, 1)] + [(1, 0)] * 2 + [(1, 1)] * 16


def test_a_pair_of_25_cases():
    runs = [{"a_caught": bool(a), "b_caught": bool(b)} for a, b in CASES]
    assert conditional_miss_rate(iter(runs)) == approx(6 / 7)
    assert marginal_miss_rate(runs) == 0.32
    pair = audit(CASES).pairs[0]
    assert (pair.conditional_miss, pair.marginal_miss) == approx((6 / 7, 0.32))
    assert pair.conditional_miss_interval == approx(tuple(binomtest(6, 7).proportion_ci()))
    assert pair.fisher_p == approx(0.00101, abs=5e-6)
    assert pair.too_little_data


@pytest.mark.parametrize("misses", [5, 7, 9, 12])
def test_conditional_miss_interval_covers_every_rate(misses):
    rates = np.linspace(0.001, 0.999, 999)
    coverage = np.zeros_like(rates)
    for both in range(misses + 1):
        wrong = np.array([[1, 1]] * both + [[1, 0]] * (misses - both) + [[0, 0]], bool)
        low, high = pairs(wrong, "ab")[0].conditional_miss_interval
        coverage += binom.pmf(both, misses, rates) * ((low <= rates) & (rates <= high))
    assert coverage.min() >= 0.95


@pytest.mark.parametrize("items", [5, 8, 20])
def test_one_shared_miss_does_not_prove_a_correlation(items):
    pair = pairs(np.array([[1, 1]] + [[0, 0]] * (items - 1), bool), "ab")[0]
    assert pair.correlation == approx(1) and pair.correlation_interval[0] < 0


def test_miss_rates_without_evidence():
    runs = [{"a_caught": True, "b_caught": False}, {"a_caught": False, "b_caught": None}]
    assert math.isnan(conditional_miss_rate(runs))
    assert math.isnan(marginal_miss_rate([]))
    with pytest.raises(InputError, match="Run 1 holds"):
        marginal_miss_rate([{"a_caught": "false", "b_caught": True}])


@pytest.mark.parametrize(("count", "trials"), [(0, 10), (3, 10), (10, 10), (62, 419)])
def test_intervals_agree_with_scipy(count, trials):
    test = binomtest(count, trials)
    assert wilson(count, trials) == approx(tuple(test.proportion_ci(method="wilson")))
    assert clopper_pearson(count, trials) == approx(tuple(test.proportion_ci()))
    one_sided = binomtest(count, trials, alternative="less").proportion_ci().high
    assert clopper_pearson_upper(count, trials) == approx(one_sided)
    simulated = mean_interval([0, 1], [trials - count, count])
    assert simulated == approx(tuple(test.proportion_ci()), abs=0.015)


def test_the_mean_of_many_distinct_values():
    values = np.random.default_rng(0).random(5000)
    margin = 1.96 * values.std() / math.sqrt(5000)
    assert mean_interval(values) == approx(values.mean() + np.array([-margin, margin]), abs=0.003)


@pytest.mark.parametrize(
    ("votes", "correlation", "independent", "worst", "cantelli", "worth"),
    [
        (3, 0, 0.028, 0.03, 0, 3),
        (9, 0.1, 0.000891, 0.0684, 0.053254, 5),
        (9, 0.5, 0.000891, 0.172, 0.219512, 1.8),
        (9, 1, 0.000891, 0.1, 0.36, 1),
        (101, 0.01, 1.15e-24, 0.010621, 0.005594, 50.5),
    ],
)
def test_known_ceilings(votes, correlation, independent, worst, cantelli, worth):
    result = ceiling(votes, 0.1, correlation)
    assert result.independent == approx(independent, rel=3e-3, abs=0)
    assert (result.ceiling, result.cantelli_limit) == approx((worst, cantelli), abs=5e-7)
    assert result.effective_votes == approx(worth)
    assert result.chernoff == approx(0.36 ** (votes / 2))


@given(st.integers(2, 12), st.floats(0.01, 0.9), st.floats(0, 0.99))
def test_the_ceiling_is_the_best_of_all_three_point_attacks(votes, error, correlation):
    both = error**2 + correlation * error * (1 - error)
    moments = [1, votes * error, votes * (votes - 1) * both]
    best = 0
    for counts in map(np.array, combinations(range(votes + 1), 3)):
        shares = np.linalg.solve([[1] * 3, counts, counts * (counts - 1)], moments)
        if (shares > -1e-12).all():
            best = max(best, shares[2 * counts >= votes].sum())
    result = ceiling(votes, error, correlation)
    assert result.ceiling == approx(best, abs=1e-6)
    assert sum(step.wrong * step.share for step in result.attack) == approx(votes * error)


def test_an_endless_panel_approaches_its_limits():
    assert ceiling(4001, 0.1, 0.1).ceiling == approx(0.053254, abs=3e-4)
    assert ceiling(4001, 0.1, 0.5).ceiling == approx(3 * 0.1 - 2 * 0.055, abs=3e-4)


@pytest.mark.parametrize(
    "arguments", [(0, 0.1, 0), (3, 10, 0), (3, math.nan, 0), (3, 0.1, 2), (9, 0.1, -0.5)]
)
def test_impossible_panels_are_refused(arguments):
    with pytest.raises(InputError):
        ceiling(*arguments)


@pytest.mark.parametrize("case", [(0.02, 0.1, 0.01), (0.07, 0.1, 0.1), (0.01, 0.1, -0.05)])
def test_the_smallest_panel_is_the_first_that_meets_the_target(case):
    target, *moments = case
    first = next(n for n in range(1, 200) if ceiling(n, *moments).ceiling <= target)
    assert smallest_panel(*case).votes == first


@pytest.mark.parametrize("case", [(0.05, 0.1, 0.1), (0.09, 0.1, 1), (0.3, 0.6, 0)])
def test_no_panel_can_meet_the_target(case):
    result = smallest_panel(*case)
    assert result.votes is None and result.impossible


@settings(max_examples=25)
@given(TABLES)
def test_an_audit_agrees_with_plain_counting(right):
    wrong, result = ~right, audit(right)
    size = wrong.shape[1]
    assert result.majority.observed == approx(np.mean(2 * wrong.sum(axis=1) >= size))
    assert result.majority.observed <= result.majority.ceiling + 1e-7
    assert result.majority.ceiling <= result.majority.ceiling_certified + 1e-7
    assert result.missed_by_all.items == tuple(map(str, np.flatnonzero(wrong.all(axis=1))))
    for row in result.sizes:
        panels = combinations(range(size), row.votes)
        failed = [2 * wrong[:, panel].sum(axis=1) >= row.votes for panel in panels]
        assert row.observed == approx(np.mean(failed))
    assume(size > 1 and 0 < wrong[:, 0].mean() < 1 and 0 < wrong[:, 1].mean() < 1)
    a, b, pair = wrong[:, 0], wrong[:, 1], result.pairs[0]
    assert pair.correlation == approx(np.corrcoef(a, b)[0, 1])
    table = [[(a & b).sum(), (a & ~b).sum()], [(~a & b).sum(), (~a & ~b).sum()]]
    assert pair.fisher_p == approx(fisher_exact(table, alternative="greater").pvalue)


@given(arrays(np.int32, (20, 6), elements=st.integers(0, 3), fill=st.nothing()))
def test_plurality_draws_ties_at_random(answers):
    tallies = np.array([np.bincount(row, minlength=4) for row in answers])
    winners = tallies == tallies.max(axis=1, keepdims=True)
    expected = np.mean(1 - winners[:, 0] / winners.sum(axis=1))
    assert plurality(answers != 0, answers).observed == approx(expected)


def test_a_blind_spot_is_one_vote_and_opposites_are_unlimited():
    blind = audit([[0] * 5] * 10 + [[1] * 5] * 90)
    assert (blind.effective_votes, blind.majority.observed) == approx((1, 0.1))
    opposite = audit([[0, 1], [1, 0]] * 20)
    assert opposite.correlation == approx(-1) and opposite.effective_votes is None


def test_undefined_figures_are_null():
    result = audit(np.ones((40, 3))).to_dict()
    assert result["correlation"] is result["effective_votes"] is None
    assert result["pairs"][0]["conditional_miss"] is None
    assert result["conclusion"].startswith("Too little data")


def test_the_gate_says_how_many_more_items_it_takes():
    gate = audit(np.ones((20, 3)), max_failure=0.05).gate
    assert not gate.passed and gate.more_items == 59 - 20  # 0.95 ** 59 is the first under 5%.
    assert audit(np.ones((59, 3)), max_failure=0.05).gate.passed
    hopeless = audit([[0]] * 10 + [[1]] * 90, max_failure=0.05).gate
    assert hopeless.more_items_at_observed_rate is None
    assert audit([[0]] * 10 + [[1]] * (90 + hopeless.more_items), max_failure=0.05).gate.passed
    assert not audit([[0]] * 10 + [[1]] * (89 + hopeless.more_items), max_failure=0.05).gate.passed


def test_an_unobserved_size_is_gated_on_its_certified_ceiling():
    result = audit(np.random.default_rng(0).random((2000, 3)) > 0.1, votes=9, max_failure=0.1)
    assert ceiling(9, 0.1, 0).ceiling < result.gate.limit == result.sizes[-1].ceiling_certified
    assert "never observed" in result.warnings[0]


def test_slips_and_gaps():
    draws = {"clean": "AAA", "slip": "ABA", "all wrong": "BCB", "gap": "BBB"}
    rows = [
        {"item": item, "agent": "m", "draw": draw, "truth": "A", "answer": answer}
        | {"reason": f"it is {answer}"}
        for item, answers in draws.items()
        for draw, answer in enumerate(answers)
    ]
    (split,) = audit(rows).repeats
    assert (split.clean, split.slips, split.gaps, split.slip_share) == (1, 2, 1, approx(2 / 3))
    assert (split.gap_reasons.overlap, split.slip_reasons.overlap) == approx((1, 2 / 3))


def test_one_model_twice_against_two_families():
    right = {("a", 1): "1110" "0000", ("a", 2): "1111" "1000", ("b", 1): "0001" "0111"}  # fmt: skip
    rows = [
        {"item": i, "agent": agent, "draw": draw, "correct": c, "group": ["easy", "hard"][i // 4]}
        for (agent, draw), cells in right.items()
        for i, c in enumerate(cells)
    ]
    result = audit(rows, compare=(["a", "a"], ["a", "b"]), seeded=True)
    found = [(g.name, g.first, g.second, g.difference) for g in result.comparison.groups]
    assert found == [("hard", 0.25, 0.75, 0.5), ("easy", 1, 1, 0)]
    assert "known kinds of flaw" in result.warnings[0]
    with pytest.raises(InputError, match="that many draws"):
        audit(rows, compare=(["a"], ["b", "b"]))


@pytest.mark.parametrize("total", [1, 2, 7, 60, 5000, 1_000_000])
def test_the_hypergeometric_tail_is_that_of_scipy(total):
    rng = np.random.default_rng(total)
    first, second = rng.integers(0, total + 1, (2, 60))
    first[:3], second[:3] = (0, total, total // 2), total // 2
    shared = (first * second / total + rng.normal(0, total**0.5, 60)).round().astype(int)
    expected = hypergeom.sf(shared - 1, total, first, second)
    found = hypergeometric_tail(shared, total, first, second)
    assert found == approx(expected, rel=1e-6, abs=1e-300)
