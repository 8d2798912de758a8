"""One file of SQL, as its migration tool would run it."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO, Self

from aiag.errors import InputError
from aiag.review.findings import WAIVABLE
from aiag.review.sql.split import Statement, split

MAX_BYTES = 64 * 2**20

BEGIN = "BEGIN|START TRANSACTION"
COMMIT = "COMMIT|END"
CONTROL = f"{BEGIN}|{COMMIT}|ROLLBACK|ABORT|SAVEPOINT|RELEASE"

_SECTION = re.compile(r"^[ \t]*--[ \t]*(?:\+goose[ \t]+|migrate:)(up|down)\b.*$", re.I | re.M)
_NO_TRANSACTION = re.compile(
    r"^[ \t]*--[ \t]*(\+goose[ \t]+NO[ \t]+TRANSACTION|migrate:up\b.*\btransaction:false"
    r"|aiag:[ \t]*no[- ]transaction)",
    re.I | re.M,
)
_FLYWAY_NO_TRANSACTION = re.compile(r"^[ \t]*executeInTransaction\s*=\s*false", re.I | re.M)
_DIRECTIVE = re.compile(r"(?:--|/\*)\s*aiag\s*:\s*(?!\s|no[- ]transaction)(.*)", re.I | re.S)
_WAIVER = re.compile(r"(?:waive|allow)\s+([\w-]+)[\s:,-]*(.*)", re.I | re.S)


@dataclass(frozen=True)
class Script:
    """The part of a file that migrates up. Its lines keep their numbers."""

    name: str
    text: str
    statements: list[Statement] = field(compare=False, repr=False)
    wrapped: bool
    """Whether the tool runs the whole file in one transaction."""
    unwrapped_by_guess: bool = False
    """Whether only a CONCURRENTLY in it says that the tool does not."""

    @classmethod
    def parse(cls, text: str, name: str = "migration", transaction: bool | None = None) -> Self:
        if "\0" in text:
            raise InputError(f"{name} is not UTF-8 text: it holds NUL bytes.")
        text = text.replace("\r\n", "\n")
        up = _up_part(text)
        statements = split(up)
        if transaction is not None:
            return cls(name, up, statements, transaction)
        if _NO_TRANSACTION.search(text) or any(each.starts(BEGIN) for each in statements):
            return cls(name, up, statements, wrapped=False)
        # goose and dbmate wrap an unmarked file whatever it holds.
        guess = any(map(_is_concurrent, statements)) and not _SECTION.search(text)
        return cls(name, up, statements, wrapped=not guess, unwrapped_by_guess=guess)

    @classmethod
    def read(cls, path: Path, transaction: bool | None = None) -> Self:
        settings = path.with_name(f"{path.name}.conf")
        if transaction is None and settings.is_file():
            transaction = False if _FLYWAY_NO_TRANSACTION.search(read_text(settings)) else None
        return cls.parse(read_text(path), str(path), transaction)

    def waivers(self, statement: Statement) -> dict[str, str]:
        """The kinds of finding that a statement's comments accept, each with its reason."""
        waivers = {}
        for line, comment in statement.comments:
            if directive := _DIRECTIVE.match(comment.removesuffix("*/")):
                waiver = _WAIVER.match(directive[1])
                if not waiver or waiver[1].lower() not in WAIVABLE or not waiver[2].strip():
                    raise InputError(
                        f"{self.name}, line {line}: write a waiver as "
                        f"'-- aiag: waive KIND: REASON', with KIND one of {', '.join(WAIVABLE)}."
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


def _is_concurrent(statement: Statement) -> bool:
    return statement.has("CONCURRENTLY") and not statement.starts("REFRESH")


def _up_part(text: str) -> str:
    """Blank the down sections of a goose or dbmate file."""
    kept, position, down = [], 0, False
    for mark in _SECTION.finditer(text):
        part = text[position : mark.start()]
        kept.append("\n" * part.count("\n") if down else part)
        position, down = mark.start(), mark[1].lower() == "down"
    return "".join(kept) + ("" if down else text[position:])
