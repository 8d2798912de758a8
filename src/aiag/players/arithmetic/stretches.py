"""Find the mathematics among words, and tell whether the words leave it as it stands."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

from aiag.players.arithmetic.expressions import is_number

RELATIONS = frozenset(["=", "IS", "!=", "<", ">", "<=", ">="])
OPERATORS = frozenset("+-*/^√")


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


_BREAKS = word_set(". , ; :")
_OPENERS = _BREAKS | word_set("so then therefore thus hence because since but")
# After one of these, an equation is reported, or its left side began earlier.
_LEADS_IN = word_set(
    "that of to in than from by over less away and add subtract double triple twice point "
    "log ln sin cos tan sqrt root pi π"
)
# Before one of these, an equation is itself the subject of the sentence.
_COMMENTS = word_set("is was has would can could appear hold seem fail")
# Beside one of these, the numbers on the page are not the whole quantity.
_QUALIFIERS = word_set(
    "% ! ° of to per percent half quarter third dozen hundred thousand million billion k am pm "
    "p second minute hour day week month year cent dollar inch inche foot feet yard mile meter "
    "metre cm km kg g gram pound lb ounce oz liter litre ml gallon cup ton degree time more fewer"
)


@dataclass(frozen=True)
class Stretch:
    """Unbroken mathematics, and the tokens on either side of it."""

    tokens: list[str]
    before: list[str]
    after: list[str]

    @property
    def sides(self) -> list[list[str]]:
        sides: list[list[str]] = [[]]
        for token in self.tokens:
            if token in RELATIONS:
                sides.append([])
            else:
                sides[-1].append(token)
        return sides

    @property
    def relations(self) -> list[str]:
        return [token for token in self.tokens if token in RELATIONS]

    @property
    def name(self) -> str | None:
        """The letter that it gives a value to, as in x = 5."""
        return self.tokens[0] if is_letter(self.tokens[0]) and self.tokens[1:2] == ["="] else None

    @property
    def ends_clause(self) -> bool:
        return not self.after or self.after[0] in _BREAKS

    @property
    def stands_alone(self) -> bool:
        """Whether an equation among words is whole and asserted, not a piece of something else."""
        previous = self.before[-1].lower() if self.before else "."
        following = self.after[0].lower() if self.after else "."
        if "IS" in self.tokens and not (previous in _OPENERS and self.ends_clause):
            return False  # "The exponent in 2^3 is 3", "9 * 9 is two digits"
        began_earlier = previous in _LEADS_IN or (
            previous != "." and any(map(is_mathematics, self.before))
        )
        goes_on = following != "." and any(map(is_mathematics, self.after))
        return not (
            began_earlier
            or goes_on
            or self.tokens[0] in OPERATORS
            or {following, following.removesuffix("s")} & _COMMENTS
            or {previous.removesuffix("s"), following.removesuffix("s")} & _QUALIFIERS
        )


def is_letter(token: str) -> bool:
    return len(token) == 1 and token.isascii() and token.isalpha()


def is_mathematics(token: str) -> bool:
    is_sign = token in OPERATORS or token in RELATIONS or token in ("(", ")")
    return is_sign or is_number(token) or is_letter(token) or token in ("QUESTION", "ANSWER")


def stretches(tokens: list[str]) -> Iterator[Stretch]:
    start = 0
    for mathematical, group in groupby(tokens, is_mathematics):
        stop = start + len(list(group))
        if mathematical:
            before, after = tokens[max(start - 2, 0) : start], tokens[stop : stop + 4]
            yield Stretch(tokens[start:stop], before, after)
        start = stop
