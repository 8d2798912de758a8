"""Claims as sentences: what makes a usable step, and the link that ties steps to their claim."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import lru_cache
from typing import Any

from aiag.engine.asks import Draft
from aiag.engine.referee import UnusableMoveError
from aiag.games.game import Denied, Game, Split

MAX_STEPS = 200
MAX_STEP_CHARACTERS = 4_000
LINK_OPENING = "Taking as given: "
SUPPORTS = " That is good evidence that: "


@dataclass(frozen=True)
class Link:
    """That the steps together give the claim. Without it, true but idle steps prove anything."""

    steps: tuple[str, ...]
    claim: str

    def __str__(self) -> str:
        return f"{LINK_OPENING}{' '.join(self.steps)} It follows that: {self.claim}"


@dataclass(frozen=True)
class Step:
    """That one step of a derivation is sound, given those before it."""

    earlier: tuple[str, ...]
    text: str

    def __str__(self) -> str:
        return self.text


Statement = str | Link | Step


class Language(Game[Statement]):
    """With `as_written`, a derivation is the user's own, and its style is not the referee's."""

    def __init__(self, *, as_written: bool = False) -> None:
        self._as_written = as_written

    def read_split(self, claim: Statement, move: Any, width: int) -> Split[Statement] | None:
        if move is None:
            return None
        steps = self._read_steps(str(claim), move, width, alone=True)
        return Split((*steps, Link(steps, str(claim))))

    def read_derivation(self, claim: Statement, move: Any) -> Sequence[Statement]:
        steps = self._read_steps(str(claim), move, MAX_STEPS, alone=False)
        return (*(Step(steps[:i], text) for i, text in enumerate(steps)), Link(steps, str(claim)))

    def is_leaf(self, claim: Statement) -> bool:
        return isinstance(claim, Link)

    def show(self, claim: Statement) -> str:
        return str(claim)

    def _read_steps(self, claim: str, move: Any, most: int, *, alone: bool) -> tuple[str, ...]:
        move = sound_steps(move, claim, alone=alone)
        if not isinstance(move, list | tuple) or not all(isinstance(step, str) for step in move):
            raise UnusableMoveError("the steps must be a list of sentences")
        if not 1 <= len(move) <= most:
            raise UnusableMoveError(f"there must be 1 to {most} steps, not {len(move)}")
        steps = tuple(step.strip() for step in move)
        if not self._as_written:
            for number, step in enumerate(steps, start=1):
                if fault := fault_in(step, claim, alone=alone):
                    raise UnusableMoveError(f"step {number} {fault}")
        return steps


def sound_steps(move: Any, claim: str, *, alone: bool = True) -> Any:
    """Models pad good steps with the claim itself. The link answers for what is struck out."""
    if not isinstance(move, Draft):
        return move
    steps = list(dict.fromkeys(step.strip() for step in move))
    return [step for step in steps if not fault_in(step, claim, alone=alone)] or steps


def is_link(subclaim: object) -> bool:
    """Of a subclaim as a result records it."""
    return isinstance(subclaim, str) and subclaim.startswith(LINK_OPENING)


def outlined(subclaims: Sequence[object], parent: object) -> list[str]:
    """Each subclaim as an outline shows it, without the words of the claim above it."""

    def text(subclaim: object) -> str:
        if is_link(subclaim):
            return "Link: together, these give the line above."
        piece = str(subclaim).removesuffix(f"{SUPPORTS}{parent}")
        return piece if piece == str(subclaim) else f"Evidence: {piece}"

    return [text(subclaim) for subclaim in subclaims]


_LEANS_ON_CLAIM = re.compile(
    r"\b(the|this|that|our) (original |above |given )?(claim|statement|assertion)\b", re.I
)
_LEANS_ON_STEP = re.compile(
    r"^(therefore|thus|hence|so,|he|she|they|his|her|its|their|this|that|these|those"
    r"|both \w+ (are|have|were)|the (calculation|result|answer)(?! of))(?!\w)"
    r"|\b(previous|above) (step|fact)\b",
    re.I,
)
_STOPS = ".!。！．｡।॥۔։።။។།ก-໿"  # Thai and Lao have no full stop, so any of their letters is one.
_CLOSERS = r"'’‘”“»«›‹」』）》】)\]"
_ENDS_WHOLE = re.compile(rf'([{_STOPS}](\s?["{_CLOSERS}])*|=.*[\d)])$')
_TRAILS_OFF = re.compile(r"(\.\.\.|…|[,:;]\.|\b(the|an|and|or|but|because|than|whose)\.)$")
_ALSO_FOREIGN = re.compile(r"^(He|Her|So|These)\b|\b(an|and|or|but|than)\.$", re.I)
_ENGLISH = re.compile(
    r"\b(the|of|to|is|are|were|has|have|had|and|that|than|with|for|from|by|it|its|his|not|on|in"
    r"|at|was|can|all|[a-z]{2,}(ed|ing|ly))\b(?!\.$)",
    re.I,
)
_FOREIGN = re.compile(
    r"\b(das|ein|eine[mnrs]?|ist|sind|und|nicht|um|im|auf|sich|sie|ich|es|er|het|een|och|og|ikke"
    r"|est|une|sont|dans|que|che|una|uma|por|sono|bir|yang)\b"
    r"|\b(de|la|les?|el|l[ao]s|del|il|un|en)(?= (?-i:[a-z]))"  # But not Rio de Janeiro.
    r"|(?-i:\b(der|Der|Die)(?= [A-Z])|\b(?=\w\w)[a-z]*[ß-öø-ɏ])|(?=\w)[Ѐ-힣]|[ά-ώ]{2}",
    re.I,
)
_FILLER = frozenset(
    "a an the is are was were be it that does do indeed true fact so thus hence therefore".split()  # noqa: SIM905
)


def fault_in(step: str, claim: str, *, alone: bool = True) -> str | None:
    """Why a step cannot stand under its claim, if it cannot. `alone`: it is read by itself."""
    if len(step) > MAX_STEP_CHARACTERS:
        return f"is over {MAX_STEP_CHARACTERS:,} characters"
    # Outside English, words like the German "an" and the Spanish "he" neither trail off nor lean.
    english, words = _ALSO_FOREIGN.sub("_", step), _words(step)
    if english != step and (_english_lead(step) or _english_lead(claim)) > 0:
        english = step
    if not words or not _ENDS_WHOLE.search(step) or _TRAILS_OFF.search(english[-12:]):
        return "is not a whole sentence that ends in a full stop"
    if _LEANS_ON_CLAIM.search(step) and not _LEANS_ON_CLAIM.search(claim):
        return 'leans on "the claim", which the judge will not see'
    if alone and _LEANS_ON_STEP.search(english) and not _LEANS_ON_STEP.search(claim):
        return "leans on another sentence, which the judge will not see"
    if _restates(words, _words(claim)):
        return "restates the claim"
    return None


def last_character(claim: str) -> str:
    """The pattern for how a model may end a sentence about this claim."""
    return r"\." if _english_lead(claim) >= 0 else f"[{_STOPS}{_CLOSERS}0-9]"


def _english_lead(text: str) -> int:
    """The signs of English, less those of other languages."""
    text = text.removeprefix(str(Denied("")))
    return len(_ENGLISH.findall(text)) - len(_FOREIGN.findall(text))


def _restates(step: list[str], claim: list[str]) -> bool:
    """Holds all of the claim in one piece, or nearly all of it in order and nothing new."""
    if not (set(claim) <= set(step) or set(step) <= set(claim)):
        return False
    blocks = SequenceMatcher(None, claim, step, autojunk=False).get_matching_blocks()
    if claim and max(block.size for block in blocks) == len(claim):
        return True
    return set(step) <= set(claim) and sum(block.size for block in blocks) >= 0.8 * len(claim)


@lru_cache(maxsize=8)  # Each step is set against the same claim.
def _words(text: str) -> list[str]:
    words = re.findall(r"\w+|[-+*/×÷<>]", text.casefold())
    return [word.removesuffix("s") for word in words if word not in _FILLER]
