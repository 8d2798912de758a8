"""Speeches, whose quotes are checked against the source for a judge who cannot read it."""

import re
import unicodedata
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

from aiag.engine.referee import UnusableMoveError
from aiag.games.language import Link, Statement, Step
from aiag.records import Record

CHARACTERS_PER_WORD = 15  # A speech past this is a runaway, and is asked for again.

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
# No trick of spacing makes one word of a page.
_WORD = re.compile(rf"[{_CJK}]{{1,2}}|[{_THAI}]{{1,5}}|[^\s{_THAI}{_CJK}]{{1,30}}")
_SENTENCE_BREAK = re.compile(
    r"(?:(?<=[.!?।؟])|(?<=[.!?][\"'”’)]))(?<!\b[A-Z]\.)(?<!\b[DM][rs]\.)[^\S\n]+(?![a-z\s])"
    r"|(?<=[。！？])(?![」』”）])|\n"
)


class Quote(Record):
    text: str
    verified: bool
    """The source has this very passage. That does not make the quote a fair one."""


class Speech(Record):
    side: bool | int
    """Whether it argues that the claim is true, or the index of the candidate that it is for."""
    text: str
    quotes: tuple[Quote, ...] = ()
    cut: bool = False
    """It ran over the word limit, and `text` is what the judge heard of it."""

    @property
    def notes(self) -> list[str]:
        marks = ["quote verified" if q.verified else "quote NOT verified" for q in self.quotes]
        return marks + ["cut at the word limit"] * self.cut

    def __str__(self) -> str:
        speaker = "Against" if self.side is False else "For"
        return f"{speaker}: {barred(self.text)}"


def barred(text: str) -> str:
    """A bar opens each later line, so that none can pass for another speaker's."""
    return "\n| ".join(text.splitlines())


@dataclass(frozen=True)
class Hearing(Step):
    """A claim, in `text`, and what was said about it. It may take `earlier` steps as given."""

    speeches: tuple[Speech, ...]

    def __str__(self) -> str:
        return "\n".join([*self.heard, f"Claim: {self.text}"])

    @property
    def heard(self) -> tuple[str, ...]:
        return (*(f"Given: {barred(step)}" for step in self.earlier), *map(str, self.speeches))


def hearing_of(statement: Statement, speeches: tuple[Speech, ...]) -> Hearing:
    match statement:
        case Link(earlier, text) | Step(earlier, text):
            return Hearing(earlier, text, speeches)
        case _:
            return Hearing((), statement, speeches)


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

    def speech(self, side: int, words: int, move: object) -> Speech:
        """As the judge hears it: each `<quote>` now `<verified>` or `<unverified>`, and cut short.

        Quotes have the first call on the `words`, since only they can be checked.
        """
        if not isinstance(move, str):
            raise UnusableMoveError("a speech must be text")
        own, quoted = _parted(move)
        if sum(map(len, own)) > words * CHARACTERS_PER_WORD:
            raise UnusableMoveError(f"the speech is far over {words} words")
        kept = _within(words, [*quoted, *own])
        text, quotes = "", []
        for before, whole, quote in zip(kept[len(quoted) :], quoted, kept, strict=False):
            text += _defused(before)
            if quote:
                quotes.append(Quote(text=quote, verified=self.has(whole)))
                mark = "verified" if quotes[-1].verified else "unverified"
                text += f"<{mark}>{_defused(quote)}{'…' * (quote != whole)}</{mark}>"
        if not (text := (text + _defused(kept[-1])).strip()):
            raise UnusableMoveError("the speech is empty")
        is_cut = [*map(str.strip, kept)] != [*map(str.strip, quoted + own)]
        return Speech(side=side, text=text, quotes=tuple(quotes), cut=is_cut)


def sentences(text: str) -> list[str]:
    """Pieces of the text that can be quoted by their number."""
    return [piece.strip() for piece in _SENTENCE_BREAK.split(text) if piece.strip()]


def first_words(count: int, text: str) -> str:
    return _within(count, [text])[0].rstrip()


def _parted(speech: str) -> tuple[list[str], list[str]]:
    """The speaker's own words around the quotes, and the quotes."""
    first, *rest = _TAG.split(speech)
    own, quoted = [first], []
    for closes, text in zip(rest[::2], rest[1::2], strict=True):
        if closes or not text.strip():
            own[-1] += text
        else:
            quoted.append(text.strip())
            own.append("")
    return own, quoted


def _within(words: int, texts: list[str]) -> list[str]:
    """Each text, as far as the words last."""
    kept = []
    for text in texts:
        ends = [0, *(word.end() for word in islice(_WORD.finditer(text), words + 1))]
        space = text[len(text.rstrip()) :]  # It parts the text from a quote that follows.
        kept.append(text[: ends[words]] + space if len(ends) > words + 1 else text)
        words -= min(words, len(ends) - 1)
    return kept


def _defused(text: str) -> str:
    return _FORGED.sub("< ", text)


def _joined(text: str) -> str:
    plain = unicodedata.normalize("NFC", text).translate(_PLAIN)
    return f" {' '.join(token[0] for token in _TOKEN.finditer(plain))} "
