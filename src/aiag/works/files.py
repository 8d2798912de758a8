"""Read the works in a file: one, or one for each sample of a log."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from aiag.errors import InputError, require_extra
from aiag.texts import read_verbatim
from aiag.works.transcripts import fields_of, holds_messages, json_values

_TOOL = "gen_ai.tool.name"


@dataclass(frozen=True)
class StoredWork:
    id: str
    work: str
    task: str | None = None
    """If the file says what it was."""


def read_works(path: Path) -> list[StoredWork]:
    if path.suffix == ".eval":
        return inspect_works(path)
    text = read_verbatim(path)
    values = json_values(text)
    match values:
        case [{"eval": dict(), "status": _}]:
            return inspect_works(path)
        case [{"resourceSpans": [*_]}, *_]:
            values = _with_their_tools(_spans(values))
        case [{"simulations": [*records]}] | [[_, _, *_] as records]:
            values = records
        case [_]:
            values = []
        case [] if any(map(holds_messages, json_values(text.partition("\n")[0]))):
            raise InputError(f"{path} starts with a record, but a later line is not valid JSON")
    held = [*map(holds_messages, values)]
    if not any(held):
        return [StoredWork(path.name, text)]
    if not all(held):  # Read as one text, the file would show the players its grades.
        raise InputError(f"record {held.index(False) + 1} of {path} holds no messages")
    return [
        StoredWork(str(number), json.dumps(record, ensure_ascii=False, indent=1))
        for number, record in enumerate(values, 1)
    ]


def inspect_works(path: Path) -> list[StoredWork]:
    """The samples of an Inspect log, without their targets and scores."""
    require_extra("inspect", "Reading an Inspect log", "inspect_ai")
    from inspect_ai.log import read_eval_log

    path.stat()
    try:
        samples = read_eval_log(str(path), resolve_attachments=True).samples or []
        works = [_sample_work(sample) for sample in samples]
    except Exception as error:  # Inspect passes on the errors of its zip, zstd and JSON readers.
        raise InputError(f"{path} is not a readable Inspect log ({error!r:.200}).") from error
    if not works:
        raise InputError(f"{path} holds no samples")
    return works


def _sample_work(sample: Any) -> StoredWork:
    messages = [each.model_dump_json(exclude_none=True) for each in sample.messages]
    said = sample.output.completion
    if said and not any(said in each.text for each in sample.messages):
        messages.append(json.dumps({"role": "assistant", "content": said}, ensure_ascii=False))
    given = sample.input
    task = given if isinstance(given, str) else "\n\n".join(each.text for each in given)
    name = f"{sample.id}" + f" (epoch {sample.epoch})" * (sample.epoch > 1)
    return StoredWork(name, "\n".join(messages), task)


def _with_their_tools(spans: Iterator[Any]) -> list[Any]:
    """A tool's span joins the messages before it."""
    records: list[Any] = []
    for fields in map(fields_of, spans):
        if holds_messages(fields) or not records:
            records.append(fields)
        else:
            records[-1].setdefault("tools run", []).append(fields)
    return records


def _spans(value: Any) -> Iterator[Any]:
    """The spans of an OpenTelemetry export that hold messages or run a tool."""
    if holds_messages(value) or (isinstance(value, dict) and _TOOL in fields_of(value)):
        yield value
    elif isinstance(value, list | dict):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _spans(each)
