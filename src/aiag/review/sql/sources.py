"""Which scripts are under review, and which make up the schema beneath them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

from aiag.errors import InputError
from aiag.review.findings import Finding
from aiag.review.sql.folders import changed_since, migrations_in, runner_of, written_in_code
from aiag.review.sql.script import Script

Source = str | Path | Script
"""A `Path` is a file or a folder. A string is one too, unless it is SQL itself."""


@dataclass(frozen=True)
class Sources:
    schema: tuple[Script, ...]
    migrations: tuple[Script, ...]
    not_tried: tuple[str, ...] = ()
    findings: tuple[Finding, ...] = ()


class _Reader:
    """Reads each file as the runner of its folder would, unless one is named."""

    def __init__(self, runner: str | None = None, **how: Any) -> None:
        self._named, self._how = runner, how
        self._runners: dict[Path, str | None] = {}

    def files(self, source: Source) -> list[Source]:
        source = _resolve(source)
        if not (isinstance(source, Path) and source.is_dir()):
            return [source]
        found = migrations_in(source, self._named)
        self._runners |= {path.resolve(): runner for path, runner in found.items()}
        return [*found]

    def migration(self, file: Source, transaction: bool | None = None) -> Script:
        runner = self._named
        if isinstance(file, Path) and not runner:
            alone = runner_of([file])
            runner = self._runners.get(file.resolve(), alone.name if alone else None)
        return self._read(file, "migration", transaction, runner)

    def schema(self, file: Source) -> Script:
        runner = self._runners.get(file.resolve()) if isinstance(file, Path) else None
        return self._read(file, "schema", None, runner)

    def _read(self, file: Source, name: str, wrap: bool | None, runner: str | None) -> Script:
        if isinstance(file, str):
            return Script.parse(file, name, wrap, runner=runner, **self._how)
        return (
            Script.read(file, wrap, runner=runner, **self._how) if isinstance(file, Path) else file
        )


def gather(
    migration: Source | Sequence[Source],
    schema: Source | None,
    since: str | None = None,
    transaction: bool | None = None,
    prelude: Source | None = None,
    **how: Any,
) -> Sources:
    """`how` are the further arguments of `Script.parse`."""
    reader = _Reader(**how)
    items = [*map(_resolve, [migration] if isinstance(migration, Source) else migration)]
    base = None if schema is None else _resolve(schema)
    folders = [item for item in (*items, base) if isinstance(item, Path) and item.is_dir()]
    not_tried = [
        f"{path} is not SQL, so it was not run."
        for folder in dict.fromkeys(folders)
        for path in written_in_code(folder)
    ]
    history = [] if base is None else reader.files(base)
    if since is None:
        new = [file for item in items for file in reader.files(item)]
        if not new:
            raise InputError("Name a migration, or pipe one in with '-'.")
        old = _before(history, new)
    else:
        folder = items[0] if items else base
        if len(items) > 1 or not isinstance(folder, Path) or not folder.is_dir():
            given = ", ".join(str(item) for item in items if isinstance(item, Path)) or "none"
            raise InputError(f"--since needs one folder of migrations, and was given {given}.")
        known, edited = changed_since(folder, since)
        files = reader.files(folder)
        # Flyway runs a repeatable migration again whenever it changes.
        known -= {path for path in edited if path.name.startswith("R__")}
        new = [path for path in files if path not in known]
        own = base is None or (isinstance(base, Path) and base.resolve() == folder.resolve())
        old = history = [path for path in files if path in known] if own else history
        not_tried += [
            f"{path} was edited since {since}. It is part of the schema, and was not reviewed."
            for path in files
            if path in edited and path in known
        ]
    first = [] if prelude is None else [replace(reader.schema(_resolve(prelude)), is_prelude=True)]
    scripts = [reader.migration(file, transaction) for file in new]
    applied = [file for file in history if isinstance(file, Path)]
    return Sources(
        (*first, *map(reader.schema, old)),
        tuple(_with_twins_refused(scripts, applied)),
        tuple(not_tried),
        tuple(_out_of_order(scripts, applied)) if since else (),
    )


def each_alone(migrations: Source | Sequence[Source], schema: Source, **how: Any) -> list[Sources]:
    """Each migration by itself, on the schema that precedes it."""
    reader = _Reader(**how)
    given = [migrations] if isinstance(migrations, Source) else migrations
    files = [file for item in given for file in reader.files(item)]
    history, read = reader.files(schema), cache(reader.schema)
    return [
        Sources(tuple(map(read, _before(history, [file]))), (reader.migration(file),))
        for file in files
    ]


def _version(pattern: str, path: Path) -> list[str]:
    """Padded, so that versions compare as numbers do. Empty if the file has none."""
    found = re.search(pattern, path.absolute().as_posix())
    return [part.zfill(40) for part in re.split("[._]", found[1])] if found else []


def _with_twins_refused(scripts: list[Script], applied: list[Path]) -> Iterator[Script]:
    paths = {path.resolve(): path for path in (*applied, *(Path(s.name) for s in scripts))}
    version = cache(_version)
    for script in scripts:
        own = Path(script.name).resolve()
        if script.runner and (number := version(script.runner.version, own)):
            pattern = script.runner.version
            for other in (p for p in paths if version(pattern, p) == number and p != own):
                script = replace(script, refusal=(0, f"{paths[other]} has the same version."))
        yield script


def _out_of_order(scripts: list[Script], applied: list[Path]) -> Iterator[Finding]:
    for script in scripts:
        if (runner := script.runner) and runner.keeps_order:
            newest = max(applied, key=lambda path: _version(runner.version, path), default=Path())
            if [] < _version(runner.version, Path(script.name)) < _version(runner.version, newest):
                yield Finding.about_file(
                    "order",
                    script.name,
                    f"By default, {runner.name} refuses or skips a file older than an applied one.",
                    f"{newest} has a later version.",
                    "Give it a version above the latest.",
                )


def _resolve(source: Source) -> Source:
    """Afterwards, a string is SQL."""
    if not isinstance(source, str):
        return source
    is_sql = not source or (any(c.isspace() for c in source) and not _names_file(source))
    return source if is_sql else Path(source)


def _names_file(text: str) -> bool:
    try:
        return "\n" not in text and (text.lower().endswith(".sql") or Path(text).exists())
    except OSError:  # Too long for a file name.
        return False


def _before(history: list[Source], new: list[Source]) -> list[Source]:
    """When the files under review lie in the schema's folder, the schema is what precedes them."""
    reviewed = {file.resolve() for file in new if isinstance(file, Path)}
    within = [isinstance(file, Path) and file.resolve() in reviewed for file in history]
    last = max((index for index, found in enumerate(within) if found), default=len(history))
    return [file for file, found in zip(history[:last], within, strict=False) if not found]
