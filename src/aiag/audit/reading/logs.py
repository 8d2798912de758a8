"""The logs of Inspect AI, lm-evaluation-harness, promptfoo and DeepEval.

An Inspect retry replaces its log, and invalidated samples are left out. A second run of a model on
the same items is the agent `model#2`. Answers of over 60 characters are not compared with each
other.
"""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any

from aiag.audit.reading.files import LOG_SUFFIXES
from aiag.audit.reading.logged_runs import LoggedRun, Score, numbered
from aiag.audit.reading.options import Reading
from aiag.errors import AiagError, InputError, require_extra
from aiag.records import digest
from aiag.tables import read_text
from aiag.tables.json_rows import json_values
from aiag.wording import counted, listing

_LM_EVAL_NAME = re.compile(r"samples_(?P<task>.+)_(?P<time>\d{4}-\d\d-\d\dT[\d.-]+)\.jsonl")
_LM_EVAL_METRICS = ("acc", "acc_norm", "exact_match")
_PROMPTFOO_ERROR = 2
_DEEPEVAL_CASES = ("testCases", "conversationalTestCases")
_DEEPEVAL_CONTENT = (
    "input",
    "actualOutput",
    "expectedOutput",
    "context",
    "retrievalContext",
    "turns",
)


def read_log(path: Path, reading: Reading, notes: list[str]) -> list[LoggedRun] | None:
    """Return the runs in a log, or None if the file is not the log of one of these tools."""
    if path.suffix.lower() not in LOG_SUFFIXES:
        return None
    try:
        if path.suffix.lower() == ".eval":
            return [_inspect(_open_eval(path), path, reading, notes)]
        text = read_text(path, reading.encoding)
        if not re.match(r"\s*\{", text):
            return None
        values = (value for _, value in json_values(text, path))
        first = next(values)
        if isinstance(first.get("eval"), dict) and "status" in first:
            return [_inspect(first, path, reading, notes)]
        if "doc_id" in first and "filtered_resps" in first:
            return [_lm_eval([first, *values], path, reading, notes)]
        if "testIdx" in first and "success" in first:
            return _promptfoo([first, *values], path, reading)
        if isinstance(first.get("results"), dict) and "results" in first["results"]:
            return _promptfoo(first["results"]["results"], path, reading)
        test_run = first.get("testRunData", first)
        has_own_paths = any("Cases." in path for path in reading.columns.values())
        if any(key in test_run for key in _DEEPEVAL_CASES) and not has_own_paths:
            return [_deepeval(test_run, path, reading, notes)]
    except AiagError:
        raise
    except (KeyError, TypeError, AttributeError, ValueError) as error:
        raise InputError(f"{path} looks like a log, but is damaged ({error!r}).") from error
    return None


def _open_eval(path: Path) -> dict[str, Any]:
    require_extra("inspect", "Reading an .eval log", "inspect_ai")
    from inspect_ai.log import read_eval_log, read_eval_log_samples

    path.stat()
    try:
        log = read_eval_log(str(path), header_only=True).model_dump(include={"eval", "status"})
        # One sample at a time, since transcripts can be larger than memory.
        log["samples"] = [
            sample.model_dump(include={"id", "epoch", "input", "scores", "invalidation"})
            | {"output": {"completion": sample.output.completion}}
            for sample in read_eval_log_samples(str(path), all_samples_required=False)
        ]
    except (AiagError, MemoryError):
        raise
    except Exception as error:  # Inspect passes on the errors of its zip, zstd and JSON readers.
        raise InputError(f"{path} is not a readable Inspect log ({error!r:.200}).") from error
    return log


def _inspect(log: dict[str, Any], path: Path, reading: Reading, notes: list[str]) -> LoggedRun:
    about, finished = log["eval"], log["status"] == "success"
    if not finished:
        notes.append(f"{path} has the status {log['status']!r}.")
    samples = [sample for sample in log.get("samples") or [] if not sample.get("invalidation")]
    if invalid := len(log.get("samples") or []) - len(samples):
        notes.append(f"Left out of {path}, as invalidated: {counted(invalid, 'sample')}.")
    panels = {s["name"]: (s.get("options") or {}).get("model") for s in about.get("scorers") or []}
    scores = [score for sample in samples for score in _inspect_scores(sample, panels, reading)]
    run = LoggedRun(str(path), about["model"], about["task"], scores)
    if about.get("task_id") and about.get("created"):
        started = datetime.fromisoformat(about["created"]).timestamp()
        run.attempt = f"{about['task_id']} {run.model}", (started, finished)
    return run


def _inspect_scores(sample: Any, panels: dict[str, Any], reading: Reading) -> Iterator[Score]:
    texts = [sample["input"]]
    if isinstance(sample["input"], list):
        texts = [message["content"] for message in sample["input"] if message["role"] == "user"]
    text = " ".join(texts) if all(isinstance(text, str) for text in texts) else None
    output = sample.get("output") or {}
    output = digest(str(output.get("completion") or output.get("choices") or ""))
    scored = partial(Score, str(sample["id"]), sample["epoch"], input=text, output=output)
    if not sample.get("scores"):
        yield scored(None)
    for name, score in (sample.get("scores") or {}).items():
        parts = score["value"] if isinstance(score["value"], dict) else {None: score["value"]}
        panel = (score.get("metadata") or {}).get("panel")
        if reading.graders and name not in reading.scorers and isinstance(panel, dict):
            votes, models = panel["votes"], panels.get(name)
            if not isinstance(models, list) or [*map(type, models)] != [str] * len(votes):
                models = [str(place + 1) for place in range(len(votes))]
            parts = dict(zip(map(partial(numbered, seen=Counter()), models), votes, strict=True))
        for key, value in parts.items():
            scorer = f"{name}/{key}" if key else name
            yield scored(scorer, value, score.get("answer"), score.get("explanation"))


def _lm_eval(rows: list[Any], path: Path, reading: Reading, notes: list[str]) -> LoggedRun:
    name = _LM_EVAL_NAME.fullmatch(path.name)
    task = name["task"] if name else path.stem
    results = path.with_name(f"results_{name['time']}.json") if name else None
    summary = {}
    if results and results.exists():
        summary = next(json_values(read_text(results), results))[1]
        model = summary.get("model_name") or summary["config"]["model_args"]
    else:
        model = path.resolve().parent.name
        notes.append(f"{path} has no results file beside it, so its folder names the model.")
    _name_filters(rows, summary, task)
    filters = list(dict.fromkeys(row["filter"] for row in rows))
    chosen = filters[0] if filters == ["none"] else reading.filter or filters[0]
    if chosen not in filters or (len(filters) > 1 and not reading.filter):
        raise InputError(f"{path} has the filters {listing(filters)}. Pick one with --filter.")
    notes.append(f"Answers were taken with the filter {chosen!r}.")
    seen: Counter[str] = Counter()
    scores = []
    for row in (row for row in rows if row["filter"] == chosen):
        item = numbered(str(row.get("doc_hash", row["doc_id"]))[:16], seen)
        replies = row["filtered_resps"]
        answer = replies[0] if len(replies) == 1 and isinstance(replies[0], str) else None
        metrics = row.get("metrics") or [name for name in _LM_EVAL_METRICS if name in row]
        scores += [Score(item, 1, metric, row[metric], answer) for metric in metrics]
    directions = summary.get("higher_is_better", {}).get(task, {})
    lower = {metric for metric, is_higher in directions.items() if is_higher is False}
    return LoggedRun(str(path), str(model), task, scores, lower_is_better=lower)


def _name_filters(rows: list[Any], summary: dict[str, Any], task: str) -> None:
    """Older versions write each document once for each filter, in turn, and name none."""
    listed = summary.get("configs", {}).get(task, {}).get("filter_list") or []
    totals = [key.partition(",")[2] for key in summary.get("results", {}).get(task, {})]
    names = [each["name"] for each in listed] or [*dict.fromkeys(filter(None, totals))] or ["none"]
    turns: Counter[int] = Counter()
    for row in rows:
        turn = turns[row["doc_id"]]
        row.setdefault("filter", names[turn] if turn < len(names) else str(turn + 1))
        turns[row["doc_id"]] += 1


def _promptfoo(results: list[dict[str, Any]], path: Path, reading: Reading) -> list[LoggedRun]:
    columns = defaultdict(list)
    for result in sorted(results, key=lambda result: (result["promptIdx"], result["testIdx"])):
        columns[_provider(result["provider"]), result["promptIdx"]].append(result)
    prompts = Counter(provider for provider, _ in columns)
    runs = []
    for (provider, index), column in columns.items():
        model = provider if prompts[provider] == 1 else f"{provider} prompt {index + 1}"
        scores = [*_promptfoo_scores(column, reading)]
        runs.append(LoggedRun(str(path), model, "promptfoo", scores, positions=True))
    return runs


def _promptfoo_scores(results: list[dict[str, Any]], reading: Reading) -> Iterator[Score]:
    # --repeat gives each repeat a new testIdx. They are draws of one item, not new evidence.
    tests = defaultdict(set)
    for variables, case in map(_promptfoo_test, results):
        tests[variables].add(case)
    for result in results:
        variables, case = _promptfoo_test(result)
        text = variables if len(tests[variables]) == 1 else variables + case
        place = result["testIdx"]
        output = digest(str((result.get("response") or {}).get("output")))
        scored = partial(
            Score, str(place), place, cost=result.get("cost"), input=text, output=output
        )
        if result.get("failureReason") == _PROMPTFOO_ERROR:
            yield scored(None)
        elif reading.graders or (reading.scorers and "success" not in reading.scorers):
            votes = (result.get("gradingResult") or {}).get("componentResults") or []
            seen: Counter[str] = Counter()
            for vote in (vote for vote in votes if vote.get("assertion")):
                crashed = (vote.get("metadata") or {}).get("graderError")
                value = None if crashed else vote["pass" if reading.threshold is None else "score"]
                grader = numbered(_grader(vote["assertion"]), seen)
                yield scored(grader, value, reason=vote.get("reason"))
        else:
            yield scored("success", result["success" if reading.threshold is None else "score"])


def _promptfoo_test(result: dict[str, Any]) -> tuple[str, str]:
    """Return a test's variables, and what tells it from another test with the same ones."""
    case = result.get("testCase") or {"position": result["testIdx"]}
    variables = case.get("vars") or result.get("vars")
    return json.dumps(variables, sort_keys=True), json.dumps(case, sort_keys=True)


def _grader(assertion: dict[str, Any]) -> str:
    kind = assertion.get("metric") or assertion["type"]
    return f"{kind} {_provider(assertion.get('provider'))}".strip()


def _provider(provider: dict[str, str] | str | None) -> str:
    if isinstance(provider, dict):
        provider = provider.get("label") or provider.get("id")
    return provider or ""


def _deepeval(log: dict[str, Any], path: Path, reading: Reading, notes: list[str]) -> LoggedRun:
    notes.append("Read as the output of DeepEval.")
    cases = [case for key in _DEEPEVAL_CASES for case in log.get(key) or []]
    inputs = Counter(name for name, _ in {(case["name"], case.get("input")) for case in cases})
    run = LoggedRun(str(path), "app", "DeepEval", [], positions=True, graders=True)
    for case in cases:
        name, text = case["name"], case.get("input")
        item = f"{name}/{text}" if inputs[name] > 1 and text else name
        own_name = re.sub(r"^(conversational_)?test_case_\d+$", "", name)  # That is a position.
        content = json.dumps([own_name, *map(case.get, _DEEPEVAL_CONTENT)], sort_keys=True)
        seen: dict[str | None, Counter[str]] = defaultdict(Counter)
        for metric in case.get("metricsData") or []:
            judge = metric.get("evaluationModel")
            scorer = numbered(metric["name"], seen[judge])
            value = metric.get("success" if reading.threshold is None else "score")
            value = None if metric.get("error") else value
            run.scores.append(Score(item, None, scorer, value, input=content, judge=judge))
            if reading.threshold is not None and value is not None and _passes_when_low(metric):
                run.lower_is_better.add(scorer)
    return run


def _passes_when_low(metric: dict[str, Any]) -> bool:
    """The direction of a metric differs between versions, but its own verdict shows it."""
    score, threshold, success = metric["score"], metric.get("threshold"), metric.get("success")
    return (
        None not in (threshold, success) and score != threshold and success != (score > threshold)
    )
