"""Prompt templates, and the named prompts that a user can replace."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, lru_cache
from string import Formatter
from typing import Annotated, Any, ClassVar, Generic, Self, TypeVar

from pydantic import Field, create_model, model_validator

from aiag.models import Message
from aiag.records import Record, digest, validated
from aiag.registry import PROTOCOLS

T = TypeVar("T")

LogOdds = Annotated[float, Field(ge=-50, le=50)]

PLACEHOLDERS = ("claim", "steps", "width")


class Example(Record):
    claim: str
    steps: tuple[str, ...] = ()
    reply: str


class Template(Record):
    """A bare string stands for a template with that `question` and nothing else."""

    question: str
    """May name `{claim}`, `{steps}` (a line each) and `{width}`."""
    instruction: str = ""
    """Opens the prompt. May name `{width}`."""
    examples: tuple[Example, ...] = ()
    labels: tuple[str, str] = ("Yes", "No")
    """Where the reply is a choice: the word for true, then the word for false."""
    bias: LogOdds = 0.0
    """The model's lean toward the first label, which is taken off each answer."""

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, fields: Any) -> Any:
        return {"question": fields} if isinstance(fields, str) else fields

    @model_validator(mode="after")
    def _names_the_claim(self) -> Self:
        fields = [field for _, *field in Formatter().parse(self.question) if field[0] is not None]
        named = {name for name, _, _ in fields}
        is_formatted = any(form or conversion for _, form, conversion in fields)
        if "claim" not in named or not named <= set(PLACEHOLDERS) or is_formatted:
            raise ValueError(
                "the question must name {claim}, and may name {steps} and {width}; "
                "write any other brace twice"
            )
        return self

    def probability(self, answer: Mapping[str, float]) -> float:
        """P(true), from a model's own probabilities of the labels."""
        true, false = (answer[label] for label in self.labels)
        return true / (true + false * math.exp(self.bias))

    def messages(
        self,
        claim: str,
        steps: tuple[str, ...] = (),
        *,
        width: int = 0,
        context: str | None = None,
        note: str | None = None,
    ) -> list[Message]:
        """What varies comes last, so that calls share the longest prefix."""

        def asked(claim: str, steps: tuple[str, ...]) -> str:
            lines = "\n".join(f"- {step}" for step in steps) or "(none)"
            return self.question.format(claim=claim, steps=lines, width=width)

        turns = [
            text
            for example in self.examples
            for text in (asked(example.claim, example.steps), example.reply)
        ]
        turns.append(paragraphs(source_paragraph(context), asked(claim, steps), note))
        turns[0] = paragraphs(self.instruction.replace("{width}", str(width)), turns[0])
        return [_turn(index % 2, text) for index, text in enumerate(turns)]


@lru_cache(maxsize=64)  # Most turns are examples, the same in every prompt.
def _turn(is_reply: int, text: str) -> Message:
    return Message(role="assistant" if is_reply else "user", content=text)


@dataclass(frozen=True, eq=False)
class NamedPrompt(Generic[T]):
    """A prompt that `Prompts` can replace. It is declared beside the action that uses it."""

    name: str
    default: T
    declared: ClassVar[dict[str, "NamedPrompt[Any]"]] = {}

    def __post_init__(self) -> None:
        self.declared[self.name] = self


class Prompts:
    """Replacements for aiag's prompts, by name: `Prompts(fact="Is it so? {claim}")`.

    A dict with no `question` changes only its own fields: `Prompts(fact={"bias": -2})`.
    """

    def __init__(self, **replacements: Any) -> None:
        checked: Any = _validated(replacements) if replacements else {}
        self._replacements = {name: checked[name] for name in replacements}

    @classmethod
    def read(cls, table: Any, where: str) -> "Prompts":
        """Read them from a user's table of settings. An error says `where` that is."""
        if isinstance(table, Prompts):
            return table
        _validated(table, where)
        return cls(**table)

    def __getitem__(self, prompt: NamedPrompt[T]) -> T:
        found: T = self._replacements.get(prompt.name, prompt.default)
        return found

    def __getattr__(self, name: str) -> Any:
        """Return the prompt of that name, so that a replacement can start from the default."""
        if name.startswith("_") or name not in _prompt_types().model_fields:
            raise AttributeError(f"there is no prompt {name!r}")
        return self[NamedPrompt.declared[name]]

    def identity(self) -> dict[str, Any]:
        """Return what a result records of them. It spells out each bias, which moves verdicts."""
        biases = {name: getattr(each, "bias", 0) for name, each in self._replacements.items()}
        given = {name: bias for name, bias in biases.items() if bias}
        return {"prompts": self.digest()} | ({"bias": given} if given else {})

    def digest(self) -> str:
        """Identify the replacements. A protocol's `version` identifies the defaults."""
        if not self._replacements:
            return "default"
        return digest(_prompt_types()(**self._replacements).model_dump_json(exclude_unset=True))


def _validated(table: Any, where: str = "") -> Record:
    def completed(name: str, given: Any) -> Any:
        default = getattr(NamedPrompt.declared.get(name), "default", None)
        is_partial = isinstance(given, dict) and "question" not in given
        return dict(default) | given if is_partial and isinstance(default, Template) else given

    types = _prompt_types()
    if isinstance(table, dict):
        table = {name: completed(name, given) for name, given in table.items()}
    return validated(types, table, where)


@cache
def _prompt_types() -> type[Record]:
    for name in PROTOCOLS.built_in:  # Importing a protocol declares its prompts.
        PROTOCOLS.load(name)
    fields: dict[str, Any] = {
        name: (type(each.default), None) for name, each in sorted(NamedPrompt.declared.items())
    }
    return create_model("Prompts", __base__=Record, **fields)


def source_paragraph(context: str | None) -> str | None:
    return context and f"Use this source text:\n{context}"


def paragraphs(*parts: str | None) -> str:
    return "\n\n".join(filter(None, parts))
