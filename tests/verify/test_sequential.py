"""The betting test, against exact enumeration and the targets for its cost."""

from itertools import combinations, product

import numpy as np
import pytest

from aiag.lab import bad_labels, run
from aiag.verify.betting import evidence, lower_limit
from aiag.verify.sequential import RIGHT, UNRULED, WRONG, SequentialTest

STAKES = np.array([0.2, 0.6, 0.95])


def every_order(size, ones):
    for places in combinations(range(size), ones):
        yield np.isin(np.arange(size), places)


def play(wrong, disputed, seed, tolerance=0.05):
    test = SequentialTest(disputed, int(tolerance * len(wrong)), seed)
    return test.trace(np.where(wrong, WRONG, RIGHT), 1000)


def median_rulings(wrong, disputed, verdict, runs):
    traces = [play(wrong, disputed, seed) for seed in range(runs)]
    assert np.mean([trace.verdict == verdict for trace in traces]) >= 0.95
    return np.median([len(trace.rows) for trace in traces])


def test_bet_is_fair_when_hypothesis_is_just_true():
    wealth = np.array([evidence(order, 4, 11, STAKES) for order in every_order(11, 4)])
    assert wealth.mean(axis=0)[:5] == pytest.approx(1)
    assert (wealth.mean(axis=0) <= 1 + 1e-9).all()


def test_all_in_bet_is_inverse_of_hypergeometric_chance():
    chance = np.prod([(94 - seen) / (100 - seen) for seen in range(30)])
    assert evidence(np.ones(30), 94, 100, np.array([1.0]))[-1] == pytest.approx(1 / chance)


@pytest.mark.parametrize("risk", [0.05, 0.2])
@pytest.mark.parametrize("ones", [2, 5, 8])
def test_lower_limit_holds_over_every_order(ones, risk):
    limits = [lower_limit(order[:9], 11, STAKES, risk) for order in every_order(11, ones)]
    assert np.mean(np.array(limits) > ones) <= risk
    assert np.median(limits) >= ones - 2


def test_filling_in_unknown_value_never_lowers_evidence():
    for values, place in product(every_order(8, 3), range(8)):
        filled = values | (np.arange(8) == place)
        assert (evidence(filled, 5, 12, STAKES) >= evidence(values, 5, 12, STAKES) - 1e-12).all()


@pytest.mark.parametrize(("lies", "mistake"), [(3, "upheld"), (2, "refuted")])
def test_exact_chance_of_wrong_verdict_is_at_most_5_percent(lies, mistake):
    size = 22 if lies == 3 else 45
    test = SequentialTest(np.zeros(size, bool), 2, seed=0)
    verdicts = [test.trace(wrong * WRONG, size).verdict for wrong in every_order(size, lies)]
    assert "undecided" not in verdicts
    assert verdicts.count(mistake) / len(verdicts) <= 0.05


def test_next_row_depends_only_on_rows_already_read():
    random = np.random.default_rng(0)
    for seed in range(30):
        outcomes = random.choice([RIGHT, WRONG, UNRULED], 400, p=[0.85, 0.12, 0.03])
        test = SequentialTest(random.random(400) < np.where(outcomes, 0.7, 0.08), 20, seed)
        whole = test.trace(outcomes, 400)
        read = whole.rows[: random.integers(len(whole.rows))]
        others = random.choice([RIGHT, WRONG], 400)
        others[read] = outcomes[read]
        again = test.trace(others, 400)
        assert (again.rows[: len(read) + 1] == whole.rows[: len(read) + 1]).all()
        assert len(set(whole.rows)) == len(whole.rows)


@pytest.mark.parametrize("rows", [2000, 100_000])
@pytest.mark.parametrize("disputes", [0, 0.03, 0.051, 0.2, 0.99, 1])
def test_right_labels_are_upheld_within_80_rulings(rows, disputes):
    assert (
        median_rulings(np.zeros(rows, bool), np.arange(rows) < disputes * rows, "upheld", 5) <= 80
    )


@pytest.mark.parametrize("rows", [2000, 100_000])
def test_exact_skeptic_refutes_within_15_rulings(rows):
    lies = np.arange(rows) < rows // 10
    assert median_rulings(lies, lies, "refuted", 9) <= 15


def test_no_skeptic_costs_a_quarter_more_than_random_rows():
    place = np.arange(2000)
    alone = median_rulings(place < 200, place < 0, "refuted", 151)
    for caught, false_alarms in [(0, 400), (104, 4), (110, 90), (140, 900)]:
        disputed = (place < caught) | (place >= 2000 - false_alarms)
        assert median_rulings(place < 200, disputed, "refuted", 151) <= 1.25 * alone


def test_lab_shows_search_beating_skeptic_but_not_verify(monkeypatch):
    monkeypatch.setattr(bad_labels, "RUNS", 120)
    figures = run("bad-labels").figures
    ours = [p for figure in figures for p in figure.points if p.series == bad_labels.VERIFY]
    assert len(ours) == 13
    assert np.mean([point.measured for point in ours]) <= 0.05
    strict = [p.measured for p in figures[0].points if p.series == bad_labels.STRICT]
    assert (strict[0], strict[-1]) == (0, 1)
