"""Have a model choose, or write a move in JSON, and read its reply."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from aiag.engine.asks import Ask
from aiag.engine.referee import UnusableMoveError
from aiag.models import LM, Message, Prompt
from aiag.players.seat import Seat


# A request's seed and its place in a stored run depend on every byte of its schema, so the
# standard actions spell theirs out. A generated one could change with pydantic's version.
def json_object(**properties: Mapping[str, Any]) -> dict[str, Any]:
    required = {"required": [*properties], "additionalProperties": False}
    return {"type": "object", "properties": properties, **required}


def json_line(least: int, most: int, ending: str = "") -> dict[str, str]:
    return {"type": "string", "pattern": rf'^[^"\\\n]{{{least},{most}}}{ending}$'}


def json_number(least: int, most: int) -> dict[str, Any]:
    return {"type": "integer", "minimum": least, "maximum": most}


def json_word(*words: str) -> dict[str, Any]:
    return {"type": "string", "enum": [*words]}


def json_list(item: Mapping[str, Any], least: int, most: int) -> dict[str, Any]:
    return {"type": "array", "items": item, "minItems": least, "maxItems": most}


def refusal_note(ask: Ask) -> str | None:
    return ask.objection and f"Your last reply was refused: {ask.objection}."


async def chosen(
    lm: LM, seat: Seat, prompt: Prompt, labels: Sequence[str]
) -> tuple[dict[str, float], str]:
    """The probability of each label, and the method that gave it."""
    reply = await seat.ask(lm, prompt, labels=labels)
    if reply.probabilities is None:
        raise UnusableMoveError(reply.problem)
    return reply.probabilities, reply.method


async def said(lm: LM, seat: Seat, prompt: Prompt, **options: Any) -> str:
    """Free text, in which a small model reasons far better than inside JSON."""
    reply = await seat.ask(lm, prompt, **options)
    if reply.problem or not reply.text.strip():
        raise UnusableMoveError(reply.problem or "the reply is empty")
    return reply.text.strip()


async def reasoned(lm: LM, seat: Seat, question: str, words: int) -> tuple[Message, Message]:
    """The request for a judge's thoughts, and those. A chat that goes on from them is cached."""
    request = f"{question}\n\nThink it through step by step, in at most {words} words."
    thought = await said(lm, seat, request)
    return Message(role="user", content=request), Message(role="assistant", content=thought)


async def written(lm: LM, seat: Seat, prompt: Prompt, schema: Mapping[str, Any]) -> Any:
    """The reply's JSON value, or None. A server may ignore the schema, so check its shape."""
    reply = await seat.ask(lm, prompt, schema=schema)
    if reply.problem:
        raise UnusableMoveError(reply.problem)
    try:
        value = json.loads(reply.text)
        json.dumps(value, ensure_ascii=False).encode()
    except UnicodeEncodeError:
        raise UnusableMoveError("the reply is not valid UTF-8") from None
    except (ValueError, RecursionError):
        return None
    return value
