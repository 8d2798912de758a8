"""Bring a long or a wide table into one form: a row for each cell."""

import re
from collections.abc import Iterator, Sequence

import polars as pl

from aiag.audit.outcomes import Caution, matches
from aiag.audit.reading.assemble import NUMBERED, TEXT
from aiag.audit.reading.formats import MARKS, advice, fill, paths
from aiag.audit.reading.options import Reading
from aiag.audit.reading.values import (
    comparable,
    is_outcome,
    numbers,
    parse_costs,
    parse_scores,
    parse_truths,
)
from aiag.errors import InputError
from aiag.tables import ROW, column_key, unnest
from aiag.tables.values import MEANINGS
from aiag.wording import listing

_IDS = ("item_id", "id", "sample_id", "question_id", "example_id", "case_id", "case")
_SYNONYMS = {
    "item": " ".join([*_IDS, "instance_id", "task_id"]),
    "agent": "judge grader model",
    "correct": "is_correct",
    "answer": "",
    "score": "score verdict vote grade rating pass passed success prediction",
    "truth": "ground_truth gold target label",
    "group": "category",
    "family": "",
    "draw": "epoch trial",
    "order": "shown_first first_shown",
    "cost": "",
    "reason": "reasons reasoning",
}
ROLES = tuple(_SYNONYMS)
_BY_A_PERSON = re.compile(
    r"(.*_)?(human|person|manual|gold(en)?|(ground)?truth)s?(_.*|\d+|label|score)?|y_true|labels|"
    r"(expert|annotator|reviewer|true|expected|actual|gt)_?(\d*|label|verdict|score|rating|answer)|"
    r"(reference|correct)_(label|verdict)"
)
_VERDICTS = {"verdict", "vote", "prediction"}  # These are never grades of the agent.
_TEXTS = re.compile(r"claim|question|prompt|(user_)?input|instruction|text|task|work")
_NAMES_A_FAILURE = re.compile(r"(.*_)?(fail(s|ed|ure)?|wrong|incorrect|errors?|miss(ed)?)")
_PROSE = re.compile(rf"{_TEXTS.pattern}|(note|comment|remark)s?|column_1|unnamed:_0|index")
_UPSIDE_DOWN = (
    "In {}, 1, true and yes were read as right. If they mark failures, this audit is upside "
    "down: swap the values."
)


def header_marks(reading: Reading) -> list[str]:
    unknown = [role for role in reading.columns if role not in ROLES]
    if unknown:
        raise InputError(f"No column has the role {unknown[0]!r}. Roles: {', '.join(ROLES)}.")
    named = [path for name in reading.columns.values() for path in paths(name) or [name]]
    outer = [name.partition(".")[0] for name in named]
    roles = [role for role in ROLES if role not in ("score", "order")]
    return [*roles, *_IDS, *MARKS, *named, *outer]


def to_cells(
    table: pl.DataFrame,
    source: str,
    reading: Reading,
    agents: Sequence[str] | None,
    notes: list[str],
) -> list[pl.DataFrame]:
    """Frames with `ROW`, item, and whichever other roles the table fills.

    One without `agent` holds the outcomes of a single agent, which its file will name.
    """
    table = unnest(table, agents or (), source)
    table = with_named_columns(table, source, reading)
    roles = find_roles(table, source, reading, notes, agents)
    answered = reading.verdicts or "truth" in roles or reading.truth is not None
    cell = next((role for role in ("correct", "answer", "score") if role in roles), None)
    if cell is None and "agent" in roles:
        raise InputError(_missing(source, table, "answer" if answered else "correct"))
    answered |= cell == "score" and column_key(roles["score"]) in _VERDICTS
    names = [] if cell else _agent_columns(table, roles, source, agents, notes)
    if cell == "score":
        roles["answer" if answered else "correct"] = roles.pop("score")
    elif "score" in roles:
        del roles["score"]
    if reading.threshold is not None:
        meaning = "are right" if "correct" in roles or not answered else "are a pass"
        notes.append(f"Scores of {reading.threshold:g} or more {meaning}.")
    if not answered and cell in (None, "score"):
        _note_outcome_words(names or [roles["correct"]], notes)

    def outcomes(role: str, columns: list[str]) -> list[pl.Series]:
        if role == "answer" and (reading.threshold is None or "correct" in roles):
            return [_role_column(table, role, name, source) for name in columns]
        try:
            passes = parse_scores(table, columns, source, reading, notes)
        except InputError as error:
            raise InputError(f"{error} {advice(table, source)}") from None
        # Beside a truth, a score is no grade of the agent but its verdict on the item.
        kind = pl.Boolean if role == "correct" else pl.Categorical
        return [
            (p if role == "correct" else p.cast(pl.String)).cast(kind).alias(role) for p in passes
        ]

    if "truth" in roles and "correct" not in roles and table.schema[roles["truth"]] == pl.String:
        table = table.with_columns(parse_truths(table, roles["truth"], source, reading))
    plain = roles | {TEXT + column_key(name): name for name in _item_texts(table, roles)}
    shared = table.select(ROW).with_columns(
        outcomes(role, [name])[0]
        if role in ("correct", "answer")
        else _role_column(table, role, name, source)
        for role, name in plain.items()
    )
    if "item" not in roles:
        if "agent" in roles:
            raise InputError(_missing(source, table, "item"))
        if all(name.lower() in MEANINGS for name in table.columns[1:]) and not cell:
            raise InputError(f"{source} starts with outcomes. Add a header that names the agents.")
        notes.append(f"{source} has no column 'item', so its row numbers name the items.")
        shared = shared.with_columns(
            pl.lit(True).alias(NUMBERED), item=pl.col(ROW).cast(pl.String).cast(pl.Categorical)
        )
    if cell:
        if "agent" not in roles:
            _note_unread_agents(table, roles, source, notes)
        return [shared]
    shared = shared.drop("cost", "family", "reason", strict=False)  # These belong to no one agent.
    columns = outcomes("answer" if answered else "correct", names)
    frames = [of_agent(shared, n).with_columns(c) for n, c in zip(names, columns, strict=True)]
    if "truth" in roles and shared["truth"].count() and not agents:
        _refuse_strangers(frames, source)
    return frames


def with_named_columns(table: pl.DataFrame, source: str, reading: Reading) -> pl.DataFrame:
    """The table with each path and template of `reading.columns`, and less what is ignored."""
    templates = [name for name in reading.columns.values() if paths(name)]
    table = unnest(
        table, [*reading.columns.values(), *(p for t in templates for p in paths(t))], source
    )
    keys = {*map(column_key, table.columns)}
    for role, name in reading.columns.items():
        if absent := [path for path in paths(name) or [name] if column_key(path) not in keys]:
            raise InputError(_missing(source, table, role, absent[0]))
    table = fill(table, {name: name for name in templates}, source)
    used = {column_key(path) for name in templates for path in paths(name)}
    unused = used - {*map(column_key, reading.columns.values())} | {
        *map(column_key, reading.ignore)
    }
    return table.drop(name for name in table.columns if column_key(name) in unused)


def find_roles(
    table: pl.DataFrame,
    source: str,
    reading: Reading,
    notes: list[str],
    agents: Sequence[str] | None = None,
) -> dict[str, str]:
    """The column that plays each role."""
    free = {column_key(name): name for name in table.columns[1:]}
    roles = {}
    for role, name in reading.columns.items():
        if column_key(name) not in free:
            raise InputError(_missing(source, table, role, name))
        roles[role] = free.pop(column_key(name))
    roles |= {r: free.pop(r) for r in ROLES if r in free and r not in roles and r != "score"}
    for role in sorted((role for role in ROLES if role not in roles), key=("score", "agent").count):
        found = [key for key in _SYNONYMS[role].split() if key in free]
        if found and _plays(role, roles, free) and free[found[0]] not in (agents or ()):
            roles[role] = free.pop(found[0])
            notes.append(f"The column {roles[role]!r} was read as {role!r}.")
        elif role == "truth" and "correct" not in roles:
            candidates = [name for name in free.values() if name not in (agents or ())]
            if label := _labels_by_a_person(table, candidates, source):
                roles[role] = free.pop(column_key(label))
                doubt = "If it is a judge, name all judges with --agents."
                notes.append(Caution(f"The column {label!r} was read as the truth. {doubt}"))
    first = table.columns[1]
    if "item" not in roles and column_key(first) in {"column_1", "unnamed:_0"}:
        roles["item"] = first
    return roles


def _labels_by_a_person(table: pl.DataFrame, names: list[str], source: str) -> str | None:
    """Counted as one more judge, a person's labels would flatter the panel."""

    def holds_answers(column: pl.Series) -> bool:
        others = table.select(pl.col(pl.String)).drop(column.name)
        alike = ((other == column).any() for other in others)
        return is_outcome(column).all() or numbers(column).count() > 0 or any(alike)

    found = [name for name in names if _BY_A_PERSON.fullmatch(column_key(name))]
    labels = [name for name in names if column_key(name).endswith("_label")]
    found = found or (labels if len(labels) == 1 and len(names) > 2 else [])
    found = [
        name for name in found if table.schema[name] == pl.String and holds_answers(table[name])
    ]
    if len(found) > 1:
        raise InputError(
            f"{source}: {listing(found)} all look like labels. Give --column truth=NAME."
        )
    return found[0] if found else None


def _item_texts(table: pl.DataFrame, roles: dict[str, str]) -> Iterator[str]:
    """The columns that say what an item is. A "prompt" or "text" may be each agent's own."""
    for name in table.columns:
        if _TEXTS.fullmatch(column_key(name)) and name not in roles.values():
            item = roles.get("item", ROW)
            doubtful = column_key(name) in ("prompt", "text")
            if not doubtful or table.n_unique([item, name]) == table.n_unique(item):
                yield name


def _plays(role: str, roles: dict[str, str], free: dict[str, str]) -> bool:
    """In a wide table, "judge" and "verdict" may well be the names of agents."""
    has_cells = bool(roles.keys() & {"correct", "answer", "score"})
    if role == "agent":
        return has_cells or bool(free.keys() & _SYNONYMS["score"].split())
    if role == "score":
        alone = sum(not _PROSE.fullmatch(key) for key in free) == 1
        return not has_cells and ("agent" in roles or alone)
    return True


def _note_outcome_words(names: list[str], notes: list[str]) -> None:
    notes.append(
        "There is no truth column, so 1, true, yes and pass were read as right, and 0, false, "
        "no and fail as wrong."
    )
    if inverse := [name for name in names if _NAMES_A_FAILURE.fullmatch(column_key(name))]:
        notes.append(Caution(_UPSIDE_DOWN.format(listing(inverse))))


def _role_column(table: pl.DataFrame, role: str, name: str, source: str) -> pl.Series:
    column = table[name]
    if column.dtype != pl.String:
        column = column.list.join(", ")
        table = table.with_columns(column)
    if role in {"item", "agent"} and column.null_count():
        row = table[ROW].filter(column.is_null())[0]
        raise InputError(f"{source}, row {row}: the column {name!r} is empty.")
    if role == "cost":
        return parse_costs(table, name, source).alias(role)
    # Streaming uses every core, which matters once the distinct values outgrow the CPU's cache.
    return column.to_frame(role).lazy().cast(pl.Categorical).collect(engine="streaming")[role]


def of_agent(frame: pl.DataFrame, name: str) -> pl.DataFrame:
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
    absent = f"{source} has no column {name or role!r}. Name it with --column {role}=NAME."
    return f"{absent} {advice(table, source)}"
