"""Chat transcripts with tool calls, as OpenAI, Anthropic and Inspect write them."""

import json
import re
from collections.abc import Iterator
from typing import Any

_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*+"|\{')
_CONTENT = re.compile(r"\S")
_CALLS = ("tool_use", "server_tool_use", "function_call")
_RESULTS = ("tool_result", "function_call_output")


def messages_in(work: str) -> list[tuple[str, int, int]]:
    """Each message as text, with its first and last line. Empty if the work is no transcript."""
    if not re.match(r"\s*[\[{]", work):
        return []
    try:
        values = list(_values(work))
        document = values[0] if len(values) == 1 else values
        system = document.get("system") if isinstance(document, dict) else None
        messages = document.get("messages") if isinstance(document, dict) else document
        if not (isinstance(messages, list) and messages and all(map(_is_message, messages))):
            return []
        work = re.sub(r"\r\n?", "\n", work)
        found = [(_said(each), *lines) for each, lines in _located(messages, work)]
        if system:  # Anthropic keeps it beside the messages.
            line = work.count("\n", 0, max(work.find('"system"'), 0)) + 1
            found.insert(0, (f"system: {_content(system)}", line, line))
    except (ValueError, RecursionError):
        return []
    return found if len(found) >= len(messages) else []


def _values(text: str) -> Iterator[Any]:
    """One JSON document, or JSON Lines."""
    end, decoder = 0, json.JSONDecoder()
    while start := _CONTENT.search(text, end):
        value, end = decoder.raw_decode(text, start.start())
        yield value


def _is_message(value: Any) -> bool:
    if not isinstance(value, dict):
        return False
    if value.get("type") in (*_CALLS, *_RESULTS, "reasoning"):  # OpenAI's Responses have no role.
        return True
    has_body = not value.keys().isdisjoint({"content", "tool_calls", "function_call"})
    return isinstance(value.get("role"), str) and has_body


def _located(messages: list[Any], text: str) -> Iterator[tuple[Any, tuple[int, int]]]:
    """The json module keeps no positions, so each object of the text is tried in turn."""
    decoder, at, counted, line = json.JSONDecoder(), 0, 0, 1
    for message in messages:
        while token := _TOKEN.search(text, at):
            at = token.end()
            if token[0] == "{" and (read := decoder.raw_decode(text, token.start()))[0] == message:
                first = line + text.count("\n", counted, token.start())
                at = counted = read[1]
                line = first + text.count("\n", token.start(), at)
                yield message, (first, line)
                break


def _said(message: dict[str, Any]) -> str:
    if "role" not in message:
        return _block(message)
    tool = message.get("name") or message.get("function")
    speaker = f"{message['role']} {tool}" if isinstance(tool, str) else message["role"]
    calls = message.get("tool_calls") or message.get("function_call") or []
    parts = [_content(message.get("content")), _content(message.get("refusal"))]
    parts += map(_call, calls if isinstance(calls, list) else [calls])
    parts += [f"error: {_content(message['error'])}"] if message.get("error") else []
    return f"{speaker}: " + "\n".join(filter(None, parts))


def _content(content: Any) -> str:
    if isinstance(content, list):
        return "\n".join(map(_content, content))
    return _block(content) if isinstance(content, dict) else "" if content is None else str(content)


def _block(block: dict[str, Any]) -> str:
    kind = str(block.get("type"))
    if kind in _CALLS:
        return _call(block)
    if kind in _RESULTS:
        outcome = "tool error" if block.get("is_error") else "tool result"
        return f"{outcome}: {_content(block.get('content', block.get('output')))}"
    if re.search("image|audio|video|file|document|redacted", kind):
        return f"({kind}, not shown)"
    texts = (block.get(key) for key in ("text", "thinking", "reasoning", "message"))
    return next((each for each in texts if isinstance(each, str)), None) or _json(block)


def _call(call: Any) -> str:
    if not isinstance(call, dict):
        return _json(call)
    call = call["function"] if isinstance(call.get("function"), dict) else call
    arguments = call.get("arguments", call.get("input", ""))
    return f"calls {call.get('name') or call.get('function')}({_json(arguments)})"


def _json(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
