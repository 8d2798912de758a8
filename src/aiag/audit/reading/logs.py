"""The logs of Inspect AI, lm-evaluation-harness and promptfoo."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from aiag.audit.outcomes import listing
from aiag.audit.reading.options import Reading
from aiag.audit.reading.samples import Run, Sample, Score
from aiag.errors import AiagError, InputError, require_extra
from aiag.tables import read_text
from aiag.tables.json_rows import json_values

_TABLES = {".csv", ".tsv", ".xlsx", ".parquet"}
_LOGS = {".eval", ".json", ".jsonl"}
_BOOKKEEPING = re.compile(r"results_\d{4}-.*\.json|(logs|listing|eval-set)\.json")
_LM_EVAL_NAME = re.compile(r"samples_(?P<task>.+)_(?P<time>\d{4}-\d\d-\d\dT[\d.-]+)\.jsonl")
_PROMPTFOO_ERROR = 2


def log_files(path: Path) -> list[Path]:
    """The files that a path stands for: a folder's logs, or the samples of a results file."""
    if path.is_dir():
        files = [file for file in sorted(path.rglob("*")) if not file.name.startswith((".", "~"))]
        logs = [f for f in files if f.suffix in _LOGS and not _BOOKKEEPING.fullmatch(f.name)]
        if not (found := logs or [file for file in files if file.suffix in _TABLES]):
            raise InputError(f"The folder {path} holds no logs or tables.")
        return found
    if re.fullmatch(r"results_\d{4}-.*T.*\.json", path.name) and path.exists():
        time = path.stem.removeprefix("results_")
        if not (found := sorted(path.parent.glob(f"samples_*_{time}.jsonl"))):
            raise InputError(f"{path} has only totals. Run lm_eval again with --log_samples.")
        return found
    return [path]


def read_log(path: Path, reading: Reading, notes: list[str]) -> list[Run] | None:
    """The runs in a log; None if the file is no log."""
    if path.suffix.lower() not in _LOGS:
        return None
    try:
        if path.suffix.lower() == ".eval":
            return [_inspect(_open_eval(path), path, notes)]
        text = read_text(path, reading.encoding)
        if not re.match(r"\s*\{", text):
            return None
        values = (value for _, value in json_values(text, path))
        first = next(values)
        if isinstance(first.get("eval"), dict) and "status" in first:
            return [_inspect(first, path, notes)]
        if "doc_id" in first and "filtered_resps" in first:
            return [_lm_eval([first, *values], path, reading, notes)]
        if "testIdx" in first and "success" in first:
            return _promptfoo([first, *values], path, reading)
        if isinstance(first.get("results"), dict) and "results" in first["results"]:
            return _promptfoo(first["results"]["results"], path, reading)
    except (KeyError, TypeError, AttributeError) as error:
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
            sample.model_dump(include={"id", "epoch", "input", "scores"})
            for sample in read_eval_log_samples(str(path), all_samples_required=False)
        ]
    except (AiagError, MemoryError):
        raise
    except Exception as error:  # Inspect passes on the errors of its zip, zstd and JSON readers.
        raise InputError(f"{path} is not a readable Inspect log ({error!r:.200}).") from error
    return log


def _inspect(log: dict[str, Any], path: Path, notes: list[str]) -> Run:
    samples = []
    for sample in log.get("samples") or []:
        scores = {}
        for name, score in (sample.get("scores") or {}).items():
            parts = score["value"] if isinstance(score["value"], dict) else {None: score["value"]}
            for key, value in parts.items():
                scores[f"{name}/{key}" if key else name] = Score(
                    value, score.get("answer"), score.get("explanation")
                )
        question = sample["input"]
        if isinstance(question, list):
            question = [message["content"] for message in question if message["role"] == "user"]
        texts = question if isinstance(question, list) else [question]
        known = all(isinstance(text, str) for text in texts)
        samples.append(
            Sample(
                str(sample["id"]), sample["epoch"], scores, hash(tuple(texts)) if known else None
            )
        )
    if log["status"] != "success":
        notes.append(f"{path} has the status {log['status']!r}; its finished samples were used.")
    return Run(str(path), log["eval"]["model"], log["eval"]["task"], samples)


def _lm_eval(rows: list[dict[str, Any]], path: Path, reading: Reading, notes: list[str]) -> Run:
    filters = list(dict.fromkeys(row.get("filter", "none") for row in rows))
    chosen = filters[0] if filters == ["none"] else reading.filter or filters[0]
    if chosen not in filters or (len(filters) > 1 and not reading.filter):
        raise InputError(f"{path} has the filters {listing(filters)}. Pick one with --filter.")
    notes.append(f"Answers were taken with the filter {chosen!r}.")
    name = _LM_EVAL_NAME.fullmatch(path.name)
    results = path.with_name(f"results_{name['time']}.json") if name else None
    if results and results.exists():
        summary = next(json_values(read_text(results), results))[1]
        model = summary.get("model_name") or summary["config"]["model_args"]
    else:
        model = path.resolve().parent.name
        notes.append(f"{path} has no results file beside it, so its folder names the model.")
    seen: Counter[str] = Counter()
    samples = []
    for row in (row for row in rows if row.get("filter", "none") == chosen):
        key = str(row.get("doc_hash", row["doc_id"]))[:16]
        seen[key] += 1  # A data set may hold one document twice.
        replies = row["filtered_resps"]
        answer = replies[0] if len(replies) == 1 and isinstance(replies[0], str) else None
        metrics = row.get("metrics") or [
            metric for metric in ("acc", "acc_norm", "exact_match") if metric in row
        ]
        scores = {metric: Score(row[metric], answer) for metric in metrics}
        samples.append(Sample(key if seen[key] == 1 else f"{key}#{seen[key]}", 1, scores))
    return Run(str(path), str(model), name["task"] if name else path.stem, samples)


def _promptfoo(results: list[dict[str, Any]], path: Path, reading: Reading) -> list[Run]:
    columns = defaultdict(list)
    for result in sorted(results, key=lambda result: (result["promptIdx"], result["testIdx"])):
        provider = result["provider"]
        columns[provider.get("label") or provider["id"], result["promptIdx"]].append(result)
    prompts = Counter(provider for provider, _ in columns)
    return [
        Run(
            str(path),
            provider if prompts[provider] == 1 else f"{provider} prompt {index + 1}",
            "promptfoo",
            list(_promptfoo_samples(column, reading)),
        )
        for (provider, index), column in columns.items()
    ]


def _promptfoo_samples(results: list[dict[str, Any]], reading: Reading) -> Iterable[Sample]:
    # --repeat gives each repeat a new testIdx. They are draws of one item, not new evidence.
    first_index: dict[str, int] = {}
    for result in results:
        test = json.dumps([result.get("vars"), result.get("testCase")], sort_keys=True)
        item = result["testIdx"]
        if result.get("testCase"):
            item = first_index.setdefault(test, item)
        errored = result.get("failureReason") == _PROMPTFOO_ERROR
        overall = result["success"] if reading.threshold is None else result["score"]
        scores = {"success": Score(None if errored else overall)}
        if reading.graders or (reading.scorers and "success" not in reading.scorers):
            votes = (result.get("gradingResult") or {}).get("componentResults") or []
            scores = {} if errored else _promptfoo_graders(votes, reading)
        question = hash(json.dumps(result.get("vars"), sort_keys=True))
        yield Sample(str(item), result["testIdx"], scores, question, result.get("cost"))


def _promptfoo_graders(votes: list[dict[str, Any]], reading: Reading) -> dict[str, Score]:
    scores = {}
    seen: Counter[str] = Counter()
    for vote in votes:
        if not (assertion := vote.get("assertion")):
            continue
        provider = assertion.get("provider")
        if isinstance(provider, dict):
            provider = provider.get("label") or provider.get("id")
        name = " ".join(filter(None, [assertion.get("metric") or assertion["type"], provider]))
        seen[name] += 1
        crashed = (vote.get("metadata") or {}).get("graderError")
        value = vote["pass"] if reading.threshold is None else vote["score"]
        scores[name if seen[name] == 1 else f"{name}#{seen[name]}"] = Score(
            None if crashed else value, reason=vote.get("reason")
        )
    return scores
