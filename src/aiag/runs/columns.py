"""Which columns of a user's table are which."""

import json
from collections.abc import Mapping, Sequence

import polars as pl

from aiag.errors import InputError
from aiag.tables import ROW, parse_bools, unnest

Columns = Mapping[str, str | Sequence[str]]
"""The table's own name for each of aiag's. The candidates may stand in several columns."""

CLAIM_NAMES = ("claim", "claims", "statement", "text")
OPTIONAL = ("id", "label", "label_index", "label_number", "context", "steps")
OTHERS = "_others"
_CANDIDATE_NAMES = ("candidates", "choices", "options")
SUBJECTS = (("claim",), ("question", "candidates"), ("task", "work"))
_OWN = (*(name for names in SUBJECTS for name in names), *OPTIONAL, "rubric", "repo", "test")
_LISTS = ("candidates", "steps", "work", "label")


def sources_of(columns: Columns) -> tuple[list[str], list[str]]:
    """Return the names that mark a header, and those whose text must stay as it is."""
    if unknown := columns.keys() - {*_OWN}:
        raise InputError(f"aiag has no column {min(unknown)!r}, only {', '.join(_OWN)}")
    named = [source.partition(".")[0] for name in columns for source in _sources(columns, name)]
    return [*CLAIM_NAMES, *_CANDIDATE_NAMES, *_OWN, *named], _sources(columns, "work")


def arranged(table: pl.DataFrame, columns: Columns, source: object) -> pl.DataFrame:
    """Rename the columns to aiag's names, and gather the rest in the one column `OTHERS`."""
    table = _renamed(table, columns, source)
    if "question" in table.columns:
        table = _with_usual_name(table, "candidates", _CANDIDATE_NAMES)
    if not any({*names} <= {*table.columns} for names in SUBJECTS):
        table = _with_usual_name(table, "claim", CLAIM_NAMES)
    whole = [names for names in SUBJECTS if {*names} <= {*table.columns}]
    if not (subject := max(whole, key=lambda names: len(columns.keys() & names), default=())):
        found = ", ".join(f"{name!r:.40}" for name in table.columns[1:9])
        raise InputError(
            f"{source} has no 'claim' column, nor 'question' and 'candidates', nor 'task' and "
            f"'work', only {found}. Add that header, name yours as in --column claim=NAME, or "
            "save one claim a line in a .txt file."
        )
    used = [*subject, *(name for name in OPTIONAL if name in table.columns)]
    for name in used:
        if table.schema[name] != pl.String and name not in _LISTS:
            raise InputError(f"{source}: column {name!r} holds lists, not text.")
        if name == "work" and table.schema[name] == pl.String:  # An empty patch is a result.
            table = table.with_columns(pl.col(name).fill_null(""))
        if name in subject and (empty := table.filter(pl.col(name).is_null())).height:
            raise InputError(f"{source}, row {empty[ROW][0]}: the {name} is empty.")
    if "label" in used and "candidates" not in subject:
        table = table.with_columns(label=parse_bools(table, "label", source))
    others = [_typed(table[name]) for name in table.columns if name not in (ROW, *used)]
    kept = table.select(ROW, *used)
    return kept.with_columns(pl.DataFrame(others).to_struct(OTHERS)) if others else kept


def _with_usual_name(table: pl.DataFrame, name: str, spellings: Sequence[str]) -> pl.DataFrame:
    found = next((each for each in spellings if each in table.columns), None)
    return table.rename({found: name}) if found else table


def _sources(columns: Columns, name: str) -> list[str]:
    given = columns.get(name, name)
    return [given] if isinstance(given, str) else [*given]


def _renamed(table: pl.DataFrame, columns: Columns, source: object) -> pl.DataFrame:
    sources = {name: _sources(columns, name) for name in columns}
    wanted = {each for names in sources.values() for each in names}
    table = unnest(table, sorted(wanted), source)
    if missing := wanted - {*table.columns}:
        found = ", ".join(f"{name!r:.40}" for name in table.columns[1:20])
        raise InputError(f"{source} has no column {min(missing)!r}, only {found}.")
    if many := [
        name for name, names in sources.items() if len(names) != 1 and name != "candidates"
    ]:
        raise InputError(f"name one column for {many[0]}: only the candidates may have several")
    moved = {
        name: pl.concat_list(names) if names[1:] else pl.col(names[0])
        for name, names in sources.items()
    }
    replaced = {"label"} if sources.keys() & {"label_index", "label_number"} else set()
    return table.with_columns(**moved).drop((wanted | replaced) - sources.keys(), strict=False)


def _typed(column: pl.Series) -> pl.Series:
    """Every table is read as text. Numbers and truth values go out again as what they were."""
    if column.dtype != pl.String:
        return column
    texts = column.drop_nulls().unique()
    if texts.str.contains(r"^(true|false)$").all():
        return column == "true"
    if texts.str.contains(r"^(0|-?[1-9][0-9]{0,14})$").all():
        return column.cast(pl.Int64)
    is_number = texts.str.contains(r"^-?(0|[1-9][0-9]{0,14})(\.[0-9]+)?$").all()
    is_exact = is_number and all(json.dumps(json.loads(text)) == text for text in texts)
    return column.cast(pl.Float64) if is_exact else column
