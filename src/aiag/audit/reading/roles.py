"""Which column of a table plays which role: item, agent, truth and so on."""

import re
from collections.abc import Iterator, Sequence

import polars as pl

from aiag.audit.outcomes import Caution
from aiag.audit.reading.fields import fill_templates, suggest_options, template_paths
from aiag.audit.reading.options import Reading
from aiag.audit.reading.values import is_outcome
from aiag.errors import InputError
from aiag.tables import ROW, column_key, to_numbers, unnest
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
_ID_NAME = re.compile(r"(.*[_.])?(id|idx|key|no\.?|number|#)|qid|uid|uuid|doc|example|sample")
AGENT_NAMES = re.compile(
    r"(agent|judge|grader|model|annotator|rater|evaluator|system)s?(_name|_id)?"
)
_HUMAN_LABELS = re.compile(
    r"(.*_)?(human|person|manual|gold(en)?|(ground)?truth)s?(_.*|\d+|label|score)?|y_true|labels|"
    r"(expert|annotator|reviewer|true|expected|actual|gt)_?(\d*|label|verdict|score|rating|answer)|"
    r"(reference|correct)_(label|verdict)"
)
_TEXTS = re.compile(r"claim|question|prompt|(user_)?input|instruction|text|task|work")
PROSE = re.compile(rf"{_TEXTS.pattern}|(note|comment|remark)s?|column_1|unnamed:_0|index")


def header_names(reading: Reading) -> list[str]:
    """Return the column names by which a header is found below any title rows."""
    unknown = [role for role in reading.columns if role not in ROLES]
    if unknown:
        raise InputError(f"No column has the role {unknown[0]!r}. Roles: {', '.join(ROLES)}.")
    named = [path for name in reading.columns.values() for path in template_paths(name) or [name]]
    outer = [name.partition(".")[0] for name in named]
    roles = [role for role in ROLES if role not in ("score", "order")]
    return [*roles, *_IDS, "testCases", "testRunData", *named, *outer]  # Those two are DeepEval's.


def with_named_columns(table: pl.DataFrame, source: str, reading: Reading) -> pl.DataFrame:
    """Add a column for each path and template of `reading.columns`, and drop those ignored."""
    templates = [name for name in reading.columns.values() if template_paths(name)]
    table = unnest(
        table,
        [*reading.columns.values(), *(p for t in templates for p in template_paths(t))],
        source,
    )
    keys = {*map(column_key, table.columns)}
    for role, name in reading.columns.items():
        if absent := [
            path for path in template_paths(name) or [name] if column_key(path) not in keys
        ]:
            raise missing_column(source, table, role, absent[0])
    table = fill_templates(table, {name: name for name in templates}, source)
    used = {column_key(path) for name in templates for path in template_paths(name)}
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
    """Return the column of each role: the one named by the user, or one with a usual name."""
    free = {column_key(name): name for name in table.columns[1:]}
    roles = {}
    for role, name in reading.columns.items():
        if column_key(name) not in free:
            raise missing_column(source, table, role, name)
        roles[role] = free.pop(column_key(name))
    roles |= {r: free.pop(r) for r in ROLES if r in free and r not in roles and r != "score"}
    for role in sorted((role for role in ROLES if role not in roles), key=("score", "agent").count):
        found = [key for key in _SYNONYMS[role].split() if key in free]
        if found and _can_play(role, roles, free) and free[found[0]] not in (agents or ()):
            roles[role] = free.pop(found[0])
            notes.append(f"The column {roles[role]!r} was read as {role!r}.")
        elif role == "item" and _holds_ids(table, free):
            roles[role] = free.pop(column_key(table.columns[1]))
            notes.append(f"The column {roles[role]!r} was read as {role!r}.")
        elif role == "truth" and "correct" not in roles:
            candidates = [name for name in free.values() if name not in (agents or ())]
            if label := _human_label_column(table, candidates, source):
                roles[role] = free.pop(column_key(label))
                doubt = "If it is a judge, name all judges with --agents."
                notes.append(Caution(f"The column {label!r} was read as the truth. {doubt}"))
    first = table.columns[1]
    if "item" not in roles and column_key(first) in {"column_1", "unnamed:_0"}:
        roles["item"] = first
    return roles


def _holds_ids(table: pl.DataFrame, free: dict[str, str]) -> bool:
    """Whether the first column is named like an id, or else numbers the rows."""
    key = column_key(table.columns[1])
    if key not in free or len(free) < 2 or PROSE.fullmatch(key) or AGENT_NAMES.fullmatch(key):
        return False
    column = table[free[key]]
    return is_numbering(column) or bool(_ID_NAME.fullmatch(key) and column.is_unique().all())


def is_numbering(column: pl.Series) -> bool:
    """Whether a column counts up by one, for longer than a judge's scores would by chance."""
    if column.dtype != pl.String or len(column) < 6 or column.null_count():
        return False
    return all(
        (to_numbers(part).diff()[1:] == 1).fill_null(False).all() for part in (column[:6], column)
    )


def _human_label_column(table: pl.DataFrame, names: list[str], source: str) -> str | None:
    """Find a column of a person's labels, which would flatter the panel as one more judge."""

    def holds_answers(column: pl.Series) -> bool:
        others = table.select(pl.col(pl.String)).drop(column.name)
        alike = ((other == column).any() for other in others)
        return is_outcome(column).all() or to_numbers(column).count() > 0 or any(alike)

    found = [name for name in names if _HUMAN_LABELS.fullmatch(column_key(name))]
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


def item_text_columns(table: pl.DataFrame, roles: dict[str, str]) -> Iterator[str]:
    """Yield the columns that hold an item's text. A "prompt" or "text" may differ by agent."""
    for name in table.columns:
        if _TEXTS.fullmatch(column_key(name)) and name not in roles.values():
            item = roles.get("item", ROW)
            doubtful = column_key(name) in ("prompt", "text")
            if not doubtful or table.n_unique([item, name]) == table.n_unique(item):
                yield name


def _can_play(role: str, roles: dict[str, str], free: dict[str, str]) -> bool:
    """In a wide table, "judge" and "verdict" may well be the names of agents."""
    has_cells = bool(roles.keys() & {"correct", "answer", "score"})
    if role == "agent":
        return has_cells or bool(free.keys() & _SYNONYMS["score"].split())
    if role == "score":
        alone = sum(not PROSE.fullmatch(key) for key in free) == 1
        return not has_cells and ("agent" in roles or alone)
    return True


def missing_column(source: str, table: pl.DataFrame, role: str, name: str = "") -> InputError:
    absent = f"{source} has no column {name or role!r}. Name it with --column {role}=NAME."
    return InputError(f"{absent} {suggest_options(table, source)}")
