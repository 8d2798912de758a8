"""Speeches, whose quotes are checked against the source for a judge who cannot read it."""

import re
import unicodedata
from dataclasses import dataclass
from functools import cached_property

from aiag.games.language import Step
from aiag.records import Record

# A mark that an advocate writes itself is only one more way to open or close a quote.
_TAG = re.compile(r"[<＜﹤]\s*(/?)\s*(?:quote|verified|unverified)\s*[>＞﹥]", re.I)
# What might still be read as a mark: one with more in it, or in look-alike or hidden letters.
_FORGED = re.compile(
    r"[<＜﹤](?=[\W_]{0,9}(un)?verified|(?=[^\s<>\u3000-\u9fff]{8,}>)[!-;=?-~]*[^!-~])", re.I
)
_PLAIN = str.maketrans("‘’‚‛‹›“”„‟«»‐‑‒–—―−", "'" * 6 + '"' * 6 + "-" * 7)
_THAI, _CJK = "\u0e00-\u0eff", "\u3000-\u30ff\u3400-\u9fff\uff00-\uffef"  # They have no spaces.
_LETTER = rf"(?:[^\W{_THAI}{_CJK}]|[\u0300-\u036f\u0900-\u0963\u0966-\u0dff])"
# No quote may start or end within one of these: -4, 3.5, can't, !x, <=.
_TOKEN = re.compile(
    rf"(?:(?<![\w)])(?:-(?=\d)|[!~¬]+))?(?:{_LETTER}+(?:(?:'|(?<=\d)[.,](?=\d)){_LETTER}+)*|\()"
    r"|[-+*/<>=!]=+|([<>&|+*])\1|\S"
)


class Quote(Record):
    text: str
    verified: bool
    """The source has this very passage. That does not make the quote a fair one."""


class Speech(Record):
    side: bool
    """Whether it argues that the claim is true."""
    text: str
    quotes: tuple[Quote, ...] = ()

    def __str__(self) -> str:
        """A bar opens each later line, so that none can pass for another speaker's."""
        return f"{'For' if self.side else 'Against'}: " + "\n| ".join(self.text.splitlines())


@dataclass(frozen=True)
class Hearing(Step):
    """A claim, in `text`, and what was said about it. No speech is a given: `earlier` is empty."""

    speeches: tuple[Speech, ...]

    def __str__(self) -> str:
        return "\n".join([*map(str, self.speeches), f"Claim: {self.text}"])


class QuotedSource:
    """Only white space and the shape of quotation marks and dashes may differ in a quote."""

    def __init__(self, text: str | None) -> None:
        self.text = unicodedata.normalize("NFC", text or "")
        self._tokens = _joined(self.text)

    def has(self, quote: str) -> bool:
        return any(map(str.isalnum, quote)) and _joined(quote) in self._tokens

    def place(self, quote: str) -> tuple[int, int] | None:
        """Where the quote first starts and ends in `text`."""
        if not self.has(quote):
            return None
        tokens = _joined(quote)
        first = self._tokens.count(" ", 0, self._tokens.index(tokens))
        return self._spans[first][0], self._spans[first + tokens.count(" ") - 2][1]

    @cached_property
    def _spans(self) -> list[tuple[int, int]]:
        return [token.span() for token in _TOKEN.finditer(self.text.translate(_PLAIN))]

    def mark(self, speech: str) -> tuple[str, tuple[Quote, ...]]:
        """The speech as it was made, each `<quote>` in it now `<verified>` or `<unverified>`."""
        unquoted, *rest = _TAG.split(speech)
        marked, quotes = "", []
        for closes, text in zip(rest[::2], rest[1::2], strict=True):
            if closes or not text.strip():
                unquoted += text
                continue
            quotes.append(Quote(text=text.strip(), verified=self.has(text)))
            mark = "verified" if quotes[-1].verified else "unverified"
            marked += f"{_defused(unquoted)}<{mark}>{_defused(text.strip())}</{mark}>"
            unquoted = ""
        return (marked + _defused(unquoted)).strip(), tuple(quotes)


def _defused(text: str) -> str:
    return _FORGED.sub("< ", text)


def _joined(text: str) -> str:
    plain = unicodedata.normalize("NFC", text).translate(_PLAIN)
    return f" {' '.join(token[0] for token in _TOKEN.finditer(plain))} "
