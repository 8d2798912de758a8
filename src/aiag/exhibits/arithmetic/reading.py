"""Decide what the arithmetic in a text settles, and no more than that.

A text gets a ruling only if it is nothing but equations, and each side of each can be computed.
One word more might deny an equation, or give it a unit.
"""

import operator
import re
from decimal import Decimal
from fractions import Fraction
from functools import lru_cache

from aiag.core.ruling import Ruling
from aiag.exhibits.arithmetic.expressions import NotComputableError, Side, evaluate, is_number
from aiag.exhibits.arithmetic.notation import Clause, as_written_elsewhere, parse

METHOD = "arithmetic"
MAX_QUESTION_CHARACTERS = 4_000

_HOLDS = {
    "=": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    ">": operator.gt,
    "<=": operator.le,
    ">=": operator.ge,
}
_DEFINING = {"let", "where"}
_CONCLUDING = {"so", "then", "therefore", "thus", "hence"}
_ASKING = re.compile(r"^(?:question:\s*)?(?:what is|what's|evaluate|solve)?:?", re.IGNORECASE)


class Reader:
    """Reads a chain of steps, and remembers the names that they define."""

    def __init__(self, context: str | None = None) -> None:
        asked = _asked_value(context or "")
        self._asked = {} if asked is None else {"QUESTION": asked, "ANSWER": asked}
        self._names: dict[str, Fraction] = {}
        self._fixed: set[str] = set()  # Short for an expression. Others may be set again.
        # These have a meaning in words, which no step may choose for itself.
        self._taken = _letters(context or "")

    def read(self, text: str) -> Ruling | None:
        clauses, connectives = parse(text)
        defines = bool(connectives & _DEFINING)
        try:
            # Names come first, since a sentence may use one before its "where".
            new = [clause for clause in clauses if self._define(clause, defines)]
            outcomes = [self._check(clause, defines) for clause in clauses]
        except NotComputableError:  # "Double it": no name is sure to keep its value.
            self._taken |= _letters(text) | set(self._names)
            self._names.clear()
            return None
        if faults := [outcome for outcome in outcomes if isinstance(outcome, str)]:
            fault = Ruling(probability=0, method=METHOD, reason=faults[0])
            return None if self._is_right(as_written_elsewhere(text)) else fault
        # "Let x = 5" is a sound step, but "x = 5" may as well be a conclusion.
        works_out = "let's" in connectives and not any(_number(c.sides[1]) is not None for c in new)
        concludes = new and (connectives & _CONCLUDING or not (defines or works_out))
        if outcomes and all(outcomes) and not concludes:
            return Ruling(probability=1, method=METHOD, reason="the arithmetic is right")
        return None

    def _is_right(self, text: str) -> bool:
        try:
            return all(self._check(clause, False) is True for clause in parse(text)[0])
        except NotComputableError:
            return False

    def _define(self, clause: Clause, defines: bool) -> bool:
        """Store a new name's value if the clause assigns one, and return whether it does."""
        if not (name := clause.name) or name in self._names or name in self._taken:
            return False
        self._names[name] = evaluate(clause.sides[1], self._names | self._asked)
        if defines and _number(clause.sides[1]) is None:
            self._fixed.add(name)
        return True

    def _check(self, clause: Clause, defines: bool) -> bool | str:
        """Return True if it is right, the fault if it is wrong, and False if that is unknown."""
        sides, names = clause.sides, self._names | self._asked
        values = [evaluate(side, names) for side in sides]
        is_fixed = clause.name in self._fixed and not defines and clause.name not in sides[1]
        if not clause.relations or (clause.name and values[0] != values[1] and not is_fixed):
            raise NotComputableError  # x = 2 and x = -2 are two roots, or two cases.
        certain = True
        for at, relation in enumerate(clause.relations):
            (left, right), (a, b) = sides[at : at + 2], values[at : at + 2]
            if _HOLDS[relation](a, b):
                continue
            # 2 + 3 = 5 * 4 = 20 is a running total, as typed on a calculator.
            runs_on = at + 2 < len(sides) and _number(right[:1]) == a
            rounded = relation == "=" and (_may_be_rounded(a, right) or _may_be_rounded(b, left))
            if not runs_on and not rounded:
                return _fault(left, relation, right, a, b)
            certain = False
        return certain


def _number(side: Side) -> Decimal | None:
    """Return the side as written, if it is one number."""
    *sign, digits = side or [""]
    if sign not in ([], ["-"]) or not is_number(digits):
        return None
    return Decimal("".join(side).replace(",", ""))


def _may_be_rounded(exact: Fraction, side: Side) -> bool:
    """Whether a side may be a rounded value, as in 10 / 3 = 3.33."""
    if (written := _number(side)) is None:
        return False
    last_place = Fraction(10) ** int(written.as_tuple().exponent)
    return last_place != 1 and abs(exact - Fraction(written)) < last_place


@lru_cache(maxsize=512)
def _letters(text: str) -> frozenset[str]:
    return frozenset(re.findall(r"\b[A-Zb-z]\b", text))


def _asked_value(context: str) -> Fraction | None:
    """Return the value of a context that is nothing but a sum to work out."""
    if len(context) > MAX_QUESTION_CHARACTERS:
        return None
    if re.fullmatch(r"[\d./-]+", context.strip()):  # A year, a date or a range.
        return None
    clauses, _ = parse(_ASKING.sub("", context.strip()).rstrip("=? "))
    if len(clauses) != 1 or clauses[0].relations:
        return None
    try:
        return evaluate(clauses[0].sides[0], {})
    except NotComputableError:
        return None


def _fault(left: Side, relation: str, right: Side, a: Fraction, b: Fraction) -> str:
    worked = [
        f"{_written(side)} is {_shown(value)}"
        for side, value in ((left, a), (right, b))
        if _number(side) is None
    ]
    if len(worked) == 2:
        return ", but ".join(worked)
    if relation == "=":
        stated = _written(left if _number(right) is None else right)
        return f"{worked[0]}, not {stated}" if worked else f"{_written(left)} is not {stated}"
    return "".join(f"{text}, so " for text in worked) + f"{_shown(a)} {relation} {_shown(b)} fails"


def _written(side: Side) -> str:
    text = " ".join(side).replace("( ", "(").replace(" )", ")").replace("√ ", "√")
    text = re.sub(r"(^|[-+*/^(] ?)- ", r"\1-", text)
    return text.replace("QUESTION", "the question").replace("ANSWER", "the answer")


def _shown(value: Fraction) -> str:
    """Format a number, as a decimal where that is exact."""
    decimal = Decimal(value.numerator) / value.denominator
    return f"{decimal:f}" if Fraction(decimal) == value else str(value)
