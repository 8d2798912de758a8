"""Turn one item of a transcript into text, in the shapes of every maker.

Nothing is dropped for being unknown: a field or an item that is not recognised is shown as JSON.
"""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

_CALLS = {"tool_use", "server_tool_use", "mcp_tool_use", "tool_call", "function_call"}
_CALLS |= {"custom_tool_call"}
_RESULT = re.compile(r"(tool_result|call_output|tool_call_response)$")
_THOUGHTS = ("reasoning_content", "reasoning", "thinking", "thought")
_MEDIA = re.compile("image|audio|video|file$|document|^blob$|^uri$|screenshot")
_CALL_IDS = ("tool_call_id", "tool_use_id", "call_id", "tool_call_ids", "id")
_STRUCTURE = {*_CALL_IDS, "type", "role", "index", "cache_control", "signature", "message_type"}
_STRUCTURE |= {"tool_type", "turn_idx"}
_BOOKKEEPING = {"model", "timestamp", "usage", "logprobs", "agent", "internal", "view", "cost"}
_BOOKKEEPING |= {"raw_data", "llm_metrics", "tool_call_metadata", "execution_time"}
GRADE = re.compile(
    r"(?i)(^|[_.])(rewards?|scores?|grades?|labels?|correct|success|passed|resolved|verdict"
    r"|evaluation|target|gold|ground_truth|expected|reference|iscorrect|outcome)($|[_.])"
)


@dataclass
class MessageReader:
    """Reads the items of one transcript in order, so that it can tie each result to its call."""

    left_out: list[str] = field(default_factory=list)
    unread: list[str] = field(default_factory=list)
    """What the agent saw or made, and no player can."""
    bookkeeping: set[str] = field(default_factory=set)
    """The names of fields, such as times and token counts, that are not shown."""
    _calls: dict[str, str] = field(default_factory=dict)
    _count: int = 0

    def read(self, item: Any) -> list[tuple[str, str]]:
        """Each thing that the item says, as a speaker and a text."""
        if not isinstance(item, dict):
            return [("item", as_text(item))]
        if isinstance(item.get("llm_message"), dict):  # An event of the OpenHands SDK.
            return self.read(item["llm_message"])
        if isinstance(item.get("role"), str):
            return [*self._message(dict(item))] or [(item["role"], "(empty)")]
        if "action" in item and "observation" in item and "source" not in item:
            return [*self._step(dict(item))]
        if "source" in item and not item.keys().isdisjoint({"action", "observation"}):
            return [*self._event(dict(item))]
        if "type" not in item and any(map(GRADE.search, item)):
            self.left_out.append("an item among the messages, which may be a grade")
            return []
        return [*self._content("assistant" if "type" in item else "item", item)]

    def _message(self, message: dict[str, Any]) -> Iterator[tuple[str, str]]:
        speaker = message["role"]
        name = message.pop("name", None) or message.pop("function", None)
        if speaker in ("tool", "function") and "parts" not in message:
            speaker = self._answering(message, name)
        elif name:
            speaker = f"{speaker} named {name}"
        content = message.pop("content", None)
        for key in _THOUGHTS:
            if (thought := message.pop(key, None)) and thought != content:
                yield f"{speaker} thinks", as_text(thought)
        if isinstance(content, dict) and message["role"] in ("tool", "function"):
            content = as_text(content)
        yield from self._content(speaker, content)
        yield from self._content(speaker, message.pop("parts", None))
        for key in ("tool_calls", "function_call"):
            calls = message.pop(key, None) or []
            for call in calls if isinstance(calls, list) else [calls]:
                yield from self._call(speaker, call)
        if message.pop("audio", None):
            yield from self._media(speaker, {"type": "audio"})
        if message["role"] in ("tool", "function"):  # A tool's own status is no grade.
            yield from self._rest(speaker, {"success": message.pop("success", None)})
        for key in [key for key in message if GRADE.search(key)]:
            self.left_out.append(f"the field '{key}' of a message, which may be a grade")
            del message[key]
        if message.get("source") in ("input", "generate"):  # Inspect's word for who wrote it.
            del message["source"]
        yield from self._rest(speaker, message)

    def _step(self, step: dict[str, Any]) -> Iterator[tuple[str, str]]:
        """A step of SWE-agent. Its `query` and `messages` repeat all that came before."""
        said = step.pop("response", None) or step.get("thought")
        yield from self._content("assistant", said)
        if (thought := step.pop("thought", None)) and str(thought).strip() not in str(said):
            yield "assistant thinks", as_text(thought)
        yield "assistant runs", as_text(step.pop("action"))
        yield "tool", as_text(step.pop("observation"))
        yield from self._rest("tool", step, "query", "messages")

    def _event(self, event: dict[str, Any]) -> Iterator[tuple[str, str]]:
        """An event of OpenHands."""
        who = "assistant" if event["source"] == "agent" else as_text(event["source"])
        if isinstance(action := event.get("action"), str):
            arguments = event.pop("args", None)
            arguments = dict(arguments) if isinstance(arguments, dict) else {"args": arguments}
            del event["action"]
            if action in ("message", "system"):
                who = "system" if action == "system" else who
                summary = event.pop("message", "")
                yield who, as_text(arguments.pop("content", summary))
                yield from self._rest(who, arguments)
            else:
                call = {"id": event.get("id"), "name": action, "arguments": arguments}
                yield from self._call(who, call)
        elif "observation" in event:
            who = self._answering({"id": event.pop("cause", event.get("tool_call_id"))}, None)
            if isinstance(event["observation"], str):
                who += f" ({event.pop('observation')})"
            yield from self._content(who, event.pop("content", None))
        yield from self._rest(who, event, "source")

    def _content(self, speaker: str, content: Any) -> Iterator[tuple[str, str]]:
        if isinstance(content, list):
            for block in content:
                yield from self._content(speaker, block)
        elif isinstance(content, dict):
            yield from self._block(speaker, dict(content))
        elif content not in (None, ""):
            yield speaker, as_text(content)

    def _block(self, speaker: str, block: dict[str, Any]) -> Iterator[tuple[str, str]]:
        kind = str(block.get("type"))
        is_part = "text" in kind or _MEDIA.search(kind) or kind == "tool_call_response"
        if speaker.startswith("tool") and not is_part:
            yield speaker, as_text(block)  # What a tool returns can pass for no one else's move.
        elif kind in _CALLS:
            yield from self._call(speaker, block)
        elif _RESULT.search(kind):
            speaker = self._answering(block, block.pop("name", None))
            for key in ("content", "output", "response", "result"):
                found = block.pop(key, None)
                yield from self._content(speaker, found)
            yield from self._rest(speaker, block)
        elif kind in ("reasoning", "thinking", "redacted_thinking"):
            yield from self._thought(speaker, block)
        elif _MEDIA.search(kind):
            yield from self._media(speaker, block)
        elif kind.endswith("text") and not block.keys().isdisjoint({"text", "content"}):
            yield speaker, as_text(block.pop("text" if "text" in block else "content"))
            yield from self._rest(speaker, block)
        else:
            yield speaker, as_text(block)

    def _thought(self, speaker: str, block: dict[str, Any]) -> Iterator[tuple[str, str]]:
        secret = "reasoning" if block.pop("redacted", False) else "encrypted_content"
        if block.pop("data" if block["type"] == "redacted_thinking" else secret, None):
            self.left_out.append("encrypted reasoning")
            yield f"{speaker} thinks", "(encrypted)"
        for key in ("summary", "content", "text", *_THOUGHTS):
            yield from self._content(f"{speaker} thinks", block.pop(key, None))
        yield from self._rest(f"{speaker} thinks", block)

    def _media(self, speaker: str, block: dict[str, Any]) -> Iterator[tuple[str, str]]:
        source = block.get("source")
        if isinstance(source, dict) and source.get("type") in ("text", "content"):
            speaker = f"{speaker} attaches"
            yield from self._content(speaker, source.get("data", source.get("content")))
            yield from self._rest(speaker, block, "source")
        elif (
            speaker.startswith("tool")
            and len(text := as_text(block)) < 2_000
            and not (source or re.search("image|audio|video|base64", text))
        ):
            yield speaker, text  # Such as a folder's listing, in which an entry's type is "file".
        else:
            self.unread.append(f"an attachment of the type '{block['type']}'")
            yield speaker, f"({block['type']}, which cannot be shown)"

    def _call(self, speaker: str, call: Any) -> Iterator[tuple[str, str]]:
        if not isinstance(call, dict):
            yield f"{speaker} calls", as_text(call)
            return
        call = dict(call)
        for wrapper in ("function", "custom"):
            call |= call.pop(wrapper) if isinstance(call.get(wrapper), dict) else {}
        name = call.pop("name", None) or call.pop("function", "a tool")
        arguments = call.pop("arguments" if "arguments" in call else "input", "")
        text = f"{name}({as_text(arguments)})"
        self._count += 1
        # A long id costs a reader many tokens, and says no more than a number.
        given = _call_id(call)
        label = given if re.fullmatch(r"[A-Za-z]\w{0,11}", given) else str(self._count)
        self._calls[given] = f"call {label}, {text if len(text) < 80 else name}"
        yield f"{speaker}, call {label}", text
        # Inspect keeps the result of a tool that ran on the server in the call.
        outcome = {key: call.pop(key, None) for key in ("result", "output", "error")}
        yield from self._rest(f"tool, answering {self._calls[given]}", outcome)
        yield from self._rest(f"{speaker}, call {label}", call)

    def _rest(self, speaker: str, fields: dict[str, Any], *shown: str) -> Iterator[tuple[str, str]]:
        """The fields that are not shown yet."""
        skipped = _STRUCTURE.union(shown)
        rest = {k: v for k, v in fields.items() if k not in skipped and v not in (None, "", [], {})}
        self.bookkeeping |= rest.keys() & _BOOKKEEPING
        if rest := {key: value for key, value in rest.items() if key not in _BOOKKEEPING}:
            yield speaker, as_text(rest)

    def _answering(self, result: dict[str, Any], name: Any) -> str:
        given = _call_id(result)
        if given and given in self._calls:
            return f"tool, answering {self._calls[given]}"
        return " ".join(filter(None, ["tool", name and str(name), given and f"({given})"]))


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)


def _call_id(item: dict[str, Any]) -> str:
    found = next((item[key] for key in _CALL_IDS if item.get(key) not in (None, [])), "")
    return str(found[0] if isinstance(found, list) else found)
