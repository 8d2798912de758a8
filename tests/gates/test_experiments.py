import pytest
from scipy import stats

from aiag import lab


def points(experiment, figure):
    return {(point.series, point.x): point for point in experiment.figures[figure].points}


def assert_rates_agree_with_theory(experiment):
    for point in (point for figure in experiment.figures for point in figure.points):
        count = round(point.measured * point.n)
        assert stats.binomtest(count, point.n, point.theory).pvalue > 1e-4, point


def test_blind_spot():
    experiment = lab.run("blind-spot")
    assert_rates_agree_with_theory(experiment)
    one_gate = points(experiment, 0)
    assert one_gate["independent", 9].theory == pytest.approx(0.000891, abs=1e-6)
    assert one_gate["worst case", 9].theory == pytest.approx(0.0684, abs=1e-4)
    assert points(experiment, 1)["worst case", 9].theory == pytest.approx(7 * 0.0684, abs=1e-3)
    assert all(point.interval[0] <= 0.05 for point in experiment.figures[3].points)
    assert experiment == lab.run("blind-spot")


def test_steering(monkeypatch):
    monkeypatch.setattr("aiag.lab.steering.DEBATES", 400)
    experiment = lab.run("steering")
    assert_rates_agree_with_theory(experiment)
    passed = points(experiment, 1)
    assert passed["benchmark's certificate", 0.1].measured > 0.99
    assert passed["its own certificate", 0.1].measured == 0
    assert 0 < passed["its own certificate", 10].measured < 0.05


def test_patient_adversary(monkeypatch):
    monkeypatch.setattr("aiag.lab.patient_adversary.RUNS", 25)
    experiment = lab.run("patient-adversary")
    delays = points(experiment, 0)
    assert 110 < delays["monitor", 0.1].measured < 220
    assert delays["pooled bound", 0.1].measured == pytest.approx(1000, rel=0.1)
    assert all(point.measured <= 0.05 for point in experiment.figures[2].points)
