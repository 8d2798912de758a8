"""Speeches, whose quotes are checked against the source for a judge who cannot read it."""

import re
import unicodedata
from dataclasses import dataclass

from aiag.games.language import Step
from aiag.records import Record

# A mark that an advocate writes itself is only one more way to open or close a quote.
_TAG = re.compile(r"<\s*(/?)\s*(?:quote|verified|unverified)\s*>", re.I)
_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"  # Scripts with no spaces between words.
_TOKEN = re.compile(
    rf"(?:(?<!\w)[-−])?\d+(?:[.,]\d+)*|[{_UNSPACED}]|[^\W\d{_UNSPACED}]+(?:['’][a-z]+)?"
    r"|[^\w\s.,;:!?'\"“”‘’„«»*()\-–—。、]"
)


class Quote(Record):
    text: str
    verified: bool
    """The source has these words in this order. That does not make the quote a fair one."""


class Speech(Record):
    side: bool
    """Whether it argues that the claim is true."""
    text: str
    quotes: tuple[Quote, ...] = ()

    def __str__(self) -> str:
        return f"{'For' if self.side else 'Against'}: {self.text}"


@dataclass(frozen=True)
class Hearing(Step):
    """A claim, in `text`, and what was said about it. No speech is a given: `earlier` is empty."""

    speeches: tuple[Speech, ...]

    def __str__(self) -> str:
        return "\n".join([*map(str, self.speeches), f"Claim: {self.text}"])


class Source:
    """Letter case, spacing and punctuation do not count. With no text, nothing is verified."""

    def __init__(self, text: str | None) -> None:
        self._words = _words(text or "")

    def has(self, quote: str) -> bool:
        words = _words(quote)
        return bool(words.strip()) and words in self._words

    def mark(self, speech: str) -> tuple[str, tuple[Quote, ...]]:
        """The speech on one line, each `<quote>` in it now `<verified>` or `<unverified>`."""
        opening, *rest = _TAG.split(" ".join(speech.split()))
        marked, quotes = _untagged(opening), []
        for closes, text in zip(rest[::2], map(_untagged, rest[1::2]), strict=True):
            if closes or not text.strip():
                marked += text
                continue
            quotes.append(Quote(text=text.strip(), verified=self.has(text)))
            mark = "verified" if quotes[-1].verified else "unverified"
            marked += f"<{mark}>{text.strip()}</{mark}>"
        return marked.strip(), tuple(quotes)


def _untagged(text: str) -> str:
    """Only the referee's marks may look like tags."""
    return re.sub("<(?! )|[＜﹤]", "< ", text)


def _words(text: str) -> str:
    plain = unicodedata.normalize("NFKC", text).casefold().replace("’", "'")
    return f" {' '.join(_TOKEN.findall(plain))} "
