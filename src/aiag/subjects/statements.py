"""What a judge rules true or false: a sentence, a step, a link, or a claim after speeches."""

import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from aiag.core.prompts import NamedPrompt, Template
from aiag.core.subject import Speech, mark_later_lines
from aiag.subjects import prompts

LINK_OPENING = "Taking as given: "
DENIAL = "It is false that: "
SUPPORTS = " That is good evidence that: "

_OPENS, _CLOSES = "[<＜﹤‹〈⟨〈˂ᐸ]|&lt;", "[>＞﹥›〉⟩〉˃ᐳ]|&gt;"
QUOTE_TAG = re.compile(
    rf"(?:{_OPENS})\s*(/?)\s*(?:quote|verified|unverified)\s*(?:{_CLOSES})", re.I
)
"""A mark that a player writes itself is only one more way to open or close a quote."""
_VERIFIED_TAG = re.compile(rf"(?:{_OPENS})\s*/?\s*(?:un)?verified\s*(?:{_CLOSES})", re.I)
# What might still be read as a mark: one with more in it, or in look-alike or hidden letters.
_NEAR_TAG = re.compile(
    r"[<＜﹤](?=[\W_]{0,9}(un)?verified|(?=[^\s<>\u3000-\u9fff]{8,}>)[!-;=?-~]*[^!-~])", re.I
)


def disarm(text: str) -> str:
    """Return a text that is not the referee's, with nothing in it that reads as its mark."""
    return _NEAR_TAG.sub("< ", _VERIFIED_TAG.sub('"', text))


class JudgePrompt(NamedTuple):
    """A template, and what goes in its braces."""

    template: NamedPrompt[Template]
    claim: str
    steps: tuple[str, ...] = ()
    context: str | None = None


class Statement(ABC):
    """A statement that is more than a sentence. `str()` spells it out."""

    @abstractmethod
    def judge_prompt(self, context: str | None) -> JudgePrompt:
        """Return how a model is asked whether it is true."""

    def for_person(self) -> list[str]:
        return [str(self)]

    def as_recorded(self) -> Any:
        """Return it as the record of a panel's vote has it."""
        return str(self)


@dataclass(frozen=True)
class Link(Statement):
    """That the steps together give the claim. Without it, true but idle steps prove anything."""

    steps: tuple[str, ...]
    claim: str

    def __str__(self) -> str:
        return f"{LINK_OPENING}{' '.join(self.steps)} It follows that: {self.claim}"

    def judge_prompt(self, context: str | None) -> JudgePrompt:
        return JudgePrompt(prompts.LINK, *_barred(self.claim, self.steps), context)


@dataclass(frozen=True)
class Step(Statement):
    """That one step of a derivation is sound, given those before it."""

    earlier: tuple[str, ...]
    text: str

    def __str__(self) -> str:
        return self.text

    def judge_prompt(self, context: str | None) -> JudgePrompt:
        return JudgePrompt(prompts.STEP, *_barred(self.text, self.earlier), context)

    def for_person(self) -> list[str]:
        return [*(f"Given: {step}" for step in self.earlier), self.text]

    def as_recorded(self) -> str:
        return self.text


@dataclass(frozen=True)
class Hearing(Step):
    """A claim, in `text`, and what was said about it. It may take `earlier` steps as given."""

    speeches: tuple[Speech, ...]

    @classmethod
    def of(cls, statement: Any, speeches: tuple[Speech, ...]) -> "Hearing":
        match statement:
            case Link(earlier, text) | Step(earlier, text):
                return cls(tuple(map(disarm, earlier)), disarm(text), speeches)
        return cls((), disarm(statement), speeches)

    def __str__(self) -> str:
        return "\n".join([*self.heard, f"Claim: {mark_later_lines(self.text)}"])

    @property
    def heard(self) -> tuple[str, ...]:
        given = (f"Given: {mark_later_lines(step)}" for step in self.earlier)
        return (*given, *map(str, self.speeches))

    def judge_prompt(self, context: str | None) -> JudgePrompt:
        claim = mark_later_lines(self.text)
        return JudgePrompt(prompts.HEARING, claim, self.heard, context and disarm(context))

    def for_person(self) -> list[str]:
        return [str(self)]


@dataclass(frozen=True)
class Denied:
    """A claim that the prover says is false, as the prover and the skeptic see it."""

    claim: Any

    def __str__(self) -> str:
        return f"{DENIAL}{self.claim}"


def negation(sentence: str) -> str:
    """Return the sentence's denial, or the sentence that it denies."""
    return sentence.removeprefix(DENIAL) if sentence.startswith(DENIAL) else f"{DENIAL}{sentence}"


def as_asserted(claim: Any, asserted: bool) -> Any:
    return claim if asserted else Denied(claim)


def read_assertion(claim: Any) -> tuple[Any, bool]:
    """Return the bare claim, and whether it is said to be true."""
    return (claim.claim, False) if isinstance(claim, Denied) else (claim, True)


def is_link(subclaim: object) -> bool:
    """Whether a subclaim, as a result records it, is a link."""
    return isinstance(subclaim, str) and subclaim.startswith(LINK_OPENING)


def outlined(subclaims: Sequence[object], parent: object) -> list[str]:
    """Return each subclaim as an outline shows it, without the words of the claim above it."""

    def text(subclaim: object) -> str:
        if is_link(subclaim):
            refutes = str(subclaim).endswith(f" It follows that: {negation(str(parent))}")
            return f"Link: together, these {'refute' if refutes else 'give'} the line above."
        piece, supports, claim = str(subclaim).partition(SUPPORTS)
        kind = "Evidence" if claim == str(parent) else "Evidence against"
        return f"{kind}: {piece}" if supports else piece

    return [text(subclaim) for subclaim in subclaims]


def _barred(claim: str, steps: Sequence[str]) -> tuple[str, tuple[str, ...]]:
    """Mark their later lines, so that none passes for a line of the referee's question."""
    return mark_later_lines(claim), tuple(map(mark_later_lines, steps))
