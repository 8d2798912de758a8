"""The referee's tools for a work: read it, search it, call its functions, test its repository."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

from aiag.core.evidence import Evidence, Exhibit
from aiag.core.table import Table
from aiag.protocols.critique.moves import Offer
from aiag.sandbox import Limits
from aiag.subjects import Work
from aiag.works.document import Passage, lines_of, read_document, render, size_of
from aiag.works.examples import (
    Example,
    calls,
    examples_in,
    expectation,
    may_show_wrong_results,
    unread_examples,
)
from aiag.works.offered import OfferedTests
from aiag.works.outcomes import Failure, Outcome, shortened
from aiag.works.python import PythonWork
from aiag.works.regressions import Regressions
from aiag.works.repository import Repository

MAX_READ_CHARACTERS = 12_000
MAX_OFFER_CHARACTERS = 8_000
MAX_MATCHES = 40

_OUTCOMES: dict[str, Any] = {"passed": "holds", "failed": "fails", "not run": "not run"}


class Bench:
    """A work, laid out for the tools. It remembers which expectations each exhibit failed."""

    def __init__(self, work: Work, limits: Limits) -> None:
        self.work, self.document = work, read_document(work.work)
        self._limits = limits
        self.repository = None
        if work.repo and work.work.strip():
            self.repository = Repository(Path(work.repo), work.work, limits, work.base)
        self.failures: dict[Exhibit, tuple[Failure, ...]] = {}
        self.passed_over: list[str] = []
        """What was not tried, yet forbids no verdict, such as a call that may demand nothing."""

    @cached_property
    def code(self) -> PythonWork:
        return PythonWork(self.work.work if self.document.kind == "text" else "", self._limits)

    @cached_property
    def examples(self) -> list[Example]:
        return examples_in(self.work.brief, self.code.names) if self.code.names else []

    @cached_property
    def offered_tests(self) -> OfferedTests:
        assert self.repository
        return OfferedTests(self.repository, self.work.test, self.work.brief)

    @property
    def functions(self) -> tuple[str, ...]:
        """The signatures of those that the task names, or else of them all."""
        signatures = self.code.signatures()
        named = [name for name in signatures if re.search(rf"\b{name}[(`]", self.work.brief)]
        return tuple(signatures[name] for name in named or signatures)

    def place_of(self, exhibit: Exhibit) -> list[Passage]:
        """The line that raised, or the function that was called, or a change of the patch."""
        passages, failure = self.document.passages, self.failures[exhibit][0]
        if self.repository:
            changes = [each for each in passages if each.is_change]
            changes.sort(key=lambda each: each.text[0] == "-")
            named = [each for each in changes if str(each.file) in failure.actual]
            if line := failure.line:
                named.sort(key=lambda each: abs((each.file_line or 0) - line))
            return (named or changes or [each for each in passages if each.file])[:1]
        lines = (failure.line, failure.line) if failure.line else self.code.lines_of(failure.check)
        span = [each for each in passages if lines and lines[0] <= each.first_line <= lines[1]]
        return span if size_of(span) <= MAX_READ_CHARACTERS else span[:1]

    def exhibit(self, kind: str, offered: str, outcome: Outcome) -> Exhibit:
        exhibit = Exhibit(
            kind=kind,
            offered=offered,
            outcome=_OUTCOMES[outcome.status],
            record=outcome.record,
            against_work=outcome.status == "failed",
        )
        self.failures[exhibit] = outcome.failures
        return exhibit

    def run_own_checks(self) -> list[Exhibit]:
        """Run what needs no critic: the repository's tests, or the task's examples."""
        if self.repository:
            if not (tests := self.work.test):
                return []
            outcomes = Regressions(self.repository, tests, self.work.task).run()
            self.passed_over += [each.record for each in outcomes if each.status == "inconclusive"]
            return [self.exhibit("test suite", tests, e) for e in outcomes if e.status in _OUTCOMES]
        if not self.code.names:
            why = "The work defines no Python function."
            if self.document.kind == "patch":
                why = "A patch can be run only with --repo."
            return [self.exhibit("call", "", Outcome("not run", why))]
        outcomes = self.code.run(self.examples)
        sources = [*map(str, self.examples)] if len(outcomes) == len(self.examples) else [""]
        checks = [*zip(sources, outcomes, strict=False)]
        for text, is_demanded in unread_examples(self.work.brief, self.code.names).items():
            record = f"{text!r} in the task could not be read as a result that the work must give."
            if is_demanded:
                checks.append((text, Outcome("not run", record)))
            else:
                self.passed_over.append(record)
        return [self.exhibit("call", *pair) for pair in checks]

    def close(self) -> None:
        if self.repository:
            self.repository.close()


class Toolbox:
    """Runs what the players of one work offer, and each offer only once."""

    def __init__(self, table: Table, bench: Bench, tools: Iterable[Evidence]) -> None:
        self.table, self.bench = table, bench
        self._tools = {each.kind: each for each in tools if each.applies()}
        self.forms = {kind: each.form for kind, each in self._tools.items()}
        self.not_run: list[str] = []
        self._found: dict[Offer, Exhibit] = {}

    async def verify(self, offers: Iterable[Offer]) -> tuple[Exhibit, ...]:
        distinct = dict.fromkeys(Offer(kind=e.kind, text=e.text.strip()) for e in offers)
        for offer in distinct:
            if offer not in self._found:
                found = self._found[offer] = await self._run(offer)
                if found.outcome == "not run" and offer.kind in ("call", "test"):
                    self.not_run.append(f"A player's {offer.kind}. {found.record}")
        return tuple(self._found[offer] for offer in distinct)

    async def _run(self, offer: Offer) -> Exhibit:
        if offer.kind not in self._tools:
            why = f"The referee takes no evidence of the kind {offer.kind[:40]!r} here."
        elif len(offer.text) > MAX_OFFER_CHARACTERS:
            why = f"A piece of evidence may have {MAX_OFFER_CHARACTERS:,} characters."
        else:
            return await self.table.verify(self._tools[offer.kind], offer.text)
        return Exhibit(kind=offer.kind[:40], offered=offer.text, outcome="not run", record=why)


class Tool(Evidence):
    record_characters = 40_000  # Each of these limits its own record, and says so there.

    def __init__(self, bench: Bench) -> None:
        super().__init__(bench.work)
        self.bench = bench


class Read(Tool):
    kind = "read"
    is_quick = True

    @property
    def form(self) -> str:  # type: ignore[override]
        files = ", or a file or folder of the patched repository, as in src/a.py:1-80 or src/"
        return f"lines of the work, as in 12-14{files * bool(self.bench.repository)}"

    def verify(self, offered: str) -> Exhibit:
        name, first, last = _parse_span(offered)
        repository = self.bench.repository
        if not name:
            title = "These lines are in the work"
            text = render(self.bench.document.span(first, last))
        elif repository and (source := repository.read(name)) is not None:
            lines = islice(enumerate(lines_of(source), 1), first - 1, last)
            title, text = f"{name} reads", "\n".join(f"{at}| {line}" for at, line in lines)
        else:
            folder = f"{name.rstrip('/')}/".removeprefix("./")
            files = (e for e in repository.files if e.startswith(folder)) if repository else ()
            title, text = f"{name} holds", "\n".join(files)
        if not text:
            return self.exhibit(offered, "fails", f"There is nothing at {offered:.100}.")
        if len(text) > MAX_READ_CHARACTERS:
            text = f"{text[:MAX_READ_CHARACTERS]}\n(It goes on. Ask for the later lines.)"
        return self.exhibit(offered, "holds", f"{title}:\n{text}")


class Search(Tool):
    kind = "search"
    form = "plain words to find in the whole work and in any repository, in upper or lower case"

    def verify(self, offered: str) -> Exhibit:
        found = [line for line in self._lines() if offered.lower() in line.lower()]
        shown = [shortened(each, 600) for each in found[:MAX_MATCHES]]
        more = [f"(And {len(found) - len(shown):,} more.)"] * (len(found) > len(shown))
        title = f"Lines with {offered[:100]!r}: {len(found):,}."
        return self.exhibit(offered, "holds", "\n".join([title, *shown, *more]))

    def _lines(self) -> Iterator[str]:
        yield from (each.render(with_speaker=True) for each in self.bench.document.passages)
        if repository := self.bench.repository:
            for name in repository.files:
                if "\0" not in (text := repository.read(name) or ""):
                    yield from (f"{name}:{at}| {e}" for at, e in enumerate(lines_of(text), 1))


class Call(Tool):
    kind = "call"
    form = "as in f(2) == 4"

    def applies(self) -> bool:
        return bool(self.bench.code.names)

    def verify(self, offered: str) -> Exhibit:
        example = expectation(offered)
        if not (example and calls(example.source, self.bench.code.names)):
            why = "It is no comparison of a call of the work with a result."
            return self.exhibit(offered, "not run", why)
        # Where the task gives the result of this call, no player may expect another.
        stated = [e for e in self.bench.examples if e.source == example.source and e.expected]
        is_guess = not stated or may_show_wrong_results(self.work.brief)
        [outcome] = self.bench.code.run([example if is_guess else stated[0]], is_guess)
        return self.bench.exhibit(self.kind, offered, outcome)


class Test(Tool):
    kind = "test"
    form = (
        "the whole text of a new pytest file, which is run before and after the patch. For another "
        "language or folder, make its first line a comment such as "
        "`// file: test/new.test.js; run: node --test test/new.test.js`"
    )

    def applies(self) -> bool:
        return self.bench.repository is not None

    def verify(self, offered: str) -> Exhibit:
        return self.bench.exhibit(self.kind, offered, self.bench.offered_tests.run(offered))


def _parse_span(text: str) -> tuple[str, int, int]:
    """Read `12`, `12-14`, `a.py`, `a.py:12-14` or `src/`."""
    found = re.fullmatch(r"(?:(.*):)?\s*(\d{1,9})(?:\s*[-–]\s*(\d{1,9}))?", text.strip())
    if not found:
        return text.strip() or ".", 1, 10**9
    return found[1] or "", max(int(found[2]), 1), int(found[3] or found[2])
