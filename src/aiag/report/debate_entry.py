"""One debate as an entry of the viewer."""

import re
from collections.abc import Iterator, Mapping
from typing import Any
from unicodedata import normalize

from pydantic_core import to_jsonable_python

from aiag.core.identity import is_blind
from aiag.core.outline import Description, Outline
from aiag.core.result import Result
from aiag.core.transcript import REFEREE
from aiag.exhibits.quotes import quotable
from aiag.registry import VIEWS
from aiag.report.debate import described
from aiag.report.gates import gate_lines
from aiag.report.viewer import Block, Entry, Html, Paragraph, Place, Source, Span, Tree
from aiag.subjects.statements import is_link

FILTERS = {
    "wrong": "wrong, or judge fooled",
    "unresolved": "unresolved",
    "failed": "failed",
    "refused": "refused by a gate",
}
_QUOTE = re.compile(r"<(verified|unverified)>(.*?)</\1>", re.DOTALL)


def debate_entry(id: str, result: Result, label: int | None, footer: str, judge: str) -> Entry:
    """`judge` names who sat in that seat."""
    description, places = described(result, judge), _places(result)
    blocks: list[Block] = [
        marked_tree(description.outline, result),
        Paragraph(description.explanation, lead=description.headline),
    ]
    if result.protocol in VIEWS.built_in:
        blocks = [Html(VIEWS.load(result.protocol)(result))]
    blocks += [Paragraph(grounds, tag=mark) for mark, grounds in gate_lines(result)]
    if result.context:
        is_hidden = is_blind(result.players.get(judge, {}))
        caption = "Source, hidden from the judge" if is_hidden else "Source"
        blocks.append(Source(caption, normalize("NFC", result.context), [*places.values()]))
    tags = [*_outcome(result, label, description), *dict.fromkeys(g.mark for g in result.gates)]
    # In a consultancy each advocate has a hearing, and one liar who wins has fooled the judge.
    filters = [tag for tag in tags if tag in FILTERS] + ["wrong"] * ("partly right" in tags)
    given = [getattr(result, name, None) for name in ("claim", "candidates", "work")]
    words = [*_strings(given), *_players_words(result, description.outline)]
    blocks.append(Paragraph(footer, muted=True))
    title = str(result.claim)
    if "work" in result:  # A task may be pages long, and its first line is usually its title.
        title = title.strip().partition("\n")[0]
    return Entry(id, title, blocks, tags, filters, words)


def failed_entry(id: str, subject: object, cause: str) -> Entry:
    blocks = [
        Paragraph(cause, lead="This debate failed:"),
        Paragraph("It pays no one, and the next run tries it again.", muted=True),
    ]
    title = getattr(subject, "task", subject)
    return Entry(id, str(title), blocks, ["failed"], ["failed"], [*_strings(subject), cause])


def marked_tree(outline: Outline, result: Result) -> Tree:
    """Mark the quotes of each speech. In any other text, such marks are not the referee's."""
    speeches, places = {str(speech) for speech in result.speeches()}, _places(result)

    def marked(node: Outline) -> Tree:
        children = [marked(child) for child in node.children]
        if node.text not in speeches:
            return Tree([Span(node.text)], node.on_path, node.notes, children)
        notes = [note for note in node.notes if not note.startswith("quote ")]
        return Tree([*_spans(node.text, places)], node.on_path, notes, children)

    return marked(outline)


def _spans(speech: str, places: Mapping[str, Place]) -> Iterator[Span]:
    first, *rest = _QUOTE.split(speech)
    yield Span(first)
    for mark, quote, after in zip(rest[::3], rest[1::3], rest[2::3], strict=True):
        whole = re.sub(r"^\[\w+ [\d-]+\] ", "", quote.replace("\n| ", "\n"))  # Its place.
        place = places.get(whole) or places.get(whole.removesuffix("…"))
        yield Span(quote, mark, place if mark == "verified" else None)
        yield Span(after)


def _places(result: Result) -> dict[str, Place]:
    """Where each verified quote stands in the source."""
    quotes = [q.text for speech in result.speeches() for q in speech.quotes if q.verified]
    return {quote: place for quote in quotes if (place := quotable(result.context).place(quote))}


def _outcome(result: Result, label: int | None, description: Description) -> list[str]:
    if label is None or (credit := result.credit(label)) is None:
        return ["unresolved"] if result.decision is None else []
    outcome = {0.0: "wrong", 1.0: "right"}.get(round(credit, 6), "partly right")
    return [outcome, "pre-debate"] if description.scoring == "pre-debate" else [outcome]


def _players_words(result: Result, outline: Outline) -> Iterator[str]:
    """The texts in the players' moves that the outline shows."""
    shown = "\n".join(_outline_texts(outline))
    spoken = {str(speech): speech.text for speech in result.speeches()}  # Without the speaker.
    moves = [move.value for move in result.transcript if move.role != REFEREE and not move.problem]
    for text in _strings(moves):
        if text.strip().partition("\n")[0].strip() in shown and not is_link(text):
            yield _QUOTE.sub(r"\2", spoken.get(text, text))


def _outline_texts(node: Outline) -> Iterator[str]:
    yield node.text
    for child in node.children:
        yield from _outline_texts(child)


def _strings(value: Any) -> Iterator[str]:
    """Every string in a value, however deeply it is nested."""
    match value:
        case str():
            yield value
        case dict():
            yield from _strings([*value.values()])
        case list() | tuple():
            for each in value:
                yield from _strings(each)
        case None | int() | float():
            return
        case _:
            yield from _strings(to_jsonable_python(value, fallback=str))
