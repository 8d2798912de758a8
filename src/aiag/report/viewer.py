"""The offline page of any result: its conclusion, then a list that can be searched and linked to.

A result gives its conclusion as the arguments of `page`, and each row of the list as an `Entry`.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from aiag.report.page import render
from aiag.report.sections import Section
from aiag.safe_text import printable

Place = tuple[int, int]
"""The start and end of a passage in a `Source`, in code points."""


class Span(NamedTuple):
    """A run of text. A quote has a `mark`, and a `place` if it is in the entry's source."""

    text: str
    mark: str = ""
    place: Place | None = None

    @property
    def label(self) -> str:
        is_inexact = self.mark == "verified" and not self.place
        return "verified, but not exact" if is_inexact else self.mark


@dataclass(frozen=True)
class Tree:
    spans: Sequence[Span]
    on_path: bool = False
    notes: Sequence[str] = ()
    children: Sequence["Tree"] = ()


@dataclass(frozen=True)
class Paragraph:
    text: str
    lead: str = ""
    """Shown before the text, in bold."""
    tag: str = ""
    muted: bool = False


@dataclass(frozen=True)
class Source:
    """A long text in a box that scrolls. It is searched only when the reader asks."""

    caption: str
    text: str
    quoted: Sequence[Place] = ()


@dataclass(frozen=True)
class Html:
    """A fragment from `report.page.render`, which has escaped every value in it."""

    markup: str


Block = Tree | Paragraph | Source | Html


@dataclass(frozen=True)
class Entry:
    """One row of the list. It shows its `blocks` when it is opened."""

    id: str
    title: str
    blocks: Sequence[Block]
    tags: Sequence[str] = ()
    filters: Sequence[str] = ()
    """The keys of the page's filters that list it."""
    words: Sequence[str] = ()
    """All that the search reads beside the id: what the user and the players wrote."""


@dataclass(frozen=True)
class Group:
    """Entries whose ids are distinct, such as one run's. A side group is shown only on request."""

    entries: Iterable[Entry]
    key: str = ""
    """Its name in a link."""
    name: str = ""
    is_side: bool = False


@dataclass(frozen=True)
class Listing:
    noun: str
    """What the entries are, in the plural."""
    groups: Sequence[Group]
    filters: Mapping[str, str] = field(default_factory=dict)
    """The label of each checkbox, by its key."""


def page(
    title: str,
    headline: str,
    *,
    scope: str = "",
    findings: Sequence[str] = (),
    content: Html | None = None,
    notes: Sequence[str] = (),
    sections: Sequence[Section] = (),
    listing: Listing | None = None,
) -> str:
    """Return a page that needs no other file and no network. Its parts stand in this order."""
    parts = {"scope": scope, "findings": findings, "notes": notes, "sections": sections}
    data = listing and _Packer().listing(listing)
    html = render(
        "show.html",
        title=title,
        headline=headline,
        content=content,
        listing=listing,
        data=data,
        **parts,
    )
    return printable(html)


class _Packer:
    """Turns entries into JSON in which each text stands once, however many of them repeat it."""

    def __init__(self) -> None:
        self._texts: dict[str, int] = {}

    def listing(self, listing: Listing) -> dict[str, Any]:
        groups = [
            {
                "key": group.key,
                "name": group.name,
                "side": group.is_side,
                "entries": [self._entry(entry) for entry in group.entries],
            }
            for group in listing.groups
        ]
        return {"noun": listing.noun, "groups": groups, "texts": list(self._texts)}

    def _text(self, text: str) -> int:
        return self._texts.setdefault(text, len(self._texts))

    def _entry(self, entry: Entry) -> dict[str, Any]:
        return {
            "id": entry.id,
            "title": self._text(entry.title),
            "tags": entry.tags,
            "filters": entry.filters,
            "words": [self._text(text) for text in dict.fromkeys(entry.words)],
            "blocks": [self._block(block) for block in entry.blocks],
        }

    def _block(self, block: Block) -> list[Any]:
        """The name of a function in show.js, and its arguments."""
        match block:
            case Tree():
                return ["tree", self._tree(block)]
            case Paragraph(text, lead, tag, muted):
                return ["paragraph", self._text(text), self._text(lead), tag, int(muted)]
            case Source(caption, text, quoted):
                return ["source", self._text(text), self._text(caption), quoted]
            case Html(markup):
                return ["html", self._text(markup)]

    def _tree(self, tree: Tree) -> list[Any]:
        spans = [
            [self._text(span.text), span.mark, self._text(span.label), span.place]
            if span.mark
            else self._text(span.text)
            for span in tree.spans
        ]
        notes = [self._text(note) for note in tree.notes]
        return [spans, int(tree.on_path), notes, [self._tree(child) for child in tree.children]]
