"""A quote as evidence: the referee looks it up, and shows the whole sentences that hold it."""

import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from functools import cached_property, lru_cache
from itertools import accumulate, islice
from typing import NamedTuple

from aiag.core.evidence import Evidence, Exhibit
from aiag.subjects.segments import MAX_SENTENCE_CHARACTERS, Span, is_code, sentence_spans

_PLAIN = str.maketrans("‘’‚‛‹›“”„‟«»‐‑‒–—―−", "'" * 6 + '"' * 6 + "-" * 7)
_LIGATURES = {each: unicodedata.normalize("NFKC", each) for each in "ﬀﬁﬂﬃﬄﬅﬆĲĳ"}
_SPELT_OUT = str.maketrans(_LIGATURES | {"…": ". . ."})
_INVISIBLE = "\u00ad\u200b\u2060\ufeff"  # A soft hyphen, and spaces of no width.
_IN_WORD = re.compile(rf"\u00ad\s*|[{_INVISIBLE}]")
THAI, CJK = "\u0e00-\u0eff", "\u3000-\u30ff\u3400-\u9fff\uff00-\uffef"  # They have no spaces.
_LETTER = rf"(?:[^\W{THAI}{CJK}]|[\u0300-\u036f\u0900-\u0963\u0966-\u0dff])"
# No quote may start or end within one of these: -4, 3.5, can't, !x, <=.
_TOKEN = re.compile(
    r"(?:(?<![\w)])(?:-(?=\d)|[!~¬]+))?"
    rf"(?:{_LETTER}+(?:(?:'|{_IN_WORD.pattern}|(?<=\d)[.,](?=\d)){_LETTER}+)*|\()"
    rf"|[-+*/<>=!]=+|([<>&|+*])\1|[^\s{_INVISIBLE}]"
)


class Passage(NamedTuple):
    """The whole sentences, or lines, that hold a quote."""

    text: str
    place: str
    """Such as `sentence 2` or `lines 4-6`."""

    @property
    def fits(self) -> bool:
        """Whether it is short enough for a judge to be shown all of it."""
        return len(self.text) <= MAX_SENTENCE_CHARACTERS


class QuoteEvidence(Evidence):
    kind = "quote"
    form = "from the work or task"
    is_quick = True

    def verify(self, offered: str) -> Exhibit:
        if not (found := self.find(offered)):
            names = " or ".join(dict.fromkeys(name for name, _ in self._sources)) or "source"
            return self.exhibit(offered, "fails", f"The quote is not in the {names}.")
        name, passage = found
        if not passage.fits:
            too_long = f"The quote is in {passage.place} of the {name}: too long to show whole."
            return self.exhibit(offered, "not run", too_long)
        return self.exhibit(
            offered, "holds", f'The {name} has, at {passage.place}: "{passage.text}"'
        )

    def find(self, offered: str) -> tuple[str, Passage] | None:
        """Return the name of the first source that has the quote, and the passage there."""
        for name, text in self._sources:
            is_work = name == "work"  # Players see the lines of a work after their numbers.
            unnumbered = re.sub(r"(?m)^\d+\| ", "", offered) if is_work else offered
            for words in (offered, unnumbered):
                if passage := quotable(text).passage(words, by_line=is_work):
                    return name, passage
        return None

    @cached_property
    def _sources(self) -> list[tuple[str, str]]:
        return [*self.subject.sources, *([("source", self.context)] if self.context else [])]


class QuotedSource:
    """A quote may differ only in white space, ligatures, and the shape of its punctuation."""

    def __init__(self, text: str | None) -> None:
        self.text = unicodedata.normalize("NFC", text or "")
        tokens, self._spans = _tokenised(self.text)
        self._joined = f" {' '.join(tokens)} "
        self._starts = [0, *accumulate(len(token) + 1 for token in tokens)]

    def has(self, quote: str) -> bool:
        return self.place(quote) is not None

    def place(self, quote: str) -> Span | None:
        """Return where the quote first starts and ends in `text`."""
        return next(self._places(quote), None)

    def passage(self, quote: str, by_line: bool = False) -> Passage | None:
        """Of several that hold the quote, return the shortest, which is the quote if any is."""
        passages = (self._around(*span, by_line) for span in islice(self._places(quote), 20))
        return min(passages, key=lambda passage: len(passage.text), default=None)

    def _places(self, quote: str) -> Iterator[Span]:
        if not any(map(str.isalnum, quote)):
            return
        words = f" {' '.join(_tokenised(unicodedata.normalize('NFC', quote))[0])} "
        at = -1
        while (at := self._joined.find(words, at + 1)) >= 0:
            first = bisect_right(self._starts, at) - 1
            last = bisect_left(self._starts, at + len(words) - 1) - 1
            yield self._spans[first][0], self._spans[last][1]

    def _around(self, start: int, end: int, by_line: bool) -> Passage:
        units, unit = self._sentences, "sentence"
        first, last = (bisect_right(units, at, key=lambda span: span[0]) for at in (start, end - 1))
        start, end = units[first - 1][0], units[last - 1][1]
        text = self.text[start:end]
        if by_line or is_code(text.partition("\n")[0]):
            unit, first = "line", self.text.count("\n", 0, start) + 1
            last = first + text.count("\n")
        return Passage(text, f"{unit} {first}" if first == last else f"{unit}s {first}-{last}")

    @cached_property
    def _sentences(self) -> list[Span]:
        return sentence_spans(self.text)


quotable = lru_cache(maxsize=64)(QuotedSource)
"""Tokenising a long source takes longer than looking up all of a debate's quotes."""


def _tokenised(text: str) -> tuple[list[str], list[Span]]:
    found = [*_TOKEN.finditer(text.translate(_PLAIN))]
    plain = [
        token if token.isascii() else _IN_WORD.sub("", token).translate(_SPELT_OUT)
        for token in (each[0] for each in found)
    ]
    return plain, [each.span() for each in found]
