"""Pick one of a fixed list of answers to a question that the referee has worded."""

import re
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from numbers import Real
from string import ascii_uppercase
from typing import Any

from aiag.core.action import Action, Ask
from aiag.core.model import Model
from aiag.core.moves import UnresolvedError, UnusableMoveError, read_choice
from aiag.core.prompts import paragraphs, source_paragraph
from aiag.core.ruling import Ruling
from aiag.core.subject import mark_later_lines
from aiag.core.terminal import Terminal
from aiag.errors import InputError
from aiag.wording import listing

MAX_ANSWERS = 1000

_YES, _NO = ("1", "true", "yes"), ("0", "false", "no")
_BOOLEANS = dict.fromkeys(_YES, "yes") | dict.fromkeys(_NO, "no")


class Classify(Action[Ruling]):
    """A probability for each answer in the term `answers`.

    A function or method gets the question, and returns an answer, a dict with a probability for
    each answer, or None if it cannot tell.
    """

    schema = Ruling
    view = ("question",)
    is_vote = False
    takes_function = True

    def among(self, answers: Sequence[str]) -> "Classify":
        check_answers(answers)
        return self.under(answers=tuple(answers))

    def read(self, ask: Ask, move: Any) -> Ruling:
        answers = self.terms["answers"]
        if move is None:
            raise UnresolvedError(f"the {ask.role} cannot tell")
        if isinstance(move, Ruling) or (isinstance(move, dict) and "probabilities" in move):
            return read_choice(len(answers), move)
        probabilities = [0.0] * len(answers)
        for answer, share in move.items() if isinstance(move, Mapping) else [(move, 1)]:
            if (index := _index(answers, str(answer))) is None or not isinstance(share, Real):
                raise UnusableMoveError(f"{move!r:.80} is none of the answers {listing(answers)}")
            probabilities[index] += float(share)
        return read_choice(len(answers), probabilities)

    async def ask_model(self, ask: Ask, model: Model) -> Ruling:
        answers = self.terms["answers"]
        prompt = classification_prompt(ask.view["question"], answers, ask.context)
        labels = labels_for(answers)
        odds, method = await model.classify(prompt, labels)
        return Ruling(probabilities=[odds[label] for label in labels], method=method)

    def ask_person(self, ask: Ask, terminal: Terminal) -> str | None:
        answers: tuple[str, ...] = self.terms["answers"]
        terminal.show(ask.view["question"], *_listed(answers))
        typed = terminal.ask("Your answer? (? if you cannot tell)")
        if _index(answers, typed) is not None:
            return typed
        index = _index(labels_for(answers), typed.removesuffix("."))
        return None if typed == "?" else typed if index is None else answers[index]


CLASSIFY = Classify("classify", noun="answer")


def classification_prompt(question: str, answers: tuple[str, ...], context: str | None) -> str:
    """Put the question last, so that a model reads all that questions share only once."""
    labels = labels_for(answers)
    mark = "" if labels == answers else "the letter of " if labels[0] == "A" else "the number of "
    instruction = f"Answer the question with {mark}one of these answers, and nothing else."
    return paragraphs(
        source_paragraph(context),
        "\n".join([instruction, *_listed(answers)]),
        f"Question: {mark_later_lines(question)}",
    )


@lru_cache(maxsize=64)
def labels_for(answers: tuple[str, ...]) -> tuple[str, ...]:
    """Return what a player writes for each answer. Short ones, such as yes or B, need no letter."""
    if all(re.fullmatch(r"\w{1,5}", answer, re.ASCII) for answer in answers):
        return answers
    letters, numbers = ascii_uppercase[: len(answers)], map(str, range(1, len(answers) + 1))
    for marks in (tuple(letters), tuple(numbers)):
        # With the answers A, Abstain and B, a reply of "B" would else be read as Abstain.
        is_clear = all(_index(answers, mark) in (None, place) for place, mark in enumerate(marks))
        if is_clear and len(marks) == len(answers):
            return marks
    return answers


def favourite(ruling: Ruling) -> int | None:
    """Return the index of the likeliest answer, or None for a tie."""
    most = max(ruling.probabilities)
    return ruling.probabilities.index(most) if ruling.probabilities.count(most) == 1 else None


def check_answers(answers: Sequence[str]) -> None:
    if len(answers) > MAX_ANSWERS:
        raise InputError(
            f"There are {len(answers):,} different answers, such as {listing(answers, 3)}, and "
            f"the limit is {MAX_ANSWERS:,}."
        )
    for index, answer in enumerate(answers):
        if not answer.strip():
            raise InputError("An answer cannot be empty.")
        if (first := _index(tuple(answers), answer)) != index:
            raise InputError(f"The answers {answers[first or 0]!r} and {answer!r} are the same.")


def answer_key(answers: Sequence[str]) -> Callable[[str], str]:
    """Return a function that gives the same text for all spellings of one answer.

    Where the answers are only yes and no, 1 and true also mean yes.
    """
    synonyms = _BOOLEANS if {*map(_plain, answers)} <= _BOOLEANS.keys() else {}
    return lambda text: synonyms.get(plain := _plain(text), plain)


def _plain(text: str) -> str:
    """Ignore case and spacing, and the ".0" that a spreadsheet adds to a whole number."""
    plain = " ".join(unicodedata.normalize("NFKC", text).casefold().split())
    return re.sub(r"^(-?\d+)[.,]0+$", r"\1", plain)


def _index(answers: tuple[str, ...], text: str) -> int | None:
    key, indexes = _lookup(answers)
    return indexes.get(key(text))


@lru_cache(maxsize=64)
def _lookup(answers: tuple[str, ...]) -> tuple[Callable[[str], str], dict[str, int]]:
    key = answer_key(answers)
    return key, {key(answer): index for index, answer in reversed([*enumerate(answers)])}


def _listed(answers: tuple[str, ...]) -> list[str]:
    labels = labels_for(answers)
    marks = ["-"] * len(answers) if labels == answers else [f"{label}." for label in labels]
    return [f"{mark} {mark_later_lines(text)}" for mark, text in zip(marks, answers, strict=True)]
