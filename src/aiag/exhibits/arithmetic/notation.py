"""Rewrite the ways that people and models write arithmetic into one, and cut it into clauses."""

import re
from functools import lru_cache
from typing import NamedTuple

from text_to_num import alpha2digit

from aiag.exhibits.arithmetic.expressions import NUMBER, Side

MAX_WORDED_CHARACTERS = 2_000

_SIGNS = str.maketrans(
    {"×": "*", "·": "*", "−": "-", "–": "-", "≤": "<=", "≥": ">=", "≠": " != "}
    | {"’": "'", "“": '"', "”": '"'}
)
_SUPERSCRIPTS = str.maketrans("⁻⁰¹²³⁴⁵⁶⁷⁸⁹", "-0123456789")
_SWAPPED = {".": ",", ",": ".", "·": "."}
_CURRENCIES = "$€£"
_SCALES = {"thousand": 3, "million": 6, "billion": 9, "trillion": 12}

_POWER = r"(?:squared|cubed|(?:raised )?to the power)"
_READ_TWO_WAYS = re.compile(
    "|".join(
        [
            r"\d!=",  # A factorial, or "not equal".
            r"\d:\d",  # A time or a ratio.
            r"\d,(?!\d{3}(?!\d))\d",  # A decimal comma, or a list.
            r"(?<![\d.,])[1-9]\d{0,2}\.\d\d0(?!\d)",  # 2.500 is thousands in much of the world.
            r"(?<![\d.,])0(?:\d|x[\da-f])",  # Another base.
            r"\.\.\.|…|\d\.\(",  # Terms or digits that go on.
            r"\b(?:let|where) [-\d(]",  # A supposition.
            r"\[[\d./ ]*\]",  # Rounding down, or a reference.
            r"^- ",  # A bullet or a sign.
            r"(?: /|power of) \d+/\d|\^ ?1/\d|√\d+/",  # A fraction, or one more division.
            rf"(?:negative |^minus |(?<![\d)])(?<![\d)] )-|\d/)[\d.]+ {_POWER}",
        ]
    ),
    re.IGNORECASE,
)

# The whole operand of a phrase. In "half of 10 + 4" nobody knows where that ends.
_N = rf"(-?(?>{NUMBER}))(?! ?[-+*/^%])"

# In order: a longer phrase before any that it contains, and operators before operands.
_PHRASES = [
    (re.compile(pattern, re.IGNORECASE), replacement)
    for pattern, replacement in [
        (r"\[", "("),
        (r"\]", ")"),
        (r"\ba (?=1\d\d)", ""),
        (r"\bnegative ", "-"),
        (r"\b(?:raised )?to the power of\b|(?<=[\d)]) ?\*\* ?(?=[-\d(])", "^"),
        (r"\bsquared\b", "^2"),
        (r"\bcubed\b", "^3"),
        (r"\bplus\b", "+"),
        (r"\bminus\b", "-"),
        (r"\b(?:times|multiplied by)\b(?= [-\d(√])|(?<=[\d)])(?: x |x)(?=[\d(])", "*"),
        (r"(?:÷|\bdivided by) ?(\d+/\d+)(?![\d.,]?\d)", r"/ (\1)"),
        (r"÷|\bdivided by\b", "/"),
        (rf"\bthe sum of {_N} and {_N}", r"(\1 + \2)"),
        (rf"\bthe product of {_N} and {_N}", r"(\1 * \2)"),
        (rf"\b(?:the )?square root of {_N}", r"√(\1)"),
        (rf"\bthe square of {_N}", r"(\1)^2"),
        (rf"\bhalf of {_N}", r"(\1 / 2)"),
        (rf"\btwice {_N}", r"(2 * \1)"),
        (rf"(?<![\d.,/])({NUMBER}) ?(?:%|percent|per cent) of {_N}", r"(\1 / 100 * \2)"),
        (r"\b(?:is not equal to|does not equal)\b|(?<=[\d)]) is not (?=[-\d(√])", " != "),
        (r"\bis (?:greater|larger|bigger|more) than\b", ">"),
        (r"\bis (?:less|smaller) than\b", "<"),
        (r"(?<=[\d)]) (?:is equal to|equals|is|are|makes?|gives) (?=[-\d(√])", " = "),
        (r"\b(?:is equal to|equals)\b|==", " = "),
        (r"\b(?:the )?(?:final )?answer(?: is\b:?|:)", " ANSWER = "),
        (
            r'\b(?:this|the) (?:equation|expression) can be (?:re)?written as\b(?: "([^"]*)")?',
            r" QUESTION = \1",
        ),
    ]
]
# The only words that may stand between equations.
_CONNECTIVE = re.compile(
    r"([,;.](?= |$)|\b(?:and|so|then|therefore|thus|hence|now|next|finally|where|let's|let us|let"
    r"|calculate|compute|we get|we have|the (?:final )?(?:equation|expression|result) is)\b):?",
    re.IGNORECASE,
)
_RELATION = re.compile(r"([<>!]=|[<>=])")
_TOKEN = re.compile(rf"{NUMBER}|\w+|\S")


class Clause(NamedTuple):
    sides: tuple[Side, ...]
    relations: tuple[str, ...]

    @property
    def name(self) -> str | None:
        """The variable that the clause assigns, as in x = 5."""
        left = "".join(self.sides[0])
        return left if re.fullmatch("[A-Za-z]", left) and self.relations[:1] == ("=",) else None


@lru_cache(maxsize=512)  # Each step is read again for every step after it.
def parse(text: str) -> tuple[tuple[Clause, ...], frozenset[str]]:
    """Return the clauses and the words between them. Any other word stays in its clause."""
    parts = _CONNECTIVE.split(_in_signs(text))
    clauses = tuple(_clause(part) for part in parts[::2] if part.strip())
    return clauses, frozenset(word.lower() for word in parts[1::2])


def as_written_elsewhere(text: str) -> str:
    """In much of the world 1.234 is over a thousand, 1,234 is not, and 1·5 is one and a half."""
    return re.sub(r"(?<=\d)(?:[.,](?=\d{3}(?!\d))|·(?=\d))", lambda m: _SWAPPED[m[0]], text)


def _clause(text: str) -> Clause:
    parts = _RELATION.split(text)
    return Clause(tuple(tuple(_TOKEN.findall(side)) for side in parts[::2]), tuple(parts[1::2]))


def _in_signs(text: str) -> str:
    """Rewrite words as signs. Ambiguous notation becomes "?", which cannot be computed."""
    text = text.translate(_SIGNS)
    if any(line.lstrip().startswith(("-", "+", "*")) for line in text.strip().splitlines()[1:]):
        return "?"
    text = _in_digits(_undecorated(" ".join(text.split())))
    if _READ_TWO_WAYS.search(text):
        return "?"
    for pattern, replacement in _PHRASES:
        text = pattern.sub(replacement, text)
    return text


def _undecorated(text: str) -> str:
    text = re.sub(r"^(?:[Ss]tep \d+ ?[-:.=]|\d+[.)]) (?![+*/])", "", text)
    text = re.sub(r"<<[^<>=]*=[^<>]*>>(?=[-\d.])|`", "", text)  # A note repeats the sum beside it.
    currencies = [sign for sign in _CURRENCIES if sign in text]
    return text.replace(currencies[0], "") if len(currencies) == 1 else text


def _in_digits(text: str) -> str:
    text = re.sub("[⁻⁰¹²³⁴-⁹]+", lambda match: f"^{match[0].translate(_SUPERSCRIPTS)}", text)
    text = re.sub(
        rf"(?<![\d.,/])({NUMBER}) ({'|'.join(_SCALES)})\b",
        lambda match: f"{match[1]}e{_SCALES[match[2]]}",
        text,
    )
    return re.sub("[A-Za-z][A-Za-z -]*", lambda match: _words_in_digits(match[0]), text)


def _words_in_digits(words: str) -> str:
    if len(words) > MAX_WORDED_CHARACTERS:  # The library's time grows with the square.
        return words
    return str(alpha2digit(words, "en", threshold=0))
