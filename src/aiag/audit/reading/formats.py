"""One mapping from any fields to roles, and the formats of other tools described in it."""

import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

import polars as pl

from aiag.audit.reading.options import Reading
from aiag.audit.reading.samples import LoggedRun, Score
from aiag.audit.reading.values import is_outcome
from aiag.errors import InputError
from aiag.tables import ROW, column_key, unnest
from aiag.wording import listing

_FIELD = re.compile(r"\{([^{}]+)\}")


@dataclass(frozen=True)
class Format:
    """A file is of this format if it has the fields in `marks`.

    `roles` are templates, as in `Reading.columns`. With a `scorer` the file is a log of models,
    and its roles are those of a `Score`. Without roles it is a wide table.
    """

    tool: str
    marks: str
    roles: Mapping[str, str] = field(default_factory=dict)
    ignore: str = ""
    threshold: float | None = None
    scale: tuple[float, float] | None = None


FORMATS = [
    Format(
        "MT-Bench",
        "question_id model judge score turn",
        {"item": "{question_id}/{turn}", "model": "{model}"}
        | {"scorer": "{judge.0}", "value": "{score}"},
        scale=(0, 10),
    ),
    *(
        Format(
            "MT-Bench, pairwise",
            "question_id model_1 model_2 g1_winner g2_winner judge turn",
            {"item": "{question_id}/{turn}/{model_1}/{model_2}", "agent": "{judge.0}"}
            | {"answer": f"{{g{game}_winner}}", "order": f"model_{game}"},
        )
        for game in (1, 2)
    ),
    Format(
        "AlpacaEval",
        "instruction generator_2 annotator preference",
        {"item": "{instruction}", "model": "{generator_2}"}
        | {"scorer": "{annotator}", "value": "{preference}"},
        threshold=math.nextafter(1.5, 2),  # 1.5 is a draw, as 0 once was.
        scale=(0, 2),
    ),
    Format(
        "HELM",
        "instance_id train_trial_index stats.name.name",
        {"item": "{instance_id}", "draw": "{train_trial_index}{perturbation}"}
        | {"scorer": "{stats.name.name}", "value": "{stats.mean}"},
    ),
    *(
        Format(
            "DeepEval",
            f"{cases}.metricsData.success",
            {"item": f"{{{cases}.name}}", "input": f"{{{cases}.input}}"}
            | {
                role: f"{{{cases}.metricsData.{name}}}"
                for role, name in {"agent": "name", "score": "success", "graded": "score"}.items()
            }
            | {"crash": f"{{{cases}.metricsData.error}}"},
        )
        for outer in ("", "testRunData.")
        for cases in (f"{outer}testCases", f"{outer}conversationalTestCases")
    ),
    Format(
        "Ragas",
        "user_input",
        ignore="response multi_responses reference retrieved_contexts reference_contexts rubrics "
        "retrieved_context_ids reference_context_ids reference_tool_calls reference_topics "
        "persona_name query_style query_length",
    ),
    Format(
        "Ragas",
        "question answer contexts faithfulness",
        ignore="answer contexts ground_truth ground_truths",
    ),
]
MARKS = ("testCases", "testRunData")  # A document with such a key is one row, whatever it lists.


def paths(template: str) -> list[str]:
    return _FIELD.findall(template)


def fill(table: pl.DataFrame, templates: Mapping[str, str], source: str) -> pl.DataFrame:
    """The table with a column for each template. An absent or empty field adds no text."""
    table = unnest(table, [path for each in templates.values() for path in paths(each)], source)
    names = {column_key(name): name for name in table.columns if table.schema[name] == pl.String}

    def filled(template: str) -> pl.Expr:
        parts = [
            pl.col(names[column_key(part)]) if place % 2 else pl.lit(part)
            for place, part in enumerate(_FIELD.split(template))
            if place % 2 == 0 or column_key(part) in names
        ]
        return pl.concat_str(parts, ignore_nulls=True).replace("", None)

    return table.with_columns(**{name: filled(each) for name, each in templates.items()})


def known_parts(
    table: pl.DataFrame, path: Path, reading: Reading, notes: list[str]
) -> Iterator[LoggedRun | tuple[pl.DataFrame, Reading]]:
    """The runs or tables that a file of a known format holds. Named columns turn this off."""
    if reading.columns.keys() - {"item"}:
        return
    for known in FORMATS:
        marks = known.marks.split()
        opened = unnest(table, [mark for mark in marks if "." in mark], path)
        if not {*map(column_key, marks)} <= {*map(column_key, opened.columns)}:
            continue
        if not known.roles:
            if found := [name for name in known.ignore.split() if name in table.columns]:
                notes.append(f"Read as the output of {known.tool}, without {listing(found)}.")
                unused = [name for name in found if name not in reading.columns.values()]
                yield table, replace(reading, ignore=[*reading.ignore, *unused])
            continue
        notes.append(f"Read as the output of {known.tool}.")
        own = {
            role: name if paths(name) else f"{{{name}}}" for role, name in reading.columns.items()
        }
        roles = {**known.roles, **own}
        rows = _tidied(fill(opened, roles, str(path)).select(ROW, *roles), reading)
        if "scorer" in roles:
            yield from _runs(rows, path, known)
        else:
            yield rows, replace(reading, columns={})


def _tidied(rows: pl.DataFrame, reading: Reading) -> pl.DataFrame:
    if "answer" in rows.columns:
        rows = rows.with_columns(pl.col("answer").replace("error", None))
    if "crash" in rows.columns:
        grade = pl.col("score" if reading.threshold is None else "graded")
        rows = rows.with_columns(score=pl.when(pl.col("crash").is_null()).then(grade))
        rows = rows.drop("crash", "graded").drop_nulls("agent")
    if "input" in rows.columns and rows.n_unique(["item", "input"]) > rows.n_unique("item"):
        rows = rows.with_columns(item=pl.concat_str("item", "input", separator="/"))
    return rows


def _runs(rows: pl.DataFrame, path: Path, known: Format) -> Iterator[LoggedRun]:
    task = known.tool
    if "model" not in rows.columns:  # HELM's folders are named like mmlu:subject=law,model=gpt-4.
        folder = path.resolve().parent.name
        named = re.search(r"[:,]model=([^,]+)", folder)
        task = folder.replace(named[0], "") if named else task
        rows = rows.with_columns(model=pl.lit(named[1] if named else folder))
    if rows["item"].null_count() or rows["model"].null_count():
        raise InputError(f"{path} is like the output of {known.tool}, but lacks an id or a model.")
    for (model,), part in rows.group_by("model", maintain_order=True):
        scores = [
            Score(row["item"], row.get("draw", 1), row["scorer"], row["value"])
            for row in part.iter_rows(named=True)
        ]
        yield LoggedRun(str(path), model, task, scores, known.threshold, known.scale)


_LIKE_A_TRUTH = re.compile(r"(?i)(\b|_)(gold|truth|human|expected|target)(\b|_)")


def advice(table: pl.DataFrame, source: str) -> str:
    """For a file that could not be read: its fields, and the options that would likely read it."""
    table = table.head(100).drop(ROW)
    for _ in range(5):
        nested = [f"{column.name}.*" for column in table if _holds_objects(column)]
        table = unnest(table.head(100), nested, source)
    texts = [column for column in table if column.dtype == pl.String and column.count()]
    texts = [column for column in texts if column.n_unique() > 1] or texts
    outcomes = [column.name for column in texts if is_outcome(column).all()]
    numbers = [c.name for c in texts if c.cast(pl.Float64, strict=False).count() == c.count()]
    ids = [c.name for c in texts if c.n_unique() == len(c) or re.search(r"(?i)id$", c.name)]
    options = [f"--column item={name}" for name in ids[:1]]
    agents = [column.name for column in texts if re.search("(?i)(model|judge|by)$", column.name)]
    options += [f"--column agent={name}" for name in agents if name not in outcomes][:1]
    truths = [column.name for column in texts if _LIKE_A_TRUTH.search(column.name)][:1]
    options += [f"--column truth={name}" for name in truths]
    taken = {*ids[:1], *truths}
    outcomes = [name for name in outcomes if name not in taken]
    scores = outcomes or [name for name in numbers if name not in taken]
    if len(scores) > 1 and not agents:
        options.append(f"--agents {','.join(scores)}")
    elif scores:
        options.append(f"--column score={scores[0]}")
    hint = f" Try {' '.join(options)}{'' if outcomes else ' --threshold X'}" if scores else ""
    return f"Its fields are {listing(table.columns, 40)}.{hint}"


def _holds_objects(column: pl.Series) -> bool:
    texts = column if column.dtype == pl.String else column.explode()
    return bool(texts.count() and texts.str.contains(r'(?s)^\{".*\}$').all())
