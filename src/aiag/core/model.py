"""How an action puts a prompt to the language model in a seat."""

import json
from collections.abc import Awaitable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Annotated, Any

from pydantic import BaseModel, Field, StrictInt, ValidationError, create_model

from aiag.core.moves import UnusableMoveError, first_problem
from aiag.core.prompts import Prompts
from aiag.core.seat import Seat
from aiag.models import LM, Message, Prompt, Reply

OPTIONAL_TEXT: Any = Field(default_factory=str)
OPTIONAL_LIST: Any = Field(default_factory=list)
"""Annotate a field that a server which ignores the schema may leave out."""


@dataclass(frozen=True)
class Model:
    lm: LM
    seat: Seat
    prompts: Prompts

    @property
    def retry_note(self) -> str | None:
        """Tells the model why its last try was refused, if one was."""
        problem = self.seat.answering.objection
        return problem and f"Your last reply was refused: {problem}."

    async def classify(self, prompt: Prompt, labels: Sequence[str]) -> tuple[dict[str, float], str]:
        """Return the probability of each label, and the method that gave it."""
        reply = await self.call(prompt, labels=labels)
        if reply.probabilities is None:
            raise UnusableMoveError(reply.problem)
        return reply.probabilities, reply.method

    async def generate_text(self, prompt: Prompt, **options: Any) -> str:
        reply = await self.call(prompt, **options)
        if reply.problem or not reply.text.strip():
            raise UnusableMoveError(reply.problem or "the reply is empty")
        return reply.text.strip()

    async def generate_json(self, prompt: Prompt, /, **fields: Any) -> Any:
        """Return an object with these fields, each given by its type."""
        shape, schema = _reply_type(*fields.items())
        try:
            return shape.model_validate_json(await self.generate_text(prompt, schema=schema))
        except ValidationError as error:
            form = ", ".join(f'"{name}": ...' for name in fields)
            problem = f"the reply is not of the form {{{form}}} ({first_problem(error)})"
            raise UnusableMoveError(problem) from None

    async def think(self, question: str, words: int) -> tuple[Message, Message]:
        """Return a request for reasoning and its reply, as the start of a chat.

        It is free text, in which a small model reasons far better than inside JSON.
        """
        request = f"{question}\n\nThink it through step by step, in at most {words} words."
        thought = await self.generate_text(request)
        return Message(role="user", content=request), Message(role="assistant", content=thought)

    def call(self, prompt: Prompt, **options: Any) -> Awaitable[Reply]:
        return self.seat.ask(self.lm, prompt, **options)


@dataclass(frozen=True)
class _Hint:
    keywords: str
    """As JSON, so that a type can be cached."""

    def __get_pydantic_json_schema__(self, schema: Any, handler: Any) -> Any:
        return handler(schema) | json.loads(self.keywords)


def guided(kind: Any, **keywords: Any) -> Any:
    """Add JSON Schema keywords to a type. They guide decoding, and the rules check the reply."""
    return Annotated[kind, _Hint(json.dumps(keywords))]


def line(least: int, most: int, ending: str = "") -> Any:
    return guided(str, pattern=rf'^[^"\\\n]{{{least},{most}}}{ending}$')


def number(least: int, most: int) -> Any:
    return guided(StrictInt, minimum=least, maximum=most)


def list_of(item: Any, least: int, most: int) -> Any:
    return guided(list[item], minItems=least, maxItems=most)


@lru_cache(maxsize=256)
def _reply_type(*fields: tuple[str, Any]) -> tuple[type[BaseModel], dict[str, Any]]:
    types: dict[str, Any] = dict(fields)
    shape = create_model("Reply", **types)
    schema = shape.model_json_schema() | {"required": [*types], "additionalProperties": False}
    for part in (schema, *schema["properties"].values()):
        part.pop("title", None)
    return shape, schema
