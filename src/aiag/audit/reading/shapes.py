"""Bring a long or a wide table into one form: a row for each cell."""

import re
from collections.abc import Sequence
from pathlib import Path

import polars as pl

from aiag.audit.outcomes import Caution, listing, matches
from aiag.audit.reading.assemble import NUMBERED
from aiag.audit.reading.options import Reading
from aiag.audit.reading.values import comparable, parse_costs, parse_scores
from aiag.errors import InputError
from aiag.tables import ROW, column_key, parse_bools
from aiag.tables.values import MEANINGS

ROLES = ("item", "agent", "correct", "answer", "truth", "group", "family", "draw", "cost", "reason")
_SYNONYMS = {
    "item": ("item_id", "id", "sample_id", "question_id", "example_id", "case_id", "case"),
    "truth": ("ground_truth", "gold", "target", "label"),
    "group": ("category",),
    "draw": ("epoch", "trial"),
    "correct": ("is_correct",),
    "reason": ("reasons", "reasoning"),
}
_AGENT_SYNONYMS = ("judge", "grader", "model")
_NAMES_A_FAILURE = re.compile(r"(.*_)?(fail(s|ed|ure)?|wrong|incorrect|errors?|miss(ed)?)")
_PROSE = re.compile(r"question|prompt|input|text|(note|comment|remark)s?|column_1|unnamed:_0|index")
_UPSIDE_DOWN = (
    "In {}, 1, true and yes were read as right. If they mark failures, this audit is upside "
    "down: swap the values."
)


def header_marks(reading: Reading) -> list[str]:
    unknown = [role for role in reading.columns if role not in ROLES]
    if unknown:
        raise InputError(f"No column has the role {unknown[0]!r}. Roles: {', '.join(ROLES)}.")
    return [*ROLES, *_SYNONYMS["item"], *reading.columns.values()]


def to_cells(
    table: pl.DataFrame,
    source: str,
    reading: Reading,
    agents: Sequence[str] | None,
    notes: list[str],
) -> list[pl.DataFrame]:
    """Frames with `ROW`, item, agent, and whichever other roles the table fills."""
    ignored = {column_key(name) for name in reading.ignore}
    table = table.drop(name for name in table.columns if column_key(name) in ignored)
    roles = find_roles(table, source, reading, notes)
    has_truth = "truth" in roles or reading.truth is not None
    # Beside a truth, a score is no grade of the agent but its verdict on the item.
    verdicts = reading.threshold is not None and has_truth and "correct" not in roles
    if verdicts:
        if "truth" in roles:
            parse_bools(table, roles["truth"], source, "With --threshold, it must be pass or fail.")
        notes.append(f"Scores of {reading.threshold:g} or more are a pass, to match the truth.")
    elif reading.threshold is not None:
        notes.append(f"Scores of {reading.threshold:g} or more are right.")

    def column(role: str, name: str) -> pl.Series:
        if verdicts and role == "answer":
            return column("correct", name).cast(pl.String).cast(pl.Categorical).alias(role)
        return _role_column(table, role, name, source, reading)

    shared = pl.DataFrame([table[ROW], *(column(role, name) for role, name in roles.items())])
    if "item" not in roles:
        if "agent" in roles:
            raise InputError(_missing(source, table, "item"))
        if all(name.lower() in MEANINGS for name in table.columns[1:]):
            raise InputError(f"{source} starts with outcomes. Add a header that names the agents.")
        notes.append(f"{source} has no column 'item', so its row numbers name the items.")
        shared = shared.with_columns(
            pl.lit(True).alias(NUMBERED), item=pl.col(ROW).cast(pl.String).cast(pl.Categorical)
        )
    if "correct" in roles or "answer" in roles:
        if "correct" not in roles and not has_truth:
            raise InputError(
                f"{source} has answers, but nothing says which are right. Add a column 'truth' or "
                "'correct', or give --truth FILE. If they are the key, give --column truth=answer."
            )
        if "agent" in roles:
            return [shared]
        _note_unread_agents(table, roles, source, notes)
        return [_of_agent(shared, Path(source).stem)]
    if "agent" in roles:
        raise InputError(_missing(source, table, "answer" if has_truth else "correct"))

    names = _agent_columns(table, roles, source, agents, notes)
    if not has_truth:
        notes.append(
            "There is no truth column, so 1, true, yes and pass were read as right, and 0, false, "
            "no and fail as wrong."
        )
        if inverse := [name for name in names if _NAMES_A_FAILURE.fullmatch(column_key(name))]:
            notes.append(Caution(_UPSIDE_DOWN.format(listing(inverse))))
    role = "answer" if has_truth else "correct"
    shared = shared.drop("cost", "family", "reason", strict=False)  # These belong to no one agent.
    frames = [_of_agent(shared, name).with_columns(column(role, name)) for name in names]
    if "truth" in roles and not agents:
        _refuse_strangers(frames, source)
    return frames


def find_roles(
    table: pl.DataFrame, source: str, reading: Reading, notes: list[str]
) -> dict[str, str]:
    """The column that plays each role."""
    free = {column_key(name): name for name in table.columns[1:]}
    roles = {}
    for role, name in reading.columns.items():
        if column_key(name) not in free:
            raise InputError(_missing(source, table, role, name))
        roles[role] = free.pop(column_key(name))
    roles |= {role: free.pop(role) for role in ROLES if role in free and role not in roles}
    for role, synonyms in (_SYNONYMS | {"agent": _AGENT_SYNONYMS}).items():
        if role == "agent" and not roles.keys() & {"correct", "answer"}:
            continue  # In a wide table, "judge" may well be an agent's name.
        key = next((key for key in synonyms if key in free), None)
        if role not in roles and key:
            roles[role] = free.pop(key)
            notes.append(f"The column {roles[role]!r} was read as {role!r}.")
    first = table.columns[1]
    if "item" not in roles and column_key(first) in {"column_1", "unnamed:_0"}:
        roles["item"] = first
    return roles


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
    if role == "correct":
        return parse_scores(table, name, source, reading.threshold).alias(role)
    if role == "cost":
        return parse_costs(table, name, source).alias(role)
    # Streaming uses every core, which matters once the distinct values outgrow the CPU's cache.
    return column.to_frame(role).lazy().cast(pl.Categorical).collect(engine="streaming")[role]


def _of_agent(frame: pl.DataFrame, name: str) -> pl.DataFrame:
    return frame.with_columns(agent=pl.lit(name).cast(pl.Categorical))


def _agent_columns(
    table: pl.DataFrame,
    roles: dict[str, str],
    source: str,
    agents: Sequence[str] | None,
    notes: list[str],
) -> list[str]:
    names = [name for name in table.columns[1:] if name not in roles.values()]
    if agents and all(any(matches(name, agent) for name in names) for agent in agents):
        return [name for name in names if any(matches(name, agent) for agent in agents)]
    prose = [name for name in names if _PROSE.fullmatch(column_key(name))]
    if prose:
        notes.append(f"Not read as agents: {listing(prose)}.")
    if len(prose) == len(names):
        raise InputError(_missing(source, table, "correct"))
    return [name for name in names if name not in prose]


def _note_unread_agents(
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


def _refuse_strangers(frames: list[pl.DataFrame], source: str) -> None:
    """Beside a truth, any stray column would pass for an agent that is always wrong."""
    truths = frames[0]["truth"].drop_nulls().unique().cast(pl.String)
    for frame in frames:
        if frame["answer"].is_null().all() or (frame["answer"] == frame["truth"]).any():
            continue
        answers = comparable(frame["answer"].drop_nulls().unique().cast(pl.String), truths)
        if not answers.is_in(comparable(truths, truths).implode()).any():
            raise InputError(
                f"{source}: the column {frame['agent'][0]!r} never holds one of the truth's values "
                f"({listing(truths.sort(), 4)}). Leave it out with --ignore or, if it is "
                "an agent, name the agents with --agents. If it holds the agents' names, give "
                "--column agent=NAME and --column answer=NAME."
            )


def _missing(source: str, table: pl.DataFrame, role: str, name: str = "") -> str:
    return (
        f"{source} has no column {name or role!r}, only {listing(table.columns[1:], 20)}. "
        f"Name it with --column {role}=NAME."
    )
