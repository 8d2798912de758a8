"""Bring a long or a wide table into one form: a row for each cell."""

import re
from collections.abc import Sequence

import polars as pl

from aiag.audit.outcomes import Caution, matches
from aiag.audit.reading.assemble import NUMBERED, TEXT
from aiag.audit.reading.fields import suggest_options
from aiag.audit.reading.judges import judge_columns
from aiag.audit.reading.options import Reading
from aiag.audit.reading.roles import (
    find_roles,
    item_text_columns,
    missing_column,
    with_named_columns,
)
from aiag.audit.reading.values import LOWER, parse_costs, parse_scores, parse_truths
from aiag.errors import InputError
from aiag.tables import ROW, column_key, split_summary_rows, unnest
from aiag.tables.values import MEANINGS
from aiag.wording import listing

_VERDICT_COLUMNS = {"verdict", "vote", "prediction"}  # These are never grades of the agent.
_FAILURE_COLUMNS = re.compile(
    r"(.*_)?(fail(s|ed|ure)?|wrong|incorrect|errors?|miss(ed)?|loss|toxic(ity)?|hallucinat\w+)"
)


def to_cells(
    table: pl.DataFrame,
    source: str,
    reading: Reading,
    agents: Sequence[str] | None,
    notes: list[str],
) -> list[pl.DataFrame]:
    """Return frames with `ROW`, item, and whichever other roles the table fills.

    One without `agent` holds the outcomes of a single agent, which its file will name.
    """
    table = with_named_columns(unnest(table, agents or (), source), source, reading)
    roles = find_roles(table, source, reading, notes, agents)
    if LOWER not in table.columns:  # A tool's log has no summary rows.
        table = without_summary_rows(table, roles.get("item"), source, notes)

    # Cells either grade the agent ("correct"), or hold its verdict on the item ("answer").
    score = roles.pop("score", None)
    has_truth = reading.verdicts or "truth" in roles or reading.truth is not None
    kind = "answer" if has_truth or column_key(score or "") in _VERDICT_COLUMNS else "correct"
    given = next((role for role in ("correct", "answer") if role in roles), None)
    is_long = bool(given or score)
    kind = given or kind
    is_raw = kind == "answer" and reading.threshold is None
    if is_long:
        names = [roles.setdefault(kind, score or "")]
    elif "agent" in roles:
        raise missing_column(source, table, kind)
    elif not (names := judge_columns(table, roles, agents, source, notes, holds_answers=is_raw)):
        raise missing_column(source, table, "correct")
    for pattern in reading.lower_is_better:
        if is_raw or not any(matches(name, pattern) for name in table.columns):
            raise InputError(f"--lower-is-better: {source} has no column of scores {pattern!r}.")

    if is_raw:
        cells = [_role_column(table, kind, name, source, reading).to_frame() for name in names]
    else:
        _note_how_cells_are_read(names, kind, reading, notes, plain=not given)
        cells = _scored_cells(table, names, kind, source, reading, notes)
    shared = _shared_columns(table, roles, kind, source, reading, notes)
    if is_long:
        if "agent" not in roles:
            _warn_of_unread_agents(table, roles, source, notes)
        return [shared.hstack(cells[0])]
    shared = shared.drop("cost", "family", "reason", strict=False)  # These belong to no one agent.
    return [with_agent(shared, name).hstack(each) for name, each in zip(names, cells, strict=True)]


def without_summary_rows(
    table: pl.DataFrame, key: str | None, source: str, notes: list[str]
) -> pl.DataFrame:
    table, rows = split_summary_rows(table, key)
    if rows:
        where = f"{source}, row {', '.join(map(str, rows[:8]))}"
        notes.append(Caution(f"Left out, as a total or an average and not an item: {where}."))
    return table


def with_agent(frame: pl.DataFrame, name: str) -> pl.DataFrame:
    return frame.with_columns(agent=pl.lit(name).cast(pl.Categorical))


def _scored_cells(
    table: pl.DataFrame,
    names: list[str],
    kind: str,
    source: str,
    reading: Reading,
    notes: list[str],
) -> list[pl.DataFrame]:
    try:
        frames = parse_scores(table, names, source, reading, notes)
    except InputError as error:
        hint = "" if "--decimal-mark" in str(error) else f" {suggest_options(table, source)}"
        raise InputError(f"{error}{hint}") from None
    passes = pl.col("passes")
    cell = passes if kind == "correct" else passes.cast(pl.String).cast(pl.Categorical)
    return [frame.with_columns(cell).rename({"passes": kind}) for frame in frames]


def _shared_columns(
    table: pl.DataFrame,
    roles: dict[str, str],
    kind: str,
    source: str,
    reading: Reading,
    notes: list[str],
) -> pl.DataFrame:
    """Return the columns of every role but that of the cells, with row numbers for missing ids."""
    if "truth" in roles and kind == "answer" and table.schema[roles["truth"]] == pl.String:
        table = table.with_columns(parse_truths(table, roles["truth"], source, reading))
    texts = {TEXT + column_key(name): name for name in item_text_columns(table, roles)}
    shared = table.select(ROW).with_columns(
        _role_column(table, role, name, source, reading)
        for role, name in (roles | texts).items()
        if role != kind
    )
    if "item" in roles:
        return shared
    if "agent" in roles:
        raise missing_column(source, table, "item")
    if all(name.lower() in MEANINGS for name in table.columns[1:]) and kind not in roles:
        raise InputError(f"{source} starts with outcomes. Add a header that names the agents.")
    notes.append(f"{source} has no column 'item', so its row numbers name the items.")
    return shared.with_columns(
        pl.lit(True).alias(NUMBERED), item=pl.col(ROW).cast(pl.String).cast(pl.Categorical)
    )


def _role_column(
    table: pl.DataFrame, role: str, name: str, source: str, reading: Reading
) -> pl.Series:
    column = table[name]
    if column.dtype != pl.String:
        column = column.list.join(", ")
        table = table.with_columns(column)
    if role in {"item", "agent"} and column.null_count():
        row = table[ROW].filter(column.is_null())[0]
        raise InputError(f"{source}, row {row}: the column {name!r} is empty.")
    if role == "cost":
        return parse_costs(table, name, source, reading).alias(role)
    # Streaming uses every core, which matters once the distinct values outgrow the CPU's cache.
    return column.to_frame(role).lazy().cast(pl.Categorical).collect(engine="streaming")[role]


def _note_how_cells_are_read(
    names: list[str], kind: str, reading: Reading, notes: list[str], *, plain: bool
) -> None:
    """`names` are the columns of scores or grades. If `plain`, no role says what they mean."""
    lower = [n for n in names if any(matches(n, pattern) for pattern in reading.lower_is_better)]
    if reading.threshold is not None:
        meaning = "right" if kind == "correct" else "a pass"
        notes.append(f"Scores of {reading.threshold:g} or more are {meaning}.")
    elif kind == "correct" and plain:
        notes.append(
            "There is no truth column, so 1, true, yes and pass were read as right, and 0, false, "
            "no and fail as wrong."
        )
    if lower:
        notes.append(f"The other way round, lower is better in {listing(lower)}.")
    if doubtful := [
        n for n in names if _FAILURE_COLUMNS.fullmatch(column_key(n)) and n not in lower
    ]:
        warning = f"In {listing(doubtful)}, 1, true, yes and high scores were read as good."
        notes.append(Caution(f"{warning} If they mark failures, give --lower-is-better NAME."))


def _warn_of_unread_agents(
    table: pl.DataFrame, roles: dict[str, str], source: str, notes: list[str]
) -> None:
    """A wide table whose key is called "correct" or "answer" looks like the file of one agent."""
    name = roles.get("correct") or roles["answer"]
    others = [other for other in table.columns[1:] if other not in roles.values()]
    alike = [
        other
        for other in others
        if table[other].dtype == table[name].dtype == pl.String
        and 2 * (table[other] == table[name]).sum() > table[other].count()
    ]
    if alike:
        read = f"{source} was read as one agent, from its column {name!r}, without {listing(alike)}"
        advice = f"If those are agents and {name!r} is the key, give --column truth={name}"
        notes.append(Caution(f"{read}. {advice}."))
