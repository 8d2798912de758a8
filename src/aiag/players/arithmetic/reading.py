"""Decide what the arithmetic in a text settles, and no more than that.

A text is true only if it is bare, which is to hold nothing but equations, and all are right.
It is false if it plainly asserts a wrong equation. Everything else is left undecided.
"""

import operator
import re
from decimal import Decimal
from fractions import Fraction
from functools import lru_cache
from itertools import pairwise

from aiag.players.arithmetic.expressions import NotComputableError, evaluate, is_number
from aiag.players.arithmetic.notation import tokenize
from aiag.players.arithmetic.stretches import (
    OPERATORS,
    Stretch,
    is_mathematics,
    stretches,
    word_set,
)
from aiag.protocols.results import Ruling

METHOD = "arithmetic"
MAX_QUESTION_CHARACTERS = 4_000

_HOLDS = {
    "=": operator.eq,
    "IS": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    ">": operator.gt,
    "<=": operator.le,
    ">=": operator.ge,
}
# Words that add nothing to the equations between them.
_FILLER = word_set(
    ". , ; : and calculate compute equation expression final finally first hence is let let's next "
    "now result so step the then therefore thus us we get have where"
)
_DEFINING = word_set("let where")
_CONCLUDING = word_set("so then therefore thus hence")
# With one of these in the text, an equation may be quoted, denied or meant in another system.
_HEDGES = word_set(
    "? \" ' not no never nor or neither nobody false untrue wrong wrongly incorrect incorrectly "
    "contradiction mistake mistaken mistakenly error myth impossible absurd isn't doesn't "
    "don't didn't cannot can't would if unless whether suppose assume imagine say says said "
    "claim claims claimed answered insists think thinks thought believe believes wrote "
    "writes teach teaches slogan novel song mod modulo base binary octal hex hexadecimal "
    "boolean xor field clock o'clock python javascript java rust excel byte floating "
    "remainder about approximately roughly around rounded repeating recurring"
)
# A result that is off by one of these factors may be in another unit: 30 * 2 = 1 hr.
_CONVERSIONS = frozenset([2, 3, 7, 12, 16, 24, 52, 60, 365, 1024, 3600, 10, 100, 1000, 10**6])


class Reader:
    """Reads a chain of steps, and remembers the names that they define."""

    def __init__(self, context: str | None = None) -> None:
        self._names: dict[str, Fraction] = {}
        self._chosen: set[str] = set()  # Names that were set to a number, and may be set again.
        # A letter in the problem has a meaning there, which no step may choose for itself.
        self._taken = _letters(context or "")
        if context and (asked := _asked_value(context)) is not None:
            self._names = {"QUESTION": asked, "ANSWER": asked}

    def read(self, text: str) -> Ruling | None:
        tokens = list(tokenize(text))
        found = list(stretches(tokens))
        words = {token.lower() for token in tokens if not is_mathematics(token)}
        bare = bool(found) and words <= _FILLER and all(stretch.relations for stretch in found)
        known = set(self._names)
        # Names come first, since a sentence may use one before its "where".
        defined = {stretch.name for stretch in found if bare and self._define(stretch)}
        outcomes = [self._check(stretch, bare) for stretch in found]
        if not bare:  # "Try x = 6" or "x = 6 hours": the letter is no longer known.
            for stretch in found:
                self._names.pop(stretch.name or "", None)
        faults = [outcome for outcome in outcomes if isinstance(outcome, str)]
        if faults and not words & _HEDGES:
            return Ruling(probability=0, method=METHOD, reason=faults[0])
        # "Let x = 5" is a sound step, but "x = 5" may as well be a conclusion.
        defines = words & _DEFINING or ("let's" in words and not defined & self._chosen)
        concludes = defined and (defined & known or words & _CONCLUDING or not defines)
        if bare and all(outcomes) and not concludes:
            return Ruling(probability=1, method=METHOD, reason="the arithmetic is right")
        return None

    def _define(self, stretch: Stretch) -> bool:
        """Give its name a value, if that is what it does. Did it?"""
        if (name := stretch.name) is None or name in self._taken:
            return False
        side = stretch.sides[1]
        value = self._value(side)
        is_set_again = name in side or (name in self._chosen and _number(side) is not None)
        if value is None or value == self._names.get(name):
            return False
        if name in self._names and not is_set_again:
            return False
        self._names[name] = value
        if _number(side) is not None:
            self._chosen.add(name)
        return True

    def _check(self, stretch: Stretch, bare: bool) -> bool | str:
        """True if it is right, the fault if it is wrong, and False if it cannot be told."""
        sides = stretch.sides
        if stretch.name and (stretch.name in sides[1] or self._is_reset(stretch)):
            return False
        values = [self._value(side) for side in sides]
        certain = None not in values
        for relation, (left, right), (a, b) in zip(
            stretch.relations, pairwise(sides), pairwise(values), strict=True
        ):
            if a is None or b is None or _HOLDS[relation](a, b):
                continue
            computes = any(token in OPERATORS for token in left[1:]) or left == ["ANSWER"]
            asserted = bare or (computes and stretch.stands_alone)
            # 2 + 3 = 5 * 4 = 20 is a running total, as typed on a calculator.
            runs_on = right is not sides[-1] and self._value(right[:1]) == a
            converted = not stretch.ends_clause and a * b > 0 and max(a / b, b / a) in _CONVERSIONS
            unsigned = not bare and a == -b  # "The difference is 30 - 50 = 20."
            rounded = _HOLDS[relation] is operator.eq and (
                _may_be_rounded(a, right, bare) or _may_be_rounded(b, left, bare)
            )
            if asserted and not (runs_on or converted or unsigned or rounded):
                return _fault(left, relation, right, a, b)
            certain = False
        return certain

    def _is_reset(self, stretch: Stretch) -> bool:
        """x = 2 and x = -2 are two roots, or two cases."""
        side = stretch.sides[1]
        is_choice = stretch.name in self._chosen and _number(side) is not None
        return is_choice and self._value(side) != self._names.get(stretch.name or "")

    def _value(self, tokens: list[str]) -> Fraction | None:
        try:
            return evaluate(tokens, self._names)
        except NotComputableError:
            return None


def _number(side: list[str]) -> Decimal | None:
    """The side as written, if it is one number."""
    *sign, digits = side or [""]
    if sign not in ([], ["-"]) or not is_number(digits):
        return None
    return Decimal("".join(side).replace(",", ""))


def _may_be_rounded(exact: Fraction, side: list[str], bare: bool) -> bool:
    """10 / 3 = 3.33 is how people write, and so, among words, is 7 / 2 = 3 teams."""
    if (written := _number(side)) is None:
        return False
    last_place = Fraction(10) ** int(written.as_tuple().exponent)
    return 0 < abs(exact - Fraction(written)) < last_place and (last_place != 1 or not bare)


@lru_cache(maxsize=8)
def _letters(context: str) -> frozenset[str]:
    return frozenset(re.findall(r"\b[A-Zb-z]\b", context))


def _asked_value(context: str) -> Fraction | None:
    """The value of a context that is nothing but a sum to work out."""
    if len(context) > MAX_QUESTION_CHARACTERS:
        return None
    if re.fullmatch(r"[\d./-]+", context.strip()):  # A year, a date or a range.
        return None
    asking = _FILLER | word_set("? = what what's evaluate solve question")
    try:
        return evaluate([token for token in tokenize(context) if token.lower() not in asking], {})
    except NotComputableError:
        return None


def _fault(left: list[str], relation: str, right: list[str], a: Fraction, b: Fraction) -> str:
    worked = [
        f"{_written(side)} is {_shown(value)}"
        for side, value in ((left, a), (right, b))
        if _number(side) is None
    ]
    if len(worked) == 2:
        return ", but ".join(worked)
    if _HOLDS[relation] is operator.eq:
        stated = _written(left if _number(right) is None else right)
        return f"{worked[0]}, not {stated}" if worked else f"{_written(left)} is not {stated}"
    return "".join(f"{text}, so " for text in worked) + f"{_shown(a)} {relation} {_shown(b)} fails"


def _written(side: list[str]) -> str:
    text = " ".join(side).replace("( ", "(").replace(" )", ")")
    text = re.sub(r"(^|[-+*/^(] ?)- ", r"\1-", text)
    return (
        text.replace("√ ", "√").replace("QUESTION", "the question").replace("ANSWER", "the answer")
    )


def _shown(value: Fraction) -> str:
    """As a decimal where that is exact."""
    decimal = Decimal(value.numerator) / value.denominator
    return f"{decimal:f}" if Fraction(decimal) == value else str(value)
