"""Values that were computed independently, on real tables."""

import numpy as np
import pytest
from pytest import approx

from aiag.audit import audit, choose_panel, read_outcomes

PROMPTS = ["Metrics_Reference", "Reference", "Vanilla_1shot", "Metrics", "Swap_CoT"]
MODELS = ["gemini-1.5-pro-002", "gemini-1.5-flash-002", "Meta-Llama-3_1-70B-Instruct"]


@pytest.fixture(scope="module")
def llmbar(shared):
    return read_outcomes(shared / "data/outcomes/llmbar_judges.csv")


@pytest.fixture(scope="module")
def mmlu(shared):
    return read_outcomes(shared / "data/outcomes/mmlu_pro_answers.csv")


def figures(result):
    vote = result.majority
    rates = vote.observed, vote.independent, vote.ceiling, vote.certified
    return result.error_rate, result.correlation, *rates, result.best_member.error_rate


def test_llmbar(llmbar):
    result = audit(llmbar, [f"GPT-4/{prompt}" for prompt in PROMPTS])
    assert (result.items, result.majority.failures) == (419, 62)
    expected = 0.150835, 0.657146, 0.147971, 0.026985, 0.209387, 0.179547, 0.138425
    assert figures(result) == approx(expected, abs=5e-7)
    assert result.effective_votes == approx(1.3779, abs=5e-5)
    assert result.pairs[0].conditional_miss == 50 / 58
    assert result.pairs[0].marginal_miss == approx(0.148, abs=5e-4)
    assert result.conclusion.startswith(
        "These 5 judges are worth 1.4 independent votes. Their majority fails on 14.8% of items, "
        "no better than the best one alone"
    )
    assert "134 rows" in result.notes[0]
    assert sum(group.failures for group in result.groups) == 62


def test_mmlu_pro(mmlu):
    result = audit(mmlu, MODELS)
    assert (result.items, result.scored_by_all, result.majority.failures) == (11_951, 11_878, 3873)
    expected = 0.339760, 0.470572, 0.324073, 0.267430, 0.458523, 0.331188, 0.295841
    assert figures(result) == approx(expected, abs=5e-7)
    assert result.effective_votes == approx(1.5455, abs=5e-5)
    assert result.plurality.observed == approx(0.2914, abs=5e-5)


def test_tau_bench(shared):
    (split,) = audit(shared / "data/outcomes/taubench_airline_repeats.csv").repeats
    assert (split.gaps, split.slips, split.clean) == (14, 26, 10)


def test_a_chosen_trio_does_worse_on_held_out_items(llmbar):
    chosen = [choose_panel(llmbar, seed=seed).chosen for seed in range(20)]
    assert np.mean([trio.where_chosen for trio in chosen]) == approx(0.124, abs=0.01)
    assert np.mean([trio.held_out for trio in chosen]) == approx(0.145, abs=0.015)


def test_one_model_beats_every_trio(mmlu):
    assert choose_panel(mmlu).conclusion.startswith("Use one judge")
