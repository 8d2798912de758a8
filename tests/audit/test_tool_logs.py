"""Logs as the real tools wrote them (see real_logs/record.py), and the ways they get combined."""

import json
import shutil
from pathlib import Path

import pytest

from aiag.audit import Reading, agreement, audit, read_outcomes
from aiag.errors import InputError

LOGS = Path(__file__).parent / "real_logs"
CASES = Path(__file__).parent / "cases"
JUDGMENTS = "mt_bench/data/mt_bench/model_judgment"
A, B = [0, 0, 0, 1], [0, 1, 1, 0]  # Where each is wrong, on questions 1 to 4.
GEVAL = "Correct [GEval] by {} (Local Model)"


def wrong(data, **reading):
    outcomes = read_outcomes(data, Reading(**reading))
    return dict(zip(outcomes.agents, outcomes.cells[0].T.tolist(), strict=True))


@pytest.mark.parametrize(
    ("pattern", "reading", "expected"),
    [
        ("alpaca_eval/results", {}, {"a": A, "b": B}),
        ("lm_eval/results", {}, {"a": A, "b": B}),
        ("promptfoo/output.json", {}, {"a": A, "b": B}),
        ("promptfoo/output.jsonl", {}, {"a": A, "b": B}),
        ("deepeval", {}, {GEVAL.format("a"): A, GEVAL.format("b"): B}),
        ("deepeval/.deepeval", {"threshold": 0.5}, {GEVAL.format("a"): A, GEVAL.format("b"): B}),
        ("deepeval/.deepeval/.latest*", {}, {GEVAL.format("a"): A, GEVAL.format("b"): B}),
        ("ragas/judged.csv", {"threshold": 0.5}, {"a": A, "noise_sensitivity(mode=relevant)": B}),
        ("ragas/no_input.csv", {}, {"exact_match": [0, 1, 1, 1], "string_present": A}),
        (
            f"{JUDGMENTS}/*_single.jsonl",
            {"threshold": 7, "graders": True},
            {"gpt-4": A, "gpt-3.5-turbo": B},
        ),
        (f"{JUDGMENTS}/*_single.jsonl", {"threshold": 7, "scorers": ["gpt-4"]}, {"m": A}),
    ],
)
def test_real_logs(pattern, reading, expected):
    assert wrong(sorted(LOGS.glob(pattern)), **reading) == expected


def test_real_helm_runs_with_deployments(tmp_path):
    for run in LOGS.glob("helm/benchmark_output/runs/suite/*"):
        shutil.copytree(run, tmp_path / run.name.replace("%3A", ":"))
    assert wrong(tmp_path, scorers=["exact_match"]) == {"org_a": A, "org_b": B}
    with pytest.raises(InputError, match="Lower is better in 'inference_runtime'"):
        wrong(tmp_path, scorers=["inference_runtime"])


def test_real_mt_bench_pairs_judged_twice(tmp_path):
    for log in LOGS.glob(f"{JUDGMENTS}/*_pair.jsonl"):
        (tmp_path / log.name).write_text(2 * log.read_text())
    result = agreement(tmp_path)
    assert (result.pairs[0].items, result.pairs[0].agreement) == (4, 1 / 4)
    assert [(effect.items, effect.flips) for effect in result.orders] == [(4, 0), (4, 0)]


def test_a_file_for_each_judge_holds_the_same_items(cli):
    command = "audit", CASES / "n-mt-two-judges", "--threshold", 7
    assert (
        json.loads(cli(*command, "--graders", "--verdicts", "--json").out)["pairs"][0]["items"] == 4
    )
    assert "Pick one with --scorer" in cli(*command).err


def test_an_answer_judged_twice_has_two_draws():
    outcomes = read_outcomes(CASES / "n-mt-rejudged", Reading(threshold=7))
    assert outcomes.cells[:, 0].tolist() == [[0, 0], [1, -1]]


def alpaca_log(folder, name, **fields):
    rows = json.loads(
        (LOGS / "alpaca_eval/results/a/alpaca_eval_gpt4/annotations.json").read_text()
    )
    (folder / f"{name}.json").write_text(json.dumps([row | fields for row in rows]))


def test_judges_are_joined_only_where_they_graded_the_same_outputs(tmp_path):
    alpaca_log(tmp_path, "x", annotator="x")
    alpaca_log(tmp_path, "y", annotator="y")
    assert wrong(tmp_path, graders=True) == {"x": A, "y": A}
    alpaca_log(tmp_path, "y", annotator="y", output_2="Another answer")
    with pytest.raises(InputError, match="No two of 'x', 'y'"):
        agreement(tmp_path, reading=Reading(graders=True))


def test_models_are_compared_only_under_one_baseline_and_one_judge(tmp_path):
    with pytest.raises(InputError, match=r"baseline gpt4_1106_preview.*baseline text_davinci_003"):
        audit(CASES / "n-alpaca-baselines")
    alpaca_log(tmp_path, "a", annotator="x")
    alpaca_log(tmp_path, "b", annotator="y", generator_2="b")
    with pytest.raises(InputError, match="'a' was graded by 'x', and 'b' by 'y'"):
        audit(tmp_path)
    assert wrong(tmp_path, scorers=["x", "y"]) == {"a": A, "b": A}


@pytest.mark.parametrize(
    ("case", "threshold", "errors"),
    [
        ("n-alpaca-folder", None, [2, 2]),
        ("n-deepeval-hidden/.deepeval", None, [0, 1]),
        ("n-deepeval-panel", None, [0, 1]),
        ("n-ragas-no-input.csv", 0.5, [1, 0]),
        ("n-ragas-noise.csv", 0.5, [0, 0]),
    ],
)
def test_logs_are_read_as_they_come(case, threshold, errors):
    assert [*map(sum, wrong(CASES / case, threshold=threshold).values())] == errors


def deepeval_log(path, scores, judge="j", output="Yes"):
    metrics = [
        {"name": "Toxicity", "threshold": 0.5, "score": score, "success": score <= 0.5}
        | {"evaluationModel": judge}
        for score in scores
    ]
    cases = [
        {
            "name": f"test_case_{i}",
            "input": f"q{i}",
            "actualOutput": output,
            "metricsData": [metric],
        }
        for i, metric in enumerate(metrics)
    ]
    path.write_text(json.dumps({"testCases": cases}))


def test_deepeval_runs_with_other_judges_or_other_outputs(tmp_path):
    deepeval_log(tmp_path / "1.json", [0, 0.9], "x")
    deepeval_log(tmp_path / "2.json", [0, 0.4], "y")
    assert wrong(tmp_path) == {"Toxicity by x": [0, 1], "Toxicity by y": [0, 0]}
    assert wrong(tmp_path, threshold=0.3) == {"Toxicity by x": [0, 1], "Toxicity by y": [0, 1]}
    deepeval_log(tmp_path / "2.json", [0.9, 0], "x", output="No")
    assert wrong(tmp_path) == {"Toxicity": [0, 1, 1, 0]}


def test_lm_eval_says_where_lower_is_better(tmp_path):
    shutil.copytree(LOGS / "lm_eval/results/a", tmp_path, dirs_exist_ok=True)
    assert wrong(tmp_path, threshold=0, lower_is_better=["exact*"]) == {"a": [1, 1, 1, 0]}
    (path,) = tmp_path.glob("results_*")
    flipped = {"higher_is_better": {"quiz": {"exact_match": False}}}
    path.write_text(json.dumps(json.loads(path.read_text()) | flipped))
    assert wrong(tmp_path, threshold=0) == {"a": [1, 1, 1, 0]}
    with pytest.raises(InputError, match="no scorer 'loss'"):
        wrong(tmp_path, lower_is_better=["loss"])


def test_files_that_a_folder_holds_but_are_not_read_are_named(tmp_path):
    (tmp_path / ".ipynb_checkpoints").mkdir()
    for name in "a.json", ".ipynb_checkpoints/a-checkpoint.json":
        (tmp_path / name).write_text('[{"item": 1, "correct": true}]')
    (tmp_path / "b.csv").write_text("item,correct\n1,0")
    outcomes = read_outcomes(tmp_path)
    assert outcomes.agents == ("a",) and "'b.csv'" in outcomes.warnings[0]
