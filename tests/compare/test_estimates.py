import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from aiag.runs.compare import estimates


@given(st.integers(0, 25), st.integers(0, 25), st.integers(1, 60), st.sampled_from([0.05, 0.01]))
def test_difference_excludes_zero_just_when_mcnemar_rejects(gains, losses, agreed, alpha):
    gap = estimates.share_difference(gains, losses, gains + losses + agreed, alpha)
    p = stats.binomtest(gains, gains + losses).pvalue if gains + losses else 1
    assert (gap.interval[0] > 0 or gap.interval[1] < 0) == (p < alpha)
    assert gap.interval[0] < gap.value < gap.interval[1]


@pytest.mark.parametrize("chances", [(0.3, 0.1, 0.6), (0.04, 0, 0.96), (0.5, 0.5, 0)])
def test_difference_covers_the_truth_at_24_claims(chances):
    covered = 0
    for gains in range(25):
        for losses in range(25 - gains):
            weight = stats.multinomial.pmf([gains, losses, 24 - gains - losses], 24, chances)
            if weight > 1e-4:
                low, high = estimates.share_difference(gains, losses, 24).interval
                covered += weight * (low <= chances[0] - chances[1] <= high)
    assert covered >= 0.95


@pytest.mark.parametrize(
    ("gap", "disagreement", "alpha"), [(0.15, 0.36, 0.0125), (0.05, 0.1, 0.05), (0.3, 0.4, 0.01)]
)
def test_claims_needed_give_the_exact_test_its_power(gap, disagreement, alpha):
    n = estimates.claims_needed(gap, disagreement, alpha)
    moved = np.arange(n + 1)
    rejects = stats.binom.sf(
        stats.binom.isf(alpha / 2, moved, 0.5), moved, (1 + gap / disagreement) / 2
    )
    assert 0.79 < stats.binom.pmf(moved, n, disagreement) @ rejects < 0.87


def test_auroc_is_mann_whitneys_with_ties():
    scores = np.random.default_rng(0).integers(0, 5, 40) / 4
    labels = np.arange(40) % 3 == 0
    expected = stats.mannwhitneyu(scores[labels], scores[~labels]).statistic / (14 * 26)
    assert estimates.auroc(scores, labels).value == pytest.approx(expected)
    assert estimates.auroc(scores, np.ones(40, bool)) is None


def test_perfect_small_sample_is_not_certain():
    labels = np.arange(12) % 2 == 0
    scores = labels.astype(float)
    assert estimates.auroc(scores, labels).interval[0] < 0.8
    assert estimates.auroc(1 - scores, labels).interval[1] > 0.2
    assert estimates.auroc_difference(scores, scores, labels).interval[1] > 0.2
    assert estimates.calibration_error(scores, labels).interval[1] > 0.2


@pytest.mark.parametrize("shared", [0.0, 0.9])
def test_auroc_intervals_cover_the_truth_at_24_claims(shared):
    random, labels = np.random.default_rng(1), np.arange(24) % 2 == 0
    areas = stats.norm.cdf(np.array([1.5, 0.7]) / 2**0.5)
    single = paired = 0
    for _ in range(400):
        noise = random.multivariate_normal([0, 0], [[1, shared], [shared, 1]], 24).T
        first, second = noise[0] + 1.5 * labels, noise[1] + 0.7 * labels
        low, high = estimates.auroc(first, labels).interval
        single += low <= areas[0] <= high
        low, high = estimates.auroc_difference(first, second, labels).interval
        paired += low <= areas[0] - areas[1] <= high
    assert min(single, paired) / 400 >= 0.93


def test_calibration_error_finds_overconfidence_and_allows_for_noise():
    random = np.random.default_rng(2)
    scores = random.random(2000)
    honest = estimates.calibration_error(scores, random.random(2000) < scores)
    assert honest.interval[0] == 0 < honest.value
    sure = estimates.calibration_error(np.full(1000, 0.9), np.arange(1000) < 600)
    assert sure.value == pytest.approx(0.3)
    assert sure.interval[0] > 0.25
