"""The shape of a prompt: an instruction, worked examples, and the question."""

import math
from collections.abc import Mapping
from string import Formatter
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from aiag.models import Message
from aiag.records import Record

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
    bias: LogOdds | dict[str, LogOdds] = 0.0
    """A lean toward the first label, taken off each answer: any model's, or each one's by name."""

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

    def probability(self, model: str, answer: Mapping[str, float]) -> float:
        """P(true), from a model's own probabilities of the labels."""
        bias = self.bias.get(model, 0.0) if isinstance(self.bias, dict) else self.bias
        true, false = (answer[label] for label in self.labels)
        return true / (true + false * math.exp(bias))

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
        return [
            Message(role="assistant" if index % 2 else "user", content=text)
            for index, text in enumerate(turns)
        ]


def source_paragraph(context: str | None) -> str | None:
    return context and f"Use this source text:\n{context}"


def paragraphs(*parts: str | None) -> str:
    return "\n\n".join(filter(None, parts))
