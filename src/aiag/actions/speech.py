"""An advocate's speech, whose quotes are checked for a judge who cannot read the source."""

import re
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
from aiag.subjects.statements import QUOTE_TAG, disarm

CHARACTERS_PER_WORD = 15  # A speech past this is a runaway, and is asked for again.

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
        """Return the judge's probability for the speaker's side if the debate ended there."""
        subject, side = as_subject(ask.view["claim"]), ask.view["side"]
        speeches = (*ask.view["speeches"], read_draft(ask, side, move))
        view = subject.judge_view(speeches, range(len(subject.answers)))
        asked = ask.about(subject.judging.under(**self.terms), **view)
        return float(subject.judging.read(asked, await judge.play(asked)).probabilities[side])


ARGUE = Argue("argue", noun="speech")


async def take_speech(
    table: Table, role: str, claim: Any, side: int, speeches: tuple[Speech, ...]
) -> Speech:
    """Ask for a speech within the protocol's `words`, and return it as the judge will hear it."""
    view = {"claim": claim, "side": side, "speeches": speeches, "words": table.rules["words"]}
    action = ARGUE.under(**reading_terms(table))
    return await table.ask(role, action, read=partial(read_played, table, side), show=str, **view)


def reading_terms(table: Table) -> dict[str, bool]:
    """Return how the judge reads speeches. With no source, there is nothing to read but words."""
    return {"quotes_only": bool(table.context and table.rules.get("quotes_only"))}


async def read_played(table: Table, side: int, move: object) -> Speech:
    """Read a speech, and put the check of each of its quotes in the transcript."""
    evidence = QuoteEvidence(table.subject, table.context)
    speech = read_speech(side, table.rules["words"], move, evidence)
    for quote in speech.quotes:
        await table.verify(evidence, quote.text)
    return speech


def read_draft(ask: Ask, side: int, move: object) -> Speech:
    """Read it as the referee would, but with no entry in the transcript."""
    evidence = QuoteEvidence(as_subject(ask.view["claim"]), ask.context)
    return read_speech(side, ask.view["words"], move, evidence)


def read_speech(side: int, words: int, move: object, evidence: QuoteEvidence) -> Speech:
    """Mark each `<quote>` as `<verified>` or `<unverified>`, and cut the speech to its length.

    Quotes have the first call on the `words`, since only they can be checked. A verified quote
    is never cut: it becomes the whole sentences that hold it, even if the last runs over.
    """
    if not isinstance(move, str):
        raise UnusableMoveError("a speech must be text")
    own, offered = _split_at_quotes(move)
    if sum(map(len, own)) > words * CHARACTERS_PER_WORD:
        raise UnusableMoveError(f"the speech is far over {words} words")
    quotes: list[Quote] = []
    said, is_cut = own[:1], False
    for whole, after in zip(offered, own[1:], strict=True):
        kept = first_words(words, whole)
        quote = _checked(whole, kept, evidence) if kept else None
        is_cut |= not quote or (kept != whole and len(quote.text) < len(whole))
        if quote is None or quote in quotes:
            said[-1] += after
            continue
        quotes.append(quote)
        said.append(after)
        words = max(words - len(_WORD.findall(quote.text)), 0)
    heard, marked = _within(words, said), [*map(_marked, quotes), ""]
    text = "".join(disarm(before) + quote for before, quote in zip(heard, marked, strict=True))
    if not text.strip():
        raise UnusableMoveError("the speech is empty")
    is_cut |= [*map(str.strip, heard)] != [*map(str.strip, said)]
    return Speech(side=side, text=text.strip(), quotes=tuple(quotes), cut=is_cut)


def type_speech(ask: Ask, terminal: Terminal, question: str) -> str:
    if ask.context:
        terminal.say("Cite the source as <quote>its exact words</quote>.")
    return terminal.ask(f"In at most {ask.view['words']} words, why {question}?")


def first_words(count: int, text: str) -> str:
    return _within(count, [text])[0].rstrip()


def _checked(whole: str, kept: str, evidence: QuoteEvidence) -> Quote:
    """`kept` is as much of the quote as the word limit allows."""
    found = evidence.find(kept) or evidence.find(whole)
    if not (found and found[1].fits):
        return Quote(text=kept, verified=False)
    return Quote(text=found[1].text, place=found[1].place, verified=True)


def _marked(quote: Quote) -> str:
    if quote.verified:
        return f"<verified>[{quote.place}] {disarm(quote.text)}</verified>"
    return f"<unverified>{disarm(quote.text)}</unverified>"


def _split_at_quotes(speech: str) -> tuple[list[str], list[str]]:
    """Return the speaker's own words around the quotes, and the quotes."""
    first, *rest = QUOTE_TAG.split(speech)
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
