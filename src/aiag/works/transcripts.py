"""Find the messages in a transcript's JSON, and keep any grade beside them from the players."""

import json
import json.decoder
import json.scanner
import re
from bisect import bisect
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from aiag.works.messages import GRADE, MessageReader, as_text

_INSTRUCTIONS = ("system", "instructions", "gen_ai.system_instructions")
_MESSAGES = (
    *("messages", "traj", "history", "events", "conversation", "trajectory"),
    *("gen_ai.input.messages", "gen_ai.output.messages", "input", "output"),
)
_RESPONSES = ("response", "output", "completion", "choices", "submission", "final_answer")
# What a benchmark keeps beside a run holds its answer key, or only its settings.
_WITHHELD = re.compile(
    r"(^|_)id$|^gen_ai\.|^(info|reward_info|metadata|test_result|report|instance|metrics|usage"
    r"|model|replay_config|environment|reason|root_cause.*|answer|solution)$"
)


@dataclass(frozen=True)
class Entry:
    """One speaker's text. A message has several if it thinks, speaks and calls a tool."""

    message: int
    speaker: str
    text: str
    first_line: int
    last_line: int


@dataclass(frozen=True)
class Transcript:
    entries: list[Entry]
    left_out: list[str]
    unread: list[str]


class _Located(dict[str, Any]):
    """A JSON object that knows its first and last line."""

    lines = (1, 1)


def read_transcript(text: str) -> Transcript | None:
    """Return None if the text is not JSON that holds messages."""
    values = json_values(text)
    record: Any = values[0] if len(values) == 1 and not _is_message(values[0]) else values
    if isinstance(record, list) and len(record) == 1 and holds_messages(record[0]):
        record = record[0]
    reader = MessageReader()
    if _are_messages(record):
        items: list[tuple[Any, str | None]] = [(each, None) for each in _flat(record)]
    elif holds_messages(record):
        items = [*_items(fields_of(record), reader.left_out)]
    else:
        return None
    entries, lines = [], (1, 1)
    for number, (item, key) in enumerate(items, 1):
        if key and (at := re.search(rf'"{re.escape(key)}"\s*:', text)):
            lines = (text.count("\n", 0, at.start()) + 1,) * 2
        lines = getattr(item, "lines", lines)
        for speaker, said in reader.read(item):
            entries.append(Entry(number, " ".join(speaker.split()), said, *lines))
    speakers = [each.speaker for each in entries]
    is_unanswered = (
        bool(speakers)
        and speakers[-1].startswith(("user", "tool"))
        and (
            not any(each.startswith("assistant") for each in speakers)
            or any(re.search("'(answer|solution)'", each) for each in reader.left_out)
        )
    )
    if is_unanswered and reader.left_out:
        reader.unread.append("a field that may hold the response: name that one `response`")
    if reader.bookkeeping:
        reader.left_out.append(f"the bookkeeping fields {', '.join(sorted(reader.bookkeeping))}")
    return Transcript(entries, [*dict.fromkeys(reader.left_out)], [*dict.fromkeys(reader.unread)])


def holds_messages(record: Any) -> bool:
    """Whether this is an object with a transcript in it, such as a record of tau-bench."""
    if not isinstance(record, dict) or "role" in record:
        return False
    fields = fields_of(record)
    return any(_are_messages(fields.get(key)) for key in _MESSAGES)


def json_values(text: str) -> list[Any]:
    """The values of a JSON document or of JSON Lines. Empty if the text is neither."""
    if not re.match(r"\s*[\[{]", text):
        return []
    breaks = [each.start() for each in re.finditer(r"\r\n?|\n", text)]

    def parse_object(place: tuple[str, int], *rest: Any) -> tuple[_Located, int]:
        fields, end = json.decoder.JSONObject(place, *rest)  # type: ignore[attr-defined]
        located = _Located(fields)
        located.lines = (bisect(breaks, place[1] - 1) + 1, bisect(breaks, end - 1) + 1)
        return located, end

    decoder: Any = json.JSONDecoder()
    decoder.parse_object = parse_object
    decoder.scan_once = json.scanner.py_make_scanner(decoder)  # type: ignore[attr-defined]
    values, end, content = [], 0, re.compile(r"\S")
    try:
        while start := content.search(text, end):
            value, end = decoder.raw_decode(text, start.start())
            values.append(value)
    except (ValueError, RecursionError):
        return []
    return values


def _are_messages(value: Any) -> bool:
    return isinstance(value, list) and any(map(_is_message, _flat(value)))


def _flat(items: list[Any]) -> list[Any]:
    """Older versions of OpenHands keep pairs of an action and its observation."""
    return [each for item in items for each in (item if isinstance(item, list) else [item])]


def _is_message(item: Any) -> bool:
    if not isinstance(item, dict):
        return False
    if isinstance(item.get("role"), str):
        return not item.keys().isdisjoint({"content", "parts", "tool_calls", "function_call"})
    is_event = len(item.keys() & {"source", "action", "observation", "llm_message"}) > 1
    return is_event or bool(re.search(r"^reasoning$|_call(_output)?$", str(item.get("type"))))


def fields_of(record: dict[str, Any]) -> dict[str, Any]:
    """An OpenTelemetry span keeps its messages in attributes, often as JSON in a string."""
    fields, attributes = dict(record), record.get("attributes")
    with suppress(KeyError, TypeError, AttributeError, StopIteration):
        if isinstance(attributes, list):
            attributes = {e["key"]: next(iter(e["value"].values())) for e in attributes}
        if attributes and any(key.startswith("gen_ai.") for key in attributes):
            fields = dict(attributes)
    for key, value in fields.items():
        if key.startswith("gen_ai.") and isinstance(value, str):
            with suppress(ValueError, RecursionError):
                fields[key] = json.loads(value)
    return fields


def _items(fields: dict[str, Any], left_out: list[str]) -> Iterator[tuple[Any, str | None]]:
    """Each item to read, with the key that tells its line."""
    for key in _INSTRUCTIONS:
        if said := fields.pop(key, None):
            yield {"role": "system", "content": said}, key
    if isinstance(fields.get("input"), str):
        yield {"role": "user", "content": fields.pop("input")}, "input"
    history = as_text(fields.get("history", ""))
    for key in _MESSAGES:
        if _are_messages(fields.get(key)):
            for item in _flat(fields.pop(key)):
                if key != "trajectory" or not _repeats(item, history):
                    yield item, None if isinstance(item, _Located) else key
    for key, inner in (("info", "submission"), ("test_result", "git_patch")):
        if isinstance(fields.get(key), dict) and (patch := fields[key].get(inner)):
            yield {"role": "assistant submits", "content": patch}, inner
    for key, value in fields.items():
        if value in (None, "", [], {}):
            continue
        if key in _RESPONSES:
            yield from ((each, key) for each in _responses(value))
        elif GRADE.search(key) or _WITHHELD.search(key) or isinstance(value, int | float):
            left_out.append(f"the field '{key}' beside the messages")
        else:
            yield {"role": f"field '{key}'", "content": as_text(_ungraded(value, left_out))}, key


def _repeats(step: Any, history: str) -> bool:
    """SWE-agent's `trajectory` says again what its `history` says."""
    keys = ("action", "observation")
    return isinstance(step, dict) and all(
        key in step and json.dumps(str(step[key]).strip(), ensure_ascii=False)[1:-1] in history
        for key in keys
    )


def _responses(value: Any) -> list[Any]:
    if isinstance(value, dict):
        value = value.get("choices", [value] if _is_message(value) else value)
    if isinstance(value, list):
        value = [each.get("message", each) if isinstance(each, dict) else each for each in value]
    return value if _are_messages(value) else [{"role": "assistant", "content": value}]


def _ungraded(value: Any, left_out: list[str]) -> Any:
    if isinstance(value, list):
        return [_ungraded(each, left_out) for each in value]
    if not isinstance(value, dict):
        return value
    left_out += [f"the field '{key}' beside the messages" for key in value if GRADE.search(key)]
    return {k: _ungraded(v, left_out) for k, v in value.items() if not GRADE.search(k)}
