"""Have a model write a move in JSON, and read it."""

import json
from collections.abc import Mapping
from typing import Any

from aiag.engine.asks import Ask
from aiag.engine.referee import UnusableMoveError
from aiag.models import LM, Prompt
from aiag.players.seat import Seat


# A request's seed and its place in a stored run depend on every byte of its schema, so the
# standard actions spell theirs out. A generated one could change with pydantic's version.
def json_object(**properties: Mapping[str, Any]) -> dict[str, Any]:
    required = {"required": [*properties], "additionalProperties": False}
    return {"type": "object", "properties": properties, **required}


def json_line(least: int, most: int, ending: str = "") -> dict[str, str]:
    return {"type": "string", "pattern": rf'^[^"\\\n]{{{least},{most}}}{ending}$'}


def refusal_note(ask: Ask) -> str | None:
    return ask.objection and f"Your last reply was refused: {ask.objection}."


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
