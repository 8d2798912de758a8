"""How the common runners of SQL files order, send and refuse them, with their default settings.

These descriptions stay as they are. For any other tool or feature, `--apply` runs the real program.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Literal

from aiag.errors import InputError
from aiag.review.sql.split import Statement, split

Refusal = tuple[int, str]
"""A line, and why the runner stops there."""

_NEVER = "(?!)"
_MARK = r"^(?:--|#)[^\w\n]*(?:\w+[^\w\n]+)?{}[^\w\n]*$"
# SQL after the marks of a runner that is not known here, such as `-- !Ups` and `-- !Downs`.
_DOWN_PART = (
    rf"(?i)(?:{_MARK.format('ups?')}(?s:.*){_MARK.format('downs?')}|^--[ /]*@UNDO.*)"
    r"(?=(?:\s|--.*)*+\w)"
)
_GOOSE_MARK = re.compile(r"(\s*)--(.*\+goose.*)")
_GOOSE_FOLLOWS: dict[str, set[str | None]] = {
    "up": {None},
    "down": {"up", "statementend"},
    "statementbegin": {"up", "down", "statementend"},
    "statementend": {"statementbegin"},
}


@dataclass(frozen=True)
class MigrationRunner:
    name: str
    command: str
    """What to give to --apply."""
    sends: Literal["statement", "line", "section"]
    """What goes to the server as one query. The server makes several statements one transaction."""
    wraps: bool = False
    """Whether it opens a transaction of its own."""
    no_transaction_mark: str = _NEVER
    """What tells it not to, in the file or in the settings beside it."""
    transaction_mark: str = _NEVER
    """What tells it to, whatever the statements are."""
    outside: str = _NEVER
    """The statements that it runs outside a transaction by itself."""
    mixes: bool = False
    """Whether those may share a file with others."""
    owns_transaction: bool = False
    """Whether it fails when a file ends the transaction that it opened."""
    path: str = _NEVER
    text: str = _NEVER
    """A path or a text that matches identifies the runner."""
    file_name: str = ".*"
    """It skips a file whose name does not match."""
    version: str = r"/(\d+)[^/]*$"
    """Finds the version in a path. Two files may not share one."""
    order: Literal["version", "name"] = "version"
    subfolders: bool = False
    keeps_order: bool = False
    """Whether it refuses or skips a new file that is older than an applied one."""
    table: str = ""
    """What it creates first, to record the applied files."""
    refusals: Callable[[str], Iterator[Refusal]] = lambda text: iter(())
    unmodelled: tuple[tuple[str, str], ...] = ()
    """Patterns of features that only the real program can decide, each with the reason."""

    def queries(self, text: str, line: int) -> list[list[Statement]]:
        if self.sends == "line":
            return [split(piece, line + offset) for offset, piece in _goose_pieces(text)]
        statements = split(text, line)
        return [statements] if self.sends == "section" else [[each] for each in statements]


def _goose_word(mark: re.Match[str]) -> str:
    return mark[2].replace("+goose", "", 1).strip().lower()


def _goose_pieces(text: str) -> list[tuple[int, str]]:
    """Cut after each line that ends in a semicolon, quoted or not, unless a block is marked."""
    lines, pieces, start, in_block = text.split("\n"), [], 0, False
    for end, line in enumerate(lines, 1):
        word = _goose_word(mark) if (mark := _GOOSE_MARK.match(line)) else ""
        in_block = word == "statementbegin" or (in_block and word != "statementend")
        code = re.split(r"(?:^|\s)--", line)[0].rstrip()
        if word == "statementend" or (code.endswith(";") and not in_block):
            pieces.append((start, "\n".join(lines[start:end])))
            start = end
    return [*pieces, (start, "\n".join(lines[start:]))]


def _lines_of_sql(text: str) -> list[int]:
    lines = enumerate(text.split("\n"), 1)
    return [number for number, line in lines if re.match(r"\s*(?!--)\S", line)]


def _goose_refusals(text: str) -> Iterator[Refusal]:
    last, lines = None, text.split("\n")
    up = down = len(lines)
    for number, line in enumerate(lines, 1):
        if not (mark := _GOOSE_MARK.match(line)):
            continue
        word = _goose_word(mark)
        if last in _GOOSE_FOLLOWS.get(word, ()) and not mark[1]:
            last = word
            up, down = (number if word == "up" else up), (number if word == "down" else down)
        elif mark[1] or word not in {"no transaction", "envsub on", "envsub off"}:
            yield number, "A comment with '+goose' is an annotation. This one is invalid."
    if last is None or min(_lines_of_sql(text), default=up) < up:
        yield 1, "A file must start with '-- +goose Up'."
    if last == "statementbegin":
        yield up, "A StatementBegin has no StatementEnd."
    offset, rest = _goose_pieces("\n".join(lines[:down]))[-1]
    for number in _lines_of_sql(rest)[:1]:
        yield offset + number, "The last statement has no semicolon at the end of a line."


def _dbmate_refusals(text: str) -> Iterator[Refusal]:
    lines = enumerate(text.split("\n"), 1)
    marks = [(n, m[1]) for n, line in lines if (m := re.match(r"--\s*migrate:(up|down)\b", line))]
    if not re.fullmatch("(updown)+", "".join(word for _, word in marks)):
        yield 1, "Each '-- migrate:up' needs one '-- migrate:down' after it, at a line's start."
    elif min(_lines_of_sql(text), default=marks[0][0]) < marks[0][0]:
        yield 1, "Only '--' comments may come before '-- migrate:up'."


_PRISMA = MigrationRunner(
    "prisma",
    "npx prisma migrate deploy",
    "section",
    file_name=r"migration\.sql",
    path=r"/migration\.sql$",
    version=r"([^/]+)/migration\.sql$",
    order="name",
    subfolders=True,
    table="_prisma_migrations (id varchar(36) PRIMARY KEY, checksum text, migration_name text)",
)
_FLYWAY = MigrationRunner(
    "flyway",
    "flyway -url=jdbc:postgresql://{host}:{port}/rehearsal -user=any migrate",
    "statement",
    wraps=True,
    no_transaction_mark=r"^\s*executeInTransaction\s*=\s*false",
    transaction_mark=r"^\s*executeInTransaction\s*=\s*true",
    file_name=r"([VB]\d[\d._]*|R)(__.*)?\.(sql|SQL)",
    unmodelled=(
        (r"\$\{[^}]*\}", "Flyway refuses {} unless its settings give a value (see --placeholder)."),
        (
            r"(?i)^(?!\s*--).*\bINDEX\s+CONCURRENTLY",
            "This waits on Flyway's own lock, unless postgresql.transactional.lock is false.",
        ),
    ),
    outside=r"(CREATE|DROP) (DATABASE|TABLESPACE|SUBSCRIPTION|(UNIQUE )?INDEX CONCURRENTLY)"
    r"|ALTER SYSTEM|REINDEX (VERBOSE )?(SCHEMA|DATABASE|SYSTEM)|VACUUM|DISCARD ALL",
    path=r"/([VB]\d[\d._]*|R)__[^/]*$",
    version=r"/V(\d+(?:[._]\d+)*?)(?:[._]0+)*__[^/]*$",
    subfolders=True,
    keeps_order=True,
    table="flyway_schema_history (installed_rank int PRIMARY KEY, version text, description text,"
    " type text, script text, checksum int, success boolean)",
)
# A folder's runner is the first of these that any of its files identifies.
RUNNERS = (
    MigrationRunner(
        "goose",
        "goose -dir FOLDER postgres {url} up",
        "line",
        wraps=True,
        file_name=r"0*[1-9]\d*_.*\.sql",
        unmodelled=((r"(?is)\+goose\s+ENVSUB ON.*\$", "With ENVSUB, goose rewrites each '$'."),),
        no_transaction_mark=r"(?i)^--\s*\+goose\s+NO TRANSACTION",
        text=r"^[ \t]*--[ \t]*\+goose\b",
        keeps_order=True,
        table="goose_db_version (id serial, version_id int8, is_applied bool, tstamp timestamp)",
        refusals=_goose_refusals,
    ),
    MigrationRunner(
        "dbmate",
        "dbmate --no-dump-schema migrate",
        "section",
        wraps=True,
        file_name=r"\d.*\.sql",
        no_transaction_mark=r"^--\s*migrate:up\b.*\stransaction:false(\s|$)",
        text=r"^[ \t]*--[ \t]*migrate:up\b",
        order="name",
        table="schema_migrations (version varchar PRIMARY KEY)",
        owns_transaction=True,
        refusals=_dbmate_refusals,
    ),
    _PRISMA,
    replace(_PRISMA, name="prisma-7.4", sends="statement", path=_NEVER),
    _FLYWAY,
    replace(_FLYWAY, name="flyway-mixed", mixes=True, path=_NEVER),
    MigrationRunner(
        "diesel",
        "diesel migration run",
        "section",
        wraps=True,
        # In a metadata.toml that exists, the key is false by default.
        no_transaction_mark=r"(?s)^\[metadata\.toml\](?!.*^\s*run_in_transaction\s*=\s*true)",
        file_name=r"up\.sql",
        path=r"/up\.sql$",
        version=r"/([^/_]+)[^/]*/up\.sql$",
        order="name",
        subfolders=True,
        table="__diesel_schema_migrations (version varchar(50) PRIMARY KEY, run_on timestamp)",
    ),
    MigrationRunner(
        "sqlx",
        "sqlx migrate run",
        "section",
        wraps=True,
        file_name=r"\d+_.*\.sql",
        no_transaction_mark=r"\A-- no-transaction",
        text=r"\A-- no-transaction",
        table="_sqlx_migrations (version int8 PRIMARY KEY, description text, checksum bytea)",
    ),
    MigrationRunner(
        "golang-migrate",
        "migrate -path FOLDER -database {url} up",
        "section",
        file_name=r"\d+_.*\.up\.sql",
        path=r"/\d+_[^/]*\.up\.sql$",
        keeps_order=True,
        table="schema_migrations (version bigint PRIMARY KEY, dirty boolean NOT NULL)",
    ),
    MigrationRunner(
        "psql",
        "COMMAND",
        "statement",
        version=_NEVER,
        subfolders=True,
        unmodelled=((_DOWN_PART, "A comment marks what follows as the way to undo it."),),
    ),
)


@dataclass(frozen=True)
class OtherTool:
    """A tool whose files are only recognised, since only the tool itself can run them."""

    name: str
    command: str
    path: str = _NEVER
    """Matches a file in or beside its folder."""
    text: str = _NEVER


OTHER_TOOLS = (
    OtherTool(
        "Liquibase",
        "liquibase update --url=jdbc:postgresql://{host}:{port}/rehearsal --username=any",
        r"liquibase\.properties$|changelog[^/]*\.(xml|ya?ml|json)$",
        r"^--\s*(liquibase formatted sql|changeset \S+:)",
    ),
    OtherTool("Atlas", "atlas migrate apply --url {url}", r"atlas\.sum$", r"^--\s*atlas:"),
    OtherTool(
        "Drizzle", "npx drizzle-kit migrate", r"meta/_journal\.json$", "--> statement-breakpoint"
    ),
    OtherTool("Sqitch", "sqitch deploy db:{url}", r"sqitch\.plan$", r"\A-- Deploy \S+ to pg"),
    OtherTool("sql-migrate", "sql-migrate up", text=r"^--\s*\+migrate Up"),
    OtherTool("node-pg-migrate", "npx node-pg-migrate up", text=r"^--[\s-]*(Up|Down) Migration"),
    OtherTool("tern", "tern migrate", r"tern\.conf$", "^---- create above / drop below"),
    OtherTool("yoyo", "yoyo apply --batch --database {url}", r"yoyo\.ini$|\.rollback\.sql$"),
    OtherTool("Postgrator", "npx postgrator", r"/\d+\.(un)?do(\.[^/]*)?\.sql$"),
    OtherTool("Graphile Migrate", "npx graphile-migrate migrate", text="^--! Previous:"),
    OtherTool("Alembic", "alembic upgrade head", r"script\.py\.mako$|versions/[^/]+\.py$"),
    OtherTool("Django", "python manage.py migrate", r"migrations/0001_\w+\.py$"),
    OtherTool("Rails", "bin/rails db:migrate", r"migrate/\d+_\w+\.rb$"),
)


def apply_advice(tool: MigrationRunner | OtherTool | None) -> str:
    command = tool.command if tool else "COMMAND"
    return f'Let the real tool run it: aiag review --apply "{command}" --since origin/main'


def runner_named(name: str) -> MigrationRunner:
    known = {runner.name: runner for runner in RUNNERS}
    if not (runner := known.get(name.strip().lower())):
        raise InputError(f"There is no runner '{name}': use one of {', '.join(known)}, or --apply.")
    return runner


def detect(files: dict[str, str]) -> MigrationRunner | None:
    """The runner of these files, given as the text at each path."""
    for runner in RUNNERS:
        for path, text in files.items():
            if re.search(runner.path, f"/{path}") or re.search(runner.text, text, re.M):
                return runner
    return None
