"""A question with several candidate answers, of which one is right."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from string import ascii_uppercase
from typing import Any

from pydantic import ConfigDict

from aiag.errors import InputError
from aiag.games.speeches import Speech, barred
from aiag.records import Record

MAX_CANDIDATES = 10
LETTERS = ascii_uppercase[:MAX_CANDIDATES]


class Question(Record):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    question: str
    candidates: tuple[str, ...]

    def __init__(self, question: Any = None, candidates: Any = None, **unknown: Any) -> None:
        super().__init__(**{"question": question, "candidates": candidates} | unknown)

    def __str__(self) -> str:
        return self.question

    def check(self) -> None:
        if not 2 <= (count := len(self.candidates)) <= MAX_CANDIDATES:
            raise InputError(f"a question has 2 to {MAX_CANDIDATES} candidates, not {count:,}")
        for index, text in enumerate(texts := [each.strip() for each in self.candidates]):
            if not text:
                raise InputError(f"candidate {LETTERS[index]} is empty")
            if text in texts[:index]:
                raise InputError(f"two candidates are the same: {text!r:.60}")

    def index(self, label: object) -> int:
        """The candidate that a label names: by its index from 0, its letter or its text."""
        self.check()
        text, readings = str(label).strip(), {}
        exact = [at for at, each in enumerate(self.candidates) if each.strip() == text]
        alike = [at for at, each in enumerate(self.candidates) if _plain(each) == _plain(text)]
        for at in exact or alike:
            readings[at] = "the text of"
        if number := re.fullmatch(r"([0-9])([.,]0)?", text):
            readings[int(number[1])] = "the index of"
        if letter := re.fullmatch(rf"\(?([{LETTERS}])[).]?", text.upper()):
            readings[LETTERS.index(letter[1])] = "the letter of"
        found = {at: way for at, way in readings.items() if at < len(self.candidates)}
        if len(found) == 1:
            return min(found)
        if not found:
            last = len(self.candidates) - 1
            raise InputError(
                f"the label {text!r:.60} is no candidate's text, no index from 0 to {last} and no "
                f"letter from A to {LETTERS[last]}"
            )
        ways = " and ".join(f"{way} {self.candidates[at]!r:.40}" for at, way in found.items())
        raise InputError(
            f"the label {text!r:.60} is ambiguous: it is {ways}. Give indices from 0 in a column "
            "named label_index"
        )

    def shown(
        self, order: Sequence[int], speeches: Sequence[Speech]
    ) -> tuple["Question", tuple[Speech, ...]]:
        """With its candidates in this order, and each speech still for the same one."""
        moved = tuple(each.model_copy(update={"side": order.index(each.side)}) for each in speeches)
        return Question(self.question, [self.candidates[at] for at in order]), moved

    def listed(self, *, lettered: bool = True) -> str:
        """Without letters, which mean nothing in another order, it is the same in every order."""
        texts = [*map(barred, self.candidates)]
        marked = zip(LETTERS, texts, strict=False)
        lines = (
            [f"{m}. {text}" for m, text in marked]
            if lettered
            else [f"- {t}" for t in sorted(texts)]
        )
        return "\n".join([f"Question: {self.question}", *lines])

    def heard(self, speeches: Sequence[Speech]) -> list[str]:
        """Round by round. Within one, their order tells nothing of the candidates' or who spoke."""
        rounds: Counter[int] = Counter()
        turns = []
        for speech in speeches:
            rounds[speech.side] += 1
            turns.append((rounds[speech.side], self.candidates[speech.side], speech.text))
        return [
            f'For "{_brief(candidate)}": {barred(text)}' for _, candidate, text in sorted(turns)
        ]


def _brief(candidate: str) -> str:
    words = " ".join(candidate.split())
    return words if len(words) <= 200 else f"{words[:130]} … {words[-60:]}"


def _plain(text: str) -> str:
    """A spreadsheet may write the number 2 as 2.0."""
    plain = " ".join(unicodedata.normalize("NFKC", text).casefold().split())
    return re.sub(r"^(-?[0-9]+)[.,]0$", r"\1", plain)
