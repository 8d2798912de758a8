"""One file of SQL, as its runner would send it."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, BinaryIO, Self

from aiag.errors import InputError
from aiag.review.findings import WAIVABLE
from aiag.review.sql.runners import MigrationRunner, Refusal, detect, runner_named
from aiag.review.sql.split import Statement

MAX_BYTES = 64 * 2**20
MAX_STATEMENTS = 20_000

BEGIN = "BEGIN|START TRANSACTION"
ENDS = "(COMMIT|END|ROLLBACK|ABORT)(?!.* TO )"
CONTROL = f"{BEGIN}|COMMIT|END|ROLLBACK|ABORT|SAVEPOINT|RELEASE"
PLACEHOLDER = re.compile(r"\$\{([\w.:]+?)(?::?-([^{}]*))?\}|\{\{-?\s*\.?([^{},\n]+?)\s*-?\}\}")

_SECTION = re.compile(  # dbmate's marks are in lower case, at the start of a line.
    r"^(?=(?:[ \t]*--[ \t]*(?i:\+goose)[ \t]+|--[ \t]*migrate:(?=up|down))((?i:up|down))\b)", re.M
)
_NO_TRANSACTION = re.compile(r"^[ \t]*--[ \t]*aiag:[ \t]*no[- ]transaction", re.I | re.M)
_DIRECTIVE = re.compile(r"(?:--|/\*|#|//)\s*aiag\s*:\s*(?!\s|no[- ]transaction)(.*)", re.I | re.S)
_WAIVER = re.compile(r"(?:waive|allow)\s+([\w-]+)[\s:,-]*(.*)", re.I | re.S)


@dataclass(frozen=True)
class Script:
    """The part of a file that migrates up. Its lines keep their numbers."""

    name: str
    text: str
    statements: list[Statement] = field(compare=False, repr=False)
    steps: list[Statement] = field(compare=False, repr=False)
    """The statements, with a BEGIN and a COMMIT wherever the runner or the server adds one."""
    runner: MigrationRunner | None = None
    refusal: Refusal | None = None
    unmodelled: Refusal | None = None
    """Where the file first needs its real runner, and why."""
    settings: str = ""
    """The runner's settings for this file, which lie beside it."""
    is_prelude: bool = False
    from_code: bool = False
    """Whether a program sent it, which may send other statements when it meets other rows."""

    @classmethod
    def parse(
        cls,
        text: str,
        name: str = "migration",
        transaction: bool | None = None,
        *,
        runner: str | None = None,
        placeholders: Mapping[str, str] | None = None,
        pg_version: int = 12,
        settings: str = "",
    ) -> Self:
        if "\0" in text:
            raise InputError(f"{name} is not UTF-8 text: it holds NUL bytes.")
        text = _fill_placeholders(text.replace("\r\n", "\n"), placeholders or {})
        known = runner_named(runner) if runner else detect({name: text})
        tool = known or runner_named("psql")
        if transaction is None and _NO_TRANSACTION.search(text):
            transaction = False
        outside = tool.outside
        if tool.name.startswith("flyway") and pg_version < 12:
            outside += "|ALTER TYPE .* ADD VALUE"
        refusals, shown, statements, steps = [*tool.refusals(text)], "", [], []
        for section, is_up in _sections(text):
            queries = tool.queries(section, shown.count("\n") + 1) if is_up else []
            shown += section if is_up else re.sub(r"\n.*", "\n", section)
            own = [statement for query in queries for statement in query]
            marked = text if tool.sends == "line" else f"{section}\n{settings}"
            wrapped = tool.wraps and not re.search(tool.no_transaction_mark, marked, re.M)
            if transaction is not None:
                wrapped = transaction
            elif not known:
                wrapped = not any(each.starts(BEGIN) or is_concurrent(each) for each in own)
            elif re.search(tool.transaction_mark, settings, re.M):
                wrapped = True
            elif wrapped and (apart := [each for each in own if each.starts(outside)]):
                wrapped = False
                if len(apart) < len(own) and not tool.mixes:
                    why = "This runs outside a transaction, so no other kind may share its file."
                    refusals.append((apart[0].line, why))
            statements += own
            queries = [[each] for each in own] if transaction is False else queries
            steps += with_transactions(queries, wrapped, tool, refusals)
        unmodelled = min(_unmodelled(tool, shown, wrapped), default=None)
        refusal = min(refusals, default=None)
        return cls(name, shown, statements, steps, known, refusal, unmodelled, settings)

    @classmethod
    def read(cls, path: Path, transaction: bool | None = None, **how: Any) -> Self:
        beside = path.parent / f"{path.name}.conf", path.parent / "metadata.toml"
        settings = "\n".join(
            f"[{file.name}]\n{read_text(file)}" for file in beside if file.is_file()
        )
        return cls.parse(read_text(path), str(path), transaction, settings=settings, **how)

    @property
    def wrapped(self) -> bool:
        """Whether the runner makes the whole file one transaction."""
        opened = any(step.starts(BEGIN) and step not in self.statements for step in self.steps[:1])
        return opened and sum(step.starts(ENDS) for step in self.steps) == 1

    def waivers(self, statement: Statement) -> dict[str, str]:
        """The kinds of finding that a statement's comments accept, each with its reason."""
        return read_waivers(self.name, statement.comments)


def check_scripts(scripts: Sequence[Script]) -> None:
    """Refuse too many statements, and a faulty waiver even after a statement that would fail."""
    if sum(len(script.statements) for script in scripts) > MAX_STATEMENTS:
        raise InputError(f"A rehearsal takes at most {MAX_STATEMENTS:,} statements of migration.")
    for script in scripts:
        for statement in script.statements:
            script.waivers(statement)


def read_waivers(file: str, comments: Iterable[tuple[int, str]]) -> dict[str, str]:
    """Return the reason for each kind of finding that these comments waive."""
    waivers = {}
    for line, comment in comments:
        if directive := _DIRECTIVE.match(comment.removesuffix("*/")):
            waiver = _WAIVER.match(directive[1])
            if not waiver or waiver[1].lower() not in WAIVABLE or not waiver[2].strip():
                raise InputError(
                    f"{file}, line {line}: write a waiver as 'aiag: waive KIND: REASON', "
                    f"with KIND one of {', '.join(WAIVABLE)}."
                )
            waivers[waiver[1].lower()] = waiver[2].strip()
    return waivers


def read_text(path: Path) -> str:
    if not path.exists():
        raise InputError(f"{path}: no such file or folder.")
    with path.open("rb") as file:
        return read_stream(file, str(path))


def read_stream(stream: BinaryIO, name: str) -> str:
    content = stream.read(MAX_BYTES + 1)
    if content.startswith(b"PGDMP"):
        raise InputError(f"{name} is an archive. Make it SQL: pg_restore --schema-only -f OUT")
    if len(content) > MAX_BYTES:
        raise InputError(f"{name} is over {MAX_BYTES >> 20} MB. A dump needs --schema-only.")
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise InputError(f"{name}, line {line}: not UTF-8 text. Save it as UTF-8.") from None


def is_concurrent(statement: Statement) -> bool:
    return statement.has("CONCURRENTLY") and not statement.starts("REFRESH")


def control(word: str, beside: Statement) -> Statement:
    """Make a BEGIN, COMMIT or ROLLBACK with the line and session of another statement."""
    return Statement(word, beside.line, word, session=beside.session)


def _unmodelled(runner: MigrationRunner, text: str, wrapped: bool) -> Iterator[Refusal]:
    for pattern, reason in runner.unmodelled:
        # Within a transaction, CONCURRENTLY fails whatever the runner's settings are.
        if not (wrapped and "CONCURRENTLY" in pattern) and (
            match := re.search(pattern, text, re.M)
        ):
            yield text.count("\n", 0, match.end()) + 1, reason.format(match[0])


def _fill_placeholders(text: str, values: Mapping[str, str]) -> str:
    """Fill in `${name}`, `{{ .name }}`, `{{ index .Any "name" }}` and psql's `:name`."""
    values = {"flyway:defaultSchema": "public", **values}
    has_defaults = "+goose envsub on" in text.lower()  # As in ${name:-default}.

    def braced(match: re.Match[str]) -> str:
        name = match[1] or match[3]
        if name not in values:
            name = re.sub(r'^index \S+ "(.*)"$', r"\1", name)
        return values.get(name, match[2] if has_defaults and match[2] is not None else match[0])

    def variable(match: re.Match[str]) -> str:
        return f"{match[1]}{values[match[2]]}{match[1]}" if match[2] in values else match[0]

    return re.sub(r"""(?<![:\w]):(['"]?)(\w+)\1""", variable, PLACEHOLDER.sub(braced, text))


def _sections(text: str) -> Iterator[tuple[str, bool]]:
    """The parts of a goose or dbmate file, and whether each migrates up."""
    head, *rest = _SECTION.split(text)
    words, parts = rest[::2], rest[1::2]
    if words and words[0].lower() == "up":
        parts[0] = head + parts[0]
    else:
        yield head, True
    yield from zip(parts, (word.lower() == "up" for word in words), strict=True)


def with_transactions(
    queries: list[list[Statement]], wrapped: bool, runner: MigrationRunner, refusals: list[Refusal]
) -> list[Statement]:
    """Spell out the runner's transaction, and the server's around a query of several statements."""
    steps: list[Statement] = []
    state, ended = "idle", 0
    for query in queries:
        for statement in query:
            if state == "idle" and (len(query) > 1 or (wrapped and not steps)):
                state = "explicit" if wrapped and not steps else "implicit"
                steps.append(control("BEGIN", statement))
            steps.append(statement)
            if statement.starts(BEGIN):
                state = "explicit"
            elif statement.starts(ENDS) and not statement.has("AND CHAIN"):
                state, ended = "idle", statement.line
            elif statement.starts("SAVEPOINT") and state == "implicit":
                refusals.append((statement.line, "A savepoint needs a BEGIN before it."))
            elif statement.code.startswith("\\") and runner.name != "psql":
                refusals.append((statement.line, "Only psql knows this command."))
        if state == "implicit":
            state = "idle"
            steps.append(control("COMMIT", steps[-1]))
    if state != "idle":  # Deferred checks fail here, which is reported at the last statement.
        steps.append(control("COMMIT", steps[-1]))
    elif wrapped and ended and runner.owns_transaction:
        refusals.append((ended, "It ends the runner's own transaction. Mark it to run in none."))
    return steps
