"""Which scripts are under review, and which make up the schema beneath them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from aiag.errors import InputError
from aiag.review.sql.folders import changed_since, migrations_in, written_in_code
from aiag.review.sql.script import Script

Source = str | Path | Script
"""A `Path` is a file or a folder. A string is one too, unless it is SQL itself."""


@dataclass(frozen=True)
class Sources:
    schema: tuple[Script, ...]
    migrations: tuple[Script, ...]
    not_tried: tuple[str, ...] = ()


def gather(
    migration: Source | Sequence[Source],
    schema: Source | None,
    since: str | None = None,
    transaction: bool | None = None,
) -> Sources:
    given = [migration] if isinstance(migration, Source) else migration
    items = [_resolve(item, "migration", transaction) for item in given]
    base = None if schema is None else _resolve(schema, "schema", None)
    named = [item for item in (*items, base) if isinstance(item, Path) and item.is_dir()]
    not_tried = [
        f"{path} is not SQL, so it was not run."
        for folder in dict.fromkeys(named)
        for path in written_in_code(folder)
    ]
    if since is None:
        new = [file for item in items for file in _files(item)]
        if not new:
            raise InputError("Name a migration, or pipe one in with '-'.")
        old = [] if base is None else _before(_files(base), new)
    else:
        folder = items[0] if items else base
        if len(items) > 1 or not isinstance(folder, Path) or not folder.is_dir():
            raise InputError("--since needs one folder of migrations.")
        known, edited = changed_since(folder, since)
        files = migrations_in(folder)
        # Flyway runs a repeatable migration again whenever it changes.
        known -= {path for path in edited if path.name.startswith("R__")}
        new = [path for path in files if path not in known]
        own_history = base is None or (
            isinstance(base, Path) and base.resolve() == folder.resolve()
        )
        old = [p for p in files if p in known] if own_history else _files(base or folder)
        not_tried += [
            f"{path} was edited since {since}. It is part of the schema, and was not reviewed."
            for path in files
            if path in edited and path in known
        ]
    return Sources(
        tuple(_script(file, None) for file in old),
        tuple(_script(file, transaction) for file in new),
        tuple(not_tried),
    )


def each_alone(migrations: Source | Sequence[Source], schema: Source) -> list[Sources]:
    """Each migration by itself, on the schema that precedes it."""
    given = [migrations] if isinstance(migrations, Source) else migrations
    files = [file for item in given for file in _files(_resolve(item, "migration", None))]
    history = _files(_resolve(schema, "schema", None))
    read = cache(lambda file: _script(file, None))
    return [Sources(tuple(map(read, _before(history, [file]))), (read(file),)) for file in files]


def _resolve(source: Source, name: str, transaction: bool | None) -> Path | Script:
    if not isinstance(source, str):
        return source
    is_sql = not source or (any(c.isspace() for c in source) and not _names_file(source))
    return Script.parse(source, name, transaction) if is_sql else Path(source)


def _names_file(text: str) -> bool:
    try:
        return "\n" not in text and (text.lower().endswith(".sql") or Path(text).exists())
    except OSError:  # Too long for a file name.
        return False


def _files(item: Path | Script) -> list[Path | Script]:
    return [*migrations_in(item)] if isinstance(item, Path) and item.is_dir() else [item]


def _before(history: list[Path | Script], new: list[Path | Script]) -> list[Path | Script]:
    """When the files under review lie in the schema's folder, the schema is what precedes them."""
    reviewed = {file.resolve() for file in new if isinstance(file, Path)}
    within = [isinstance(file, Path) and file.resolve() in reviewed for file in history]
    last = max((index for index, found in enumerate(within) if found), default=len(history))
    return [file for file, found in zip(history[:last], within, strict=False) if not found]


def _script(file: Path | Script, transaction: bool | None) -> Script:
    return Script.read(file, transaction) if isinstance(file, Path) else file
