"""Which scripts are under review, and which make up the schema beneath them."""

import ast
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

from aiag.errors import InputError
from aiag.review.findings import Finding
from aiag.review.sql import folders
from aiag.review.sql.git import Changes
from aiag.review.sql.runners import OTHER_TOOLS, MigrationRunner, OtherTool, apply_advice
from aiag.review.sql.script import Script, read_text
from aiag.wording import counted

Source = str | Path | Script
"""A `Path` is a file or a folder. A string is one too, unless it is SQL itself."""

_DJANGO_CODE = re.compile(r"^-- .*OPERATION (THAT )?CANNOT BE WRITTEN AS SQL", re.M)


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
        self._runners: dict[Path, MigrationRunner | None] = {}
        self.skipped: dict[Path, str] = {}
        """Those of all the folders that were read."""

    def files(self, source: Source, schema: Source | None = None) -> list[Source]:
        source = _resolve(source)
        if not (isinstance(source, Path) and source.is_dir()):
            return [source]
        within = isinstance(schema, Path) and source.resolve() in schema.resolve().parents
        exclude = [schema] if within and isinstance(schema, Path) else []
        folder = folders.read_folder(source, self._named, exclude)
        self._runners |= {
            path.resolve(): folder.runner for path in (*folder.migrations, *folder.skipped)
        }
        self.skipped |= folder.skipped
        return [*folder.migrations]

    def runner(self, file: Path) -> MigrationRunner | None:
        if file.resolve() in self._runners:
            return self._runners[file.resolve()]
        return folders.runner_of([file] if file.suffix.lower() == ".sql" and file.exists() else [])

    def migration(self, file: Source, transaction: bool | None = None) -> Script:
        found = self.runner(file) if isinstance(file, Path) else None
        runner = self._named or (found.name if found else None)
        script = self._read(file, "migration", transaction, runner)
        if isinstance(file, Path) and script.runner and script.runner.name.startswith("flyway"):
            setting = folders.flyway_setting(file, script.runner)
            return replace(script, unmodelled=(0, setting)) if setting else script
        return script

    def schema(self, file: Source) -> Script:
        runner = self._runners.get(file.resolve()) if isinstance(file, Path) else None
        return self._read(file, "schema", None, runner.name if runner else None)

    def with_prelude(self, prelude: Source | None, files: list[Source]) -> list[Script]:
        first = (
            [] if prelude is None else [replace(self.schema(_resolve(prelude)), is_prelude=True)]
        )
        return [*first, *map(self.schema, files)]

    def _read(self, file: Source, name: str, wrap: bool | None, runner: str | None) -> Script:
        if isinstance(file, str):
            return Script.parse(file, name, wrap, runner=runner, **self._how)
        return (
            Script.read(file, wrap, runner=runner, **self._how) if isinstance(file, Path) else file
        )


def read_sources(
    migration: Source | Sequence[Source],
    schema: Source | None,
    since: str | None = None,
    transaction: bool | None = None,
    prelude: Source | None = None,
    **how: Any,
) -> Sources:
    """Sort files into schema and change. `how` are the further arguments of `Script.parse`."""
    reader = _Reader(**how)
    items = [*map(_resolve, [migration] if isinstance(migration, Source) else migration)]
    base = None if schema is None else _resolve(schema)
    changes = None if since is None else Changes.since(_one_folder(items or [base]), since)
    if changes:
        items = [changes.folder]
    elif not items:
        raise InputError("Name a migration, or pipe one in with '-'.")
    if not how.get("runner") and (tool := _other_tool(items)):
        return _needs_tool(tool, items, changes)

    new = [file for item in items for file in reader.files(item, base)]
    unrehearsed = dict(reader.skipped)
    history = [] if base is None else reader.files(base)
    if changes:
        # Flyway runs a repeatable migration again whenever it changes.
        applied = changes.tracked - {path for path in changes.edited if path.name[:3] == "R__"}
        if base is None or (isinstance(base, Path) and base.resolve() == changes.folder.resolve()):
            history = [file for file in new if file in applied]
        unchanged = changes.tracked - changes.edited
        unrehearsed = {path: why for path, why in unrehearsed.items() if path not in unchanged}
        unrehearsed |= _altered_history(changes, applied & set(new))
        old, new = history, [file for file in new if file not in applied]
    else:
        old = _before(history, new)
    for path in (item for item in items if isinstance(item, Path) and item in new):
        if folders.is_code_migration(path):
            unrehearsed[path] = "It is not a .sql file."
        elif path.name[0].isdigit() and (why := folders.why_misnamed(path, reader.runner(path))):
            unrehearsed[path] = why

    scripts = [reader.migration(file, transaction) for file in new if file not in unrehearsed]
    older = [file for file in history if isinstance(file, Path)]
    findings = [
        *(
            not_rehearsed(path, why, apply_advice(reader.runner(path)))
            for path, why in unrehearsed.items()
        ),
        *_django_code(scripts),
        *(_out_of_order(scripts, older) if changes else ()),
    ]
    code = [p for p in reader.skipped.keys() - unrehearsed.keys() if folders.is_code_migration(p)]
    note = f"The schema lacks the work of {counted(len(code), 'older migration')} in code."
    return Sources(
        tuple(reader.with_prelude(prelude, old)),
        tuple(_refuse_duplicate_versions(scripts, older)),
        (note,) if code and scripts else (),
        tuple(findings),
    )


def read_schema(schema: Source | None, prelude: Source | None, **how: Any) -> list[Script]:
    """Read a schema by itself, after its prelude."""
    reader = _Reader(**how)
    return reader.with_prelude(prelude, [] if schema is None else reader.files(schema))


def not_rehearsed(file: Path | str, why: str, advice: str, line: int = 1) -> Finding:
    return Finding.about_file("unrehearsed", str(file), "Was not rehearsed.", why, advice, line)


def was_edited(path: Path, changes: Changes) -> bool:
    """Whether more than the comments or the layout of a SQL or Python file changed."""
    if path not in changes.edited or path.suffix.lower() not in {".sql", ".py"}:
        return path in changes.edited

    def content(text: str) -> object:
        if path.suffix == ".py":
            return ast.dump(ast.parse(text))
        return [each.text.split() for each in Script.parse(text, path.name).statements]

    try:
        return content(changes.old_text(path)) != content(read_text(path))
    except SyntaxError:
        return True


def edit_reason(revision: str) -> str:
    return f"It was edited since {revision}, and a database that has applied it will not again."


def _one_folder(items: Sequence[Source | None]) -> Path:
    if len(items) > 1 or not isinstance(items[0], Path) or not items[0].is_dir():
        given = ", ".join(str(item) for item in items if isinstance(item, Path)) or "none"
        raise InputError(f"--since needs one folder of migrations, and was given {given}.")
    return items[0]


def _altered_history(changes: Changes, applied: set[Path]) -> dict[Path, str]:
    edited = [path for path in sorted(applied) if was_edited(path, changes)]
    reasons = dict.fromkeys(edited, edit_reason(changes.revision))
    for path in sorted(changes.removed):
        if folders.is_up_sql(path) or folders.is_code_migration(path):
            reasons[path] = f"It is in {changes.revision} but not here, so the schema is unknown."
    return reasons


def _other_tool(items: list[Source]) -> OtherTool | None:
    paths: list[Path] = []
    texts: list[str] = []
    for item in items:
        if not isinstance(item, Path):
            texts.append(item if isinstance(item, str) else item.text)
            continue
        own = [*item.rglob("*")] if item.is_dir() else [item]
        beside = [] if item.is_dir() else [*item.parent.glob("*"), *item.parent.glob("meta/*")]
        # A SQL file beside migrations in code is a file of its own, such as sqlmigrate's output.
        paths += [*own, *(path for path in beside if not folders.is_code_migration(path))]
        texts += [read_text(path) for path in own if folders.is_up_sql(path) and path.is_file()]
    return folders.other_tool(paths, texts)


def _needs_tool(tool: OtherTool, items: list[Source], changes: Changes | None) -> Sources:
    if changes and not (changes.added or changes.edited or changes.removed):
        return Sources((), ())
    first = items[0]
    name = str(first) if isinstance(first, Path) else getattr(first, "name", "migration")
    why = f"This belongs to {tool.name}, and only that tool knows what it would send."
    finding = Finding.about_file("stopped", name, "Was not rehearsed.", why, apply_advice(tool))
    return Sources((), (), findings=(finding,))


def _django_code(scripts: list[Script]) -> Iterator[Finding]:
    django = next(tool for tool in OTHER_TOOLS if tool.name == "Django")
    for script in scripts:
        for mark in _DJANGO_CODE.finditer(script.text):
            why = "Django left out an operation that is Python code."
            line = script.text.count("\n", 0, mark.start()) + 1
            yield not_rehearsed(script.name, why, apply_advice(django), line)


def read_each(migrations: Source | Sequence[Source], schema: Source, **how: Any) -> list[Sources]:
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


def _refuse_duplicate_versions(scripts: list[Script], applied: list[Path]) -> Iterator[Script]:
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
    """Turn a string that names a file into a `Path`. Any other string is SQL."""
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
