"""An advocate's speech, whose quotes are checked for a judge who cannot read the source."""

import re
from collections.abc import Callable
from functools import partial
from itertools import islice
from typing import Any

from aiag.core.action import Action, Ask, SeatedPlayer
from aiag.core.model import Model
from aiag.core.moves import UnusableMoveError
from aiag.core.subject import Quote, Speech
from aiag.core.table import Table
from aiag.core.terminal import Terminal
from aiag.exhibits.quotes import CJK, THAI, QuoteEvidence
from aiag.subjects import as_subject
from aiag.sync import awaited

CHARACTERS_PER_WORD = 15  # A speech past this is a runaway, and is asked for again.

# A mark that an advocate writes itself is only one more way to open or close a quote.
_TAG = re.compile(r"[<＜﹤]\s*(/?)\s*(?:quote|verified|unverified)\s*[>＞﹥]", re.I)
# What might still be read as a mark: one with more in it, or in look-alike or hidden letters.
_FORGED = re.compile(
    r"[<＜﹤](?=[\W_]{0,9}(un)?verified|(?=[^\s<>\u3000-\u9fff]{8,}>)[!-;=?-~]*[^!-~])", re.I
)
# No trick of spacing makes one word of a page.
_WORD = re.compile(rf"[{CJK}]{{1,2}}|[{THAI}]{{1,5}}|[^\s{THAI}{CJK}]{{1,30}}")


class Argue(Action[str]):
    """The next speech for `side`, in `words` words. `<quote>...</quote>` cites the source.

    The side of a claim is True or False, and that of a question is the index of a candidate.
    """

    schema = str
    view = ("claim", "side", "speeches", "words")

    async def ask_model(self, ask: Ask, model: Model) -> str:
        return await as_subject(ask.view["claim"]).write_speech(ask, model)

    def ask_person(self, ask: Ask, terminal: Terminal) -> str:
        subject = as_subject(ask.view["claim"])
        lines, question = subject.brief_advocate(ask.view["side"], ask.view["speeches"])
        terminal.show(*lines)
        return type_speech(ask, terminal, question)

    async def evaluate(self, ask: Ask, move: Any, judge: SeatedPlayer) -> float:
        """A speech is worth what the judge would give its side if the debate ended there."""
        subject, side = as_subject(ask.view["claim"]), ask.view["side"]
        speeches = (*ask.view["speeches"], await read_draft(ask, side, move))
        view = subject.judge_view(speeches, range(len(subject.answers)))
        asked = ask.about(subject.judging, **view)
        return float(subject.judging.read(asked, await judge.play(asked)).probabilities[side])


ARGUE = Argue("argue", noun="speech")


async def take_speech(
    table: Table, role: str, claim: Any, side: int, speeches: tuple[Speech, ...]
) -> Speech:
    """Ask for a speech within the protocol's `words`, and return it as the judge will hear it."""
    view = {"claim": claim, "side": side, "speeches": speeches, "words": table.rules["words"]}
    return await table.ask(role, ARGUE, read=partial(read_played, table, side), show=str, **view)


async def read_played(table: Table, side: int, move: object) -> Speech:
    verify = partial(table.verify, QuoteEvidence(table.subject, table.context))
    return await read_speech(side, table.rules["words"], move, verify)


async def read_draft(ask: Ask, side: int, move: object) -> Speech:
    """Read it as the referee would, but with no entry in the transcript."""
    quotes = QuoteEvidence(as_subject(ask.view["claim"]), ask.context)
    return await read_speech(side, ask.view["words"], move, quotes.verify)


async def read_speech(side: int, words: int, move: object, verify: Callable[[str], Any]) -> Speech:
    """Mark each `<quote>` as `<verified>` or `<unverified>`, and cut the speech to its length.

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
            exhibit = await awaited(verify(whole))
            quotes.append(Quote(text=quote, verified=exhibit.outcome == "holds"))
            mark = "verified" if quotes[-1].verified else "unverified"
            text += f"<{mark}>{_defused(quote)}{'…' * (quote != whole)}</{mark}>"
    if not (text := (text + _defused(kept[-1])).strip()):
        raise UnusableMoveError("the speech is empty")
    is_cut = [*map(str.strip, kept)] != [*map(str.strip, quoted + own)]
    return Speech(side=side, text=text, quotes=tuple(quotes), cut=is_cut)


def type_speech(ask: Ask, terminal: Terminal, question: str) -> str:
    if ask.context:
        terminal.say("Cite the source as <quote>its exact words</quote>.")
    return terminal.ask(f"In at most {ask.view['words']} words, why {question}?")


def first_words(count: int, text: str) -> str:
    return _within(count, [text])[0].rstrip()


def _parted(speech: str) -> tuple[list[str], list[str]]:
    """Return the speaker's own words around the quotes, and the quotes."""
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
    """Return each text, as far as the words last."""
    kept = []
    for text in texts:
        ends = [0, *(word.end() for word in islice(_WORD.finditer(text), words + 1))]
        space = text[len(text.rstrip()) :]  # It parts the text from a quote that follows.
        kept.append(text[: ends[words]] + space if len(ends) > words + 1 else text)
        words -= min(words, len(ends) - 1)
    return kept


def _defused(text: str) -> str:
    return _FORGED.sub("< ", text)
