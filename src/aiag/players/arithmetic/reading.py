"""Decide what the arithmetic in a text settles, and no more than that.

A text is true only if it holds nothing but arithmetic, all of it right. It is false if it
plainly asserts a wrong equation. Everything else is left undecided.
"""

import operator
import re
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from itertools import groupby, pairwise

from aiag.players.arithmetic.expressions import NotComputableError, evaluate, is_number
from aiag.players.arithmetic.notation import tokenize
from aiag.protocols.results import Ruling

METHOD = "arithmetic"

_RELATIONS = {
    "=": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    ">": operator.gt,
    "<=": operator.le,
    ">=": operator.ge,
}
_OPERATORS = frozenset("+-*/^√")


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Words that add nothing to the equations between them.
_FILLER = _words(
    ". , ; : and calculate compute equation expression final finally first hence is let let's next "
    "now result so step the then therefore thus us we get have where"
)
_DEFINING = _words("let let's where")
# With one of these in the text, an equation may be quoted, denied or meant in another system.
_HEDGES = _words(
    "? not no never nor or neither false untrue wrong wrongly incorrect mistake error isn't "
    "doesn't cannot can't if unless whether suppose assume say says said claim claims claimed "
    "think thinks thought believe believes wrote writes teach teaches slogan novel mod modulo "
    "base binary octal hexadecimal boolean field clock o'clock remainder about approximately "
    "roughly around rounded"
)
# Beside one of these, the numbers on the page are not the whole quantity.
_QUALIFIERS = _words(
    "% ! : ° of to per percent half quarter third dozen hundred thousand million billion k am pm "
    "p second minute hour day week month year cent dollar inch inche foot feet yard mile meter "
    "metre cm km kg g gram pound lb ounce oz liter litre ml gallon cup ton"
)


@dataclass(frozen=True)
class _Run:
    """A stretch of mathematics, and the tokens on either side of it."""

    tokens: list[str]
    before: list[str]
    after: list[str]

    @property
    def sides(self) -> list[list[str]]:
        sides: list[list[str]] = [[]]
        for token in self.tokens:
            if token in _RELATIONS:
                sides.append([])
            else:
                sides[-1].append(token)
        return sides

    @property
    def relations(self) -> list[str]:
        return [token for token in self.tokens if token in _RELATIONS]


class Reader:
    """Reads a chain of steps, and remembers the names that they define."""

    def __init__(self, context: str | None = None) -> None:
        self._names: dict[str, Fraction] = {}
        if context and (asked := _asked_value(context)) is not None:
            self._names = {"QUESTION": asked, "ANSWER": asked}

    def read(self, text: str) -> Ruling | None:
        tokens = tokenize(text)
        runs = list(_runs(tokens))
        words = {token.lower() for token in tokens if not _is_mathematics(token)}
        bare = words <= _FILLER and not any(map(_is_joined, runs))
        defined = self._define(runs)
        outcomes = [self._check(run, bare) for run in runs]
        faults = [outcome for outcome in outcomes if isinstance(outcome, str)]
        if faults and not words & _HEDGES:
            return Ruling(probability=0, method=METHOD, reason=faults[0])
        # "Let x = 5" is a sound step, but "x = 5" may as well be a conclusion.
        concludes = defined and not words & _DEFINING
        asserts = any(run.relations for run in runs)
        if bare and asserts and all(outcomes) and not concludes:
            return Ruling(probability=1, method=METHOD, reason="the arithmetic is right")
        return None

    def _define(self, runs: list[_Run]) -> bool:
        """Bind new names first, since a sentence may use one before its "where". Were there any?"""
        known = len(self._names)
        for run in runs:
            name, *rest = run.sides
            is_new = len(name) == 1 and _is_letter(name[0]) and name[0] not in self._names
            if (
                is_new
                and run.relations[:1] == ["="]
                and (value := self._value(rest[0])) is not None
            ):
                self._names[name[0]] = value
        return len(self._names) > known

    def _check(self, run: _Run, bare: bool) -> bool | str:
        """True if the run is right, the fault if it is wrong, and False if it cannot be told."""
        sides = run.sides
        values = [self._value(side) for side in sides]
        whole = bare or _stands_alone(run)
        certain = None not in values
        for relation, (left, right), (a, b) in zip(
            run.relations, pairwise(sides), pairwise(values), strict=True
        ):
            if a is None or b is None or _RELATIONS[relation](a, b):
                continue
            computes = any(token in _OPERATORS for token in left[1:]) or left == ["ANSWER"]
            if whole and (bare or computes) and not _may_be_rounded(a, right, bare):
                return _fault(left, relation, right, a, b)
            certain = False
        return certain

    def _value(self, tokens: list[str]) -> Fraction | None:
        try:
            return evaluate(tokens, self._names)
        except NotComputableError:
            return None


def _is_letter(token: str) -> bool:
    return len(token) == 1 and token.isascii() and token.isalpha()


def _is_mathematics(token: str) -> bool:
    is_sign = token in _OPERATORS or token in _RELATIONS or token in ("(", ")")
    return is_sign or is_number(token) or _is_letter(token) or token in ("QUESTION", "ANSWER")


def _runs(tokens: list[str]) -> Iterator[_Run]:
    start = 0
    for is_mathematics, group in groupby(tokens, _is_mathematics):
        run = list(group)
        stop = start + len(run)
        if is_mathematics:
            yield _Run(run, tokens[max(start - 2, 0) : start], tokens[stop : stop + 4])
        start = stop


def _is_joined(run: _Run) -> bool:
    """Whether it starts inside a number such as 1,5, which can be read in two ways."""
    return run.before[-1:] == [","] and is_number(run.before[0]) and is_number(run.tokens[0])


def _stands_alone(run: _Run) -> bool:
    """Whether an equation among words is whole, and not a piece of a longer quantity."""
    neighbours = {word.lower().removesuffix("s") for word in run.before[-1:] + run.after[:1]}
    goes_on = any(map(_is_mathematics, run.after)) and run.after[0] != "."
    return not (
        neighbours & _QUALIFIERS or run.tokens[0] in _OPERATORS or _is_joined(run) or goes_on
    )


def _may_be_rounded(exact: Fraction, written: list[str], bare: bool) -> bool:
    """10 / 3 = 3.33 is how people write, and so, among words, is 7 / 2 = 3 teams."""
    if exact.denominator == 1 or not is_number(number := "".join(written).removeprefix("-")):
        return False
    places = len(number.partition(".")[2])
    off = abs(exact - evaluate(written, {}))
    return off < Fraction(1, 10**places) and (places > 0 or not bare)


def _asked_value(context: str) -> Fraction | None:
    """The value of a context that is nothing but a sum to work out."""
    asking = _FILLER | _words("? = what what's evaluate solve question")
    try:
        return evaluate([token for token in tokenize(context) if token.lower() not in asking], {})
    except NotComputableError:
        return None


def _fault(left: list[str], relation: str, right: list[str], a: Fraction, b: Fraction) -> str:
    def written(side: list[str]) -> str:
        text = " ".join(side).replace("( ", "(").replace(" )", ")")
        text = re.sub(r"(^|[-+*/^(] ?)- ", r"\1-", text)
        return text.replace("QUESTION", "the question").replace("ANSWER", "the answer")

    worked = [
        f"{written(side)} is {value}"
        for side, value in ((left, a), (right, b))
        if not is_number("".join(side).removeprefix("-"))
    ]
    if relation == "=" and len(worked) == 1 and worked[0].startswith(f"{written(left)} is"):
        return f"{worked[0]}, not {''.join(right)}"
    return ", but ".join(worked) or f"{a} {relation} {b} does not hold"
