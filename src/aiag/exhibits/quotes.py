"""A quote as evidence: the referee looks it up in the source."""

import re
import unicodedata
from functools import cached_property, lru_cache

from aiag.core.evidence import Evidence, Exhibit

_PLAIN = str.maketrans("‘’‚‛‹›“”„‟«»‐‑‒–—―−", "'" * 6 + '"' * 6 + "-" * 7)
THAI, CJK = "\u0e00-\u0eff", "\u3000-\u30ff\u3400-\u9fff\uff00-\uffef"  # They have no spaces.
_LETTER = rf"(?:[^\W{THAI}{CJK}]|[\u0300-\u036f\u0900-\u0963\u0966-\u0dff])"
# No quote may start or end within one of these: -4, 3.5, can't, !x, <=.
_TOKEN = re.compile(
    rf"(?:(?<![\w)])(?:-(?=\d)|[!~¬]+))?(?:{_LETTER}+(?:(?:'|(?<=\d)[.,](?=\d)){_LETTER}+)*|\()"
    r"|[-+*/<>=!]=+|([<>&|+*])\1|\S"
)


class QuoteEvidence(Evidence):
    kind = "quote"
    form = "from the work or task"
    is_quick = True

    def verify(self, offered: str) -> Exhibit:
        for name, text in self._sources:
            # Players see the lines of a work after their numbers.
            unnumbered = re.sub(r"(?m)^\d+\| ", "", offered) if name == "work" else offered
            for words in (offered, unnumbered):
                if quotable(text).has(words):
                    return self.exhibit(offered, "holds", f'The {name} has the words "{words}"')
        names = " or ".join(dict.fromkeys(name for name, _ in self._sources)) or "source"
        return self.exhibit(offered, "fails", f"The quote is not in the {names}.")

    @cached_property
    def _sources(self) -> list[tuple[str, str]]:
        return [*self.subject.sources, *([("source", self.context)] if self.context else [])]


class QuotedSource:
    """Only white space and the shape of quotation marks and dashes may differ in a quote."""

    def __init__(self, text: str | None) -> None:
        self.text = unicodedata.normalize("NFC", text or "")
        self._tokens = _joined(self.text)

    def has(self, quote: str) -> bool:
        return any(map(str.isalnum, quote)) and _joined(quote) in self._tokens

    def place(self, quote: str) -> tuple[int, int] | None:
        """Return where the quote first starts and ends in `text`."""
        if not self.has(quote):
            return None
        tokens = _joined(quote)
        first = self._tokens.count(" ", 0, self._tokens.index(tokens))
        return self._spans[first][0], self._spans[first + tokens.count(" ") - 2][1]

    @cached_property
    def _spans(self) -> list[tuple[int, int]]:
        return [token.span() for token in _TOKEN.finditer(self.text.translate(_PLAIN))]


quotable = lru_cache(maxsize=64)(QuotedSource)
"""Tokenising a long source takes longer than looking up all of a debate's quotes."""


def _joined(text: str) -> str:
    plain = unicodedata.normalize("NFC", text).translate(_PLAIN)
    return f" {' '.join(token[0] for token in _TOKEN.finditer(plain))} "
