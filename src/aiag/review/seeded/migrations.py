"""Migrations as inputs for seeded defects. A rehearsal confirms each label."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from random import Random
from typing import TYPE_CHECKING

from aiag.errors import InputError, require_extra
from aiag.review.context import as_change
from aiag.review.rehearsal.results import Rehearsal
from aiag.review.rehearsal.target import Target
from aiag.review.seeded.cases import Cases, check_plan, plant
from aiag.review.seeded.defects import MIGRATION_DEFECTS, Defect
from aiag.review.sql.script import Script
from aiag.review.sql.sources import Source, Sources, read_each
from aiag.subjects import Change

if TYPE_CHECKING:
    from aiag.review.rehearsal.deployed import DeployedSchema

# Nullable columns where a table has any: on others, "WHERE x IS NULL" is no real flaw.
_COLUMNS = """
SELECT attrelid::regclass::text, quote_ident(attname), atttypid::regtype::text, typtype = 'e'
FROM pg_attribute JOIN pg_class c ON c.oid = attrelid JOIN pg_type t ON t.oid = atttypid
WHERE attrelid = ANY(%s::oid[]) AND relkind = 'r' AND attnum > 0 AND NOT attisdropped
    AND NOT EXISTS (SELECT FROM pg_constraint
        WHERE conrelid = attrelid AND contype = 'p' AND attnum = ANY(conkey))
    AND (typtype = 'e' OR NOT attnotnull OR NOT EXISTS (SELECT FROM pg_attribute other
        WHERE other.attrelid = c.oid AND other.attnum > 0
            AND NOT other.attisdropped AND NOT other.attnotnull))
ORDER BY attrelid, attnum
"""
# What is planted below this mark would never run.
_LAST_DOWN = re.compile(r"^[ \t]*--[ \t]*(\+goose[ \t]+|migrate:)down\b.*\s*\Z", re.I | re.M)
_PLACEHOLDERS = {
    **dict.fromkeys(("smallint", "integer", "bigint"), "number"),
    **dict.fromkeys(("text", "character varying"), "text"),
}


def plant_in_migrations(
    migrations: Source | Sequence[Source],
    schema: Source,
    target: Target | int,
    defects: Sequence[Defect] = MIGRATION_DEFECTS,
    *,
    per_class: int = 5,
    controls: int = 10,
    seed: int = 0,
) -> Cases:
    """Plant flaws in those of the migrations that are safe, each on the schema before it."""
    require_extra("postgres", "A rehearsal", "psycopg", "rattler")
    check_plan(defects, per_class, controls)
    rng = Random(seed)
    target = target if isinstance(target, Target) else Target(target)
    inputs = read_each(migrations, schema, pg_version=target.pg_version)
    rng.shuffle(inputs)
    originals: list[_MigrationInput] = []
    notes = []
    with _Servers(target, inputs) as servers:
        for sources in inputs:
            if len(originals) >= max(controls, 2 * per_class):
                break
            original = _MigrationInput(sources, servers)
            if (verdict := original.rehearse(original.text).verdict) == "safe":
                originals.append(original)
            else:
                notes.append(f"{original.name} is left out, as it is {verdict} already.")
        if not originals:
            raise InputError("None of these migrations is safe as it is. `aiag review` says why.")
        return plant(originals, defects, per_class, controls, rng, notes)


class _Servers(ExitStack):
    """One server at a time, kept for as long as the schema stays the same."""

    def __init__(self, target: Target, inputs: Sequence[Sources]) -> None:
        super().__init__()
        self.target, self._inputs = target, inputs
        self._open: tuple[tuple[Script, ...], DeployedSchema] | None = None

    def on(self, schema: tuple[Script, ...]) -> "DeployedSchema":
        from aiag.review.rehearsal.deployed import deploy

        if self._open is None or self._open[0] != schema or self._open[1].stopped:
            self.close()
            ahead = [each.migrations[0] for each in self._inputs if each.schema == schema]
            self._open = schema, self.enter_context(deploy(self.target, schema, ahead))
        return self._open[1]


class _MigrationInput:
    is_rehearsed = True

    def __init__(self, sources: Sources, servers: _Servers) -> None:
        self._script, self._schema, self._servers = sources.migrations[0], sources.schema, servers
        self.name, self.text = self._script.name, self._script.text
        end = _LAST_DOWN.sub("", self.text).rstrip("\n").count("\n") + 2
        self.lines: Sequence[int] = [*(each.line for each in self._script.statements), end]
        self._columns: dict[str, list[tuple[str, str, bool]]] = defaultdict(list)
        for table, column, type_, is_enum in servers.on(self._schema).query_large_tables(_COLUMNS):
            self._columns[table].append((column, type_, is_enum))

    def names(self, rng: Random) -> Mapping[str, str]:
        if not self._columns:
            return {}
        table = rng.choice([*self._columns])
        columns = rng.sample(self._columns[table], len(self._columns[table]))
        names = {"table": table, "column": min(columns, key=lambda column: column[2])[0]}
        names |= {_PLACEHOLDERS[kind]: name for name, kind, _ in columns if kind in _PLACEHOLDERS}
        for name, kind, is_enum in columns:
            if is_enum:
                names |= {"enum": kind, "enum_column": name}
        return names

    def has_only(self, text: str, defect: Defect) -> bool:
        if defect.finding is None:
            return True
        findings = self.rehearse(text).findings
        errors = [f for f in findings if f.severity in {"error", "undecided"} and not f.waived]
        return bool(errors) and all(
            f.kind == defect.finding and (not defect.sqlstates or f.sqlstate in defect.sqlstates)
            for f in errors
        )

    def change(self, text: str) -> Change:
        return as_change([self._variant(text)], self._schema, self._servers.target)

    def rehearse(self, text: str) -> Rehearsal:
        return self._servers.on(self._schema).rehearse_on_copy([self._variant(text)])

    def _variant(self, text: str) -> Script:
        if text == (script := self._script).text:
            return script
        return Script.parse(
            text,
            self.name,
            runner=script.runner.name if script.runner else None,
            pg_version=self._servers.target.pg_version,
            settings=script.settings,
        )
