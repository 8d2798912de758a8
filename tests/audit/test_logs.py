import json
import shutil

import pytest

from aiag.audit import Reading, audit, read_outcomes
from aiag.errors import InputError

# What each model answers to the questions 1 to 4, whose target is "yes".
REPLIES = {"one": ["yes", "yes", "no", "no"], "two": ["yes", "no", "yes or no", "no"]}


@pytest.fixture(scope="module")
def inspect_logs(tmp_path_factory):
    """Two models, three scorers and two epochs, run by the real Inspect."""
    inspect_ai = pytest.importorskip("inspect_ai")
    from inspect_ai.dataset import Sample
    from inspect_ai.model import ModelOutput, ModelUsage, get_model
    from inspect_ai.scorer import Score, accuracy, includes, match, scorer

    def model(name):
        def reply(messages, *_):
            output = ModelOutput.from_content(name, REPLIES[name][int(messages[-1].text) - 1])
            output.usage = ModelUsage(input_tokens=1, output_tokens=1, total_tokens=2)
            return output

        return get_model(f"mockllm/{name}", custom_outputs=reply, memoize=False)

    @scorer(metrics=[accuracy()])
    def graded():
        async def score(state, target):
            return Score(value=["C", "P", "N", 0.25][state.sample_id - 1])

        return score

    folder = tmp_path_factory.mktemp("inspect")
    samples = [Sample(input=str(i), target="yes", id=i) for i in range(1, 5)]
    task = inspect_ai.Task(samples, scorer=[match(), includes(), graded()], epochs=2, name="quiz")
    logs = inspect_ai.eval(task, model=[*map(model, REPLIES)], log_dir=str(folder), display="none")
    assert [log.status for log in logs] == ["success"] * 2
    return folder


def errors(result):
    return {member.name: member.errors for member in result.members}


@pytest.mark.server
def test_inspect_models(inspect_logs):
    result = audit(inspect_logs, reading=Reading(scorers=["match"]))
    assert errors(result) == {"mockllm/one": 2, "mockllm/two": 3}
    assert [each.draws for each in result.repeats] == [2, 2]
    with pytest.raises(InputError, match="'match', 'includes', 'graded'"):
        audit(inspect_logs)


@pytest.mark.parametrize(("threshold", "cells"), [(None, [0, 1, -1, 1]), (0.5, [0, 0, -1, 1])])
@pytest.mark.server
def test_inspect_partial_scores(inspect_logs, threshold, cells):
    outcomes = read_outcomes(inspect_logs, Reading(scorers=["graded"], threshold=threshold))
    assert outcomes.cells[0, outcomes.items.arg_sort().to_list(), 0].tolist() == cells


@pytest.mark.server
def test_inspect_graders(inspect_logs):
    result = audit(inspect_logs, reading=Reading(graders=True, scorers=["match"]))
    assert (result.scored_by_all, errors(result)) == (6, {"includes": 0, "graded": 1})
    assert "no truth" in audit(inspect_logs, reading=Reading(graders=True)).warnings[0]


@pytest.mark.server
def test_two_runs_of_one_model_are_two_agents(inspect_logs, tmp_path):
    log = next(inspect_logs.glob("*.eval"))
    result = audit([log, shutil.copy(log, tmp_path)], reading=Reading(scorers=["match"]))
    assert result.agents[1] == f"{result.agents[0]}#2"
    (tmp_path / "cut.eval").write_bytes(log.read_bytes()[:900])
    with pytest.raises(InputError, match="not a readable Inspect log"):
        audit(tmp_path / "cut.eval")


def test_ids_repeat_across_tasks(tmp_path):
    for task, value in ("first", "C"), ("second", "I"):
        sample = {"id": 1, "epoch": 1, "input": task, "scores": {"s": {"value": value}}}
        log = {"status": "success", "eval": {"model": "m", "task": task}, "samples": [sample]}
        (tmp_path / f"{task}.json").write_text(json.dumps(log))
    result = audit(tmp_path)
    assert (result.agents, result.items) == (("m",), 2)
    assert [(group.name, group.failures) for group in result.groups] == [
        ("second", 1),
        ("first", 0),
    ]


@pytest.mark.server
def test_public_inspect_logs(shared):
    pytest.importorskip("inspect_ai")
    folder = shared / "data/tool-logs/inspect"
    result = audit(sorted(folder.glob("data_arc_*")))
    assert errors(result) == {"ollama/qwen2.5:0.5b": 2, "anthropic/claude-sonnet-4-0": 0}
    assert (result.items, result.scored_by_all) == (5, 3)
    assert "'cancelled'" in audit(next(folder.glob("2025-05*"))).notes[0]
    assert audit(next(folder.glob("2025-09*"))).items == 100
    assert audit(folder / "log_streaming.eval").repeats[0].draws == 2
    with pytest.raises(InputError, match="No sample is scored"):
        audit(next(folder.glob("2025-02*")))


def test_public_lm_eval_and_promptfoo_logs(shared):
    result = audit(shared / "data/tool-logs/lm_eval")
    assert errors(result) == {"gemma3:12b-it-q4_K_M": 1, "gemma3:12b-u1": 2}
    result = audit(shared / "data/tool-logs/promptfoo/output.json")
    assert (result.items, len(result.agents), result.error_rate) == (4, 2, 0)


def test_lm_eval_filters_and_hashes(tmp_path):
    for model, time, hashes in (
        ("a", "2025-01-01T10-00-00.1", "xy"),
        ("b", "2025-01-02T10-00-00.1", "yx"),
    ):
        rows = [
            {"doc_id": index, "doc_hash": key, "filter": name, "filtered_resps": ["7"]}
            | {"metrics": ["exact_match"], "exact_match": float(key == "x" or name == "loose")}
            for name in ("strict", "loose")
            for index, key in enumerate(hashes)
        ]
        (tmp_path / f"samples_my_task_{time}.jsonl").write_text("\n".join(map(json.dumps, rows)))
        (tmp_path / f"results_{time}.json").write_text(json.dumps({"model_name": model}))
    with pytest.raises(InputError, match="'strict', 'loose'"):
        audit(tmp_path)
    result = audit(list(tmp_path.glob("results_*")), reading=Reading(filter="strict"))
    assert (errors(result), result.missed_by_all.items) == ({"a": 1, "b": 1}, ("y",))


def test_promptfoo_errors_repeats_and_graders(tmp_path):
    def result(index, question, votes, reason=0):
        graders = [
            {"pass": vote, "assertion": {"type": "llm-rubric", "provider": name}}
            for name, vote in zip("xy", votes, strict=False)
        ]
        return {
            **{"testIdx": index, "promptIdx": 0, "provider": {"id": "p"}, "failureReason": reason},
            **{"success": bool(votes) and all(votes), "testCase": {"vars": {"q": question}}},
            "gradingResult": {"componentResults": graders} if votes else None,
        }

    results = [result(0, "a", [True, True]), result(1, "a", [True, False], 1)]
    results += [result(2, "b", [False, True], 1), result(3, "c", [], 2)]
    path = tmp_path / "output.json"
    path.write_text(json.dumps({"results": {"version": 3, "results": results}}))
    assert read_outcomes(path).cells[..., 0].tolist() == [[0, 1, -1], [1, -1, -1]]
    (tmp_path / "truth.csv").write_text("item,truth\n0,pass\n2,fail")
    graders = audit(path, reading=Reading(graders=True, truth=tmp_path / "truth.csv"))
    assert errors(graders) == {"llm-rubric x": 0, "llm-rubric y": 1}


def test_helm_runs(tmp_path):
    for model, subject in ("a", "law"), ("a", "art"), ("b", "law"), ("b", "art"):
        folder = tmp_path / f"mmlu:subject={subject},model={model},eval_split=test"
        folder.mkdir()
        stats = [
            {"name": {"name": "exact_match", "split": "test"}, "mean": float(subject == "law")},
            {"name": {"name": "num_prompt_tokens", "split": "test"}, "mean": 412.0},
        ]
        instance = {"instance_id": "id1", "train_trial_index": 0, "stats": stats}
        misspelt = instance | {"perturbation": {"name": "typos"}}
        (folder / "per_instance_stats.json").write_text(json.dumps([misspelt, instance]))
        (folder / "run_spec.json").write_text("{}")
    with pytest.raises(InputError, match="'exact_match', 'num_prompt_tokens'"):
        audit(tmp_path)
    result = audit(tmp_path, reading=Reading(scorers=["exact_match"]))
    assert (errors(result), result.items) == ({"a": 1, "b": 1}, 2)
    assert result.all_draws.failures == (1, 1)


def test_deepeval_errors_conversations_and_repeated_names(tmp_path):
    def case(text, **metric):
        return {"name": "test_it", "input": text, "metricsData": [{"name": "m", **metric}]}

    cases = [case("a", success=True, score=0.6), case("b", success=False, error="Timeout")]
    run = {"testCases": cases, "conversationalTestCases": [case(None, success=False, score=0.4)]}
    (tmp_path / "t.json").write_text(json.dumps({"testRunData": run}))
    assert read_outcomes(tmp_path / "t.json").cells.ravel().tolist() == [0, -1, 1]
    assert read_outcomes(tmp_path, Reading(threshold=0.3)).cells.ravel().tolist() == [0, -1, 0]


def test_paths_and_templates_read_any_nested_log(tmp_path):
    rows = [
        {"q": {"id": 1, "turn": turn}, "human": "pass", "votes": {"a": True, "b": turn == 1}}
        | {"reviews": [{"by": "a", "ok": True}, {"by": "b", "ok": turn == 1}]}
        for turn in (1, 2)
    ]
    (path := tmp_path / "t.jsonl").write_text("\n".join(map(json.dumps, rows)))
    item = {"item": "{q.id}-{q.turn}"}
    long = Reading(columns=item | {"agent": "reviews.by", "score": "reviews.ok"})
    assert errors(audit(path, reading=long)) == {"a": 0, "b": 1}
    wide = audit(path, ["votes.*"], reading=Reading(columns=item))
    assert errors(wide) == {"votes.a": 0, "votes.b": 1}
