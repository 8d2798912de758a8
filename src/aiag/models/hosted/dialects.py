"""How a query and its completion are written in each of the two APIs.

`write` gives a request's body, and the features that it uses. A service may refuse any of them,
and then gets another form.
"""

from collections.abc import Collection
from typing import Any

from aiag.models.calls import Message, Usage
from aiag.models.hosted.completions import TOP_TOKENS, Completion, Query, Token
from aiag.models.hosted.failures import ServiceError
from aiag.models.hosted.schemas import as_instruction, closed, is_strict, without_limits

Json = dict[str, Any]


class OpenAI:
    path = "/chat/completions"

    def __init__(self, is_official: bool) -> None:
        # OpenAI's reasoning models refuse the old name, and other servers ignore the new one.
        names = ["max_tokens", "max_completion_tokens"]
        self._limit_names = names[::-1] if is_official else names

    def write(self, query: Query, refused: Collection[str]) -> tuple[Json, list[str]]:
        usual, other = self._limit_names
        options: dict[str, Json] = {usual: {usual: query.max_tokens}, "seed": {"seed": query.seed}}
        if query.temperature is not None:
            options["temperature"] = {"temperature": query.temperature}
        if query.logprobs:
            top = 5 if "top 20" in refused else TOP_TOKENS
            if "logprobs" not in refused:
                options["top 20"] = {}
            options["logprobs"] = {"logprobs": True, "top_logprobs": top}
        if query.schema:
            forms = {"schema": _json_schema(schema := closed(query.schema))}
            if "schema" in refused and (shape := without_limits(schema)) != schema:
                forms["schema shape"] = _json_schema(shape)
            forms["JSON mode"] = {"type": "json_object"}
            if form := next((name for name in forms if name not in refused), None):
                options[form] = {"response_format": forms[form]}
            if form != "schema":
                query = query.with_instruction(as_instruction(query.schema))
        messages = query.messages
        if any(message.role == "system" for message in messages):
            options["system role"] = {}
            messages = _without_system(messages) if "system role" in refused else messages
        body: Json = {"messages": messages}
        if query.effort:
            body["reasoning_effort"] = query.effort
        used = [name for name in options if name not in refused]
        for name in used:
            body |= options[name]
        return body | ({other: query.max_tokens} if usual in refused else {}), used

    def usage(self, counts: Json) -> Usage:
        """Gemini counts thoughts in the total only."""
        read, written = counts.get("prompt_tokens") or 0, counts.get("completion_tokens") or 0
        rest = (counts.get("total_tokens") or 0) - read
        return Usage(input_tokens=read, output_tokens=max(written, rest))

    def read(self, body: Json, usage: Usage) -> Completion:
        choice, counts = body["choices"][0], body.get("usage") or {}
        if error := choice.get("error") or body.get("error"):
            raise ServiceError(200, {"error": error})
        message = choice.get("message") or {}  # Gemini sends none with a filtered reply.
        refusal = message.get("refusal")
        thought = (
            message.get("reasoning_content")
            or message.get("reasoning")
            or (counts.get("completion_tokens_details") or {}).get("reasoning_tokens")
            or usage.output_tokens > (counts.get("completion_tokens") or 0)
        )
        content = message.get("content") or ""
        tokens = [
            Token(str(place["token"]), _alternatives(place))
            for place in (choice.get("logprobs") or {}).get("content") or ()
        ]
        return Completion(
            text=content if isinstance(content, str) else _text_of(content),
            usage=usage,
            tokens=tokens,
            stop_reason=f"refusal: {refusal}" if refusal else _stop_reason(choice, "finish_reason"),
            hidden_thought=bool(thought) or _has_thinking(content),
        )


class Anthropic:
    path = "/v1/messages"

    def write(self, query: Query, refused: Collection[str]) -> tuple[Json, list[str]]:
        body: Json = {"max_tokens": query.max_tokens}
        used = []
        if query.temperature is not None and "temperature" not in refused:
            body["temperature"] = query.temperature
            used.append("temperature")
        if query.effort:
            body["output_config"] = {"effort": query.effort}
        if query.schema and "schema" not in refused:
            schema = without_limits(closed(query.schema), most_min_items=1)
            output_format = {"type": "json_schema", "schema": schema}
            body.setdefault("output_config", {})["format"] = output_format
            used.append("schema")
        elif query.schema:
            query = query.with_instruction(as_instruction(query.schema))
        if system := [m.content for m in query.messages if m.role == "system"]:
            body["system"] = "\n\n".join(system)
        body["messages"] = [m for m in query.messages if m.role != "system"]
        return body, used

    def usage(self, counts: Json) -> Usage:
        inputs = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
        read = sum(counts.get(name) or 0 for name in inputs)
        return Usage(input_tokens=read, output_tokens=counts.get("output_tokens") or 0)

    def read(self, body: Json, usage: Usage) -> Completion:
        return Completion(
            text=_text_of(body["content"]),
            usage=usage,
            stop_reason=_stop_reason(body, "stop_reason"),
            hidden_thought=_has_thinking(body["content"]),
        )


def _stop_reason(reply: Json, field: str) -> str:
    """A server may not have the field at all. One that has it and gives null did not finish."""
    return str(reply.get(field, "stop") or "null")


def _has_thinking(content: str | list[Json]) -> bool:
    return isinstance(content, list) and any("thinking" in block["type"] for block in content)


def _json_schema(schema: Json) -> Json:
    output_format = {"name": "reply", "schema": schema, "strict": is_strict(schema)}
    return {"type": "json_schema", "json_schema": output_format}


def _without_system(messages: tuple[Message, ...]) -> tuple[Message, ...]:
    opening = [message.content for message in messages if message.role == "system"]
    turns = [message for message in messages if message.role != "system"]
    if turns and turns[0].role == "user":
        opening.append(turns.pop(0).content)
    return (Message(role="user", content="\n\n".join(opening)), *turns)


def _text_of(blocks: list[Json]) -> str:
    return "".join(block["text"] for block in blocks if block["type"] == "text")


def _alternatives(place: Json) -> list[tuple[str, Any]]:
    return [(str(top["token"]), top.get("logprob")) for top in place.get("top_logprobs") or ()]
