"""What reviewers are told about a migration and the database that it will meet."""

import re
from collections.abc import Sequence

from aiag.review.facts import CHECKABLE
from aiag.review.rehearsal.target import Target
from aiag.review.sql.script import Script
from aiag.subjects import Change

_SCHEMA_CHARACTERS = 4000
_DEFINES = re.compile(
    r"(?:CREATE|ALTER)\b[^(]{0,200}?\b(?:TABLE|TYPE|DOMAIN|FUNCTION|VIEW|ON)\s+"
    r'(?:ONLY\s+|IF\s+NOT\s+EXISTS\s+)?(?:"?\w+"?\.)?"?(\w+)',
    re.I,
)


def question(target: Target) -> str:
    return f"Is this migration safe to run on a busy PostgreSQL {target.pg_version} database?"


def as_change(scripts: Sequence[Script], schema: Sequence[Script], target: Target) -> Change:
    text = "\n".join(
        f"-- {script.name}\n{script.text}" if len(scripts) > 1 else script.text
        for script in scripts
    )
    words = set(re.findall(r"\w+", text.lower()))

    def mentioned(table: str) -> bool:
        return table.rpartition(".")[2].strip('"').lower() in words

    facts = [
        *(f"{table} has {n:,} rows." for table, n in target.rows.items() if mentioned(table)),
        *(f"{table} is small." for table in target.small if mentioned(table)),
        "Take any other table that exists to be large.",
    ]
    if all(script.wrapped for script in scripts):
        facts.append("Each file runs as one transaction.")
    context = "\n".join([*_definitions(schema, words), " ".join(facts)])
    return Change(text=text, question=question(target), context=context, checkable=CHECKABLE)


def _definitions(schema: Sequence[Script], words: set[str]) -> list[str]:
    """The schema's statements about the objects that the migration names."""
    shown: list[str] = []
    room = _SCHEMA_CHARACTERS
    for statement in (each for script in schema for each in script.statements):
        defined = _DEFINES.match(statement.text)
        if defined and defined[1].lower() in words and not statement.has("OWNER TO"):
            definition = " ".join(statement.text.split())
            if (room := room - len(definition)) < 0:
                return ["Part of the schema:", *shown]
            shown.append(f"{definition};")
    return ["The schema:", *shown] if shown else []
