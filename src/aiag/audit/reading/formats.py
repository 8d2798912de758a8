"""The tables that MT-Bench, AlpacaEval, HELM and Ragas write."""

import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl

from aiag.audit.reading.fields import fill_templates, template_paths
from aiag.audit.reading.logged_runs import LoggedRun, Score
from aiag.audit.reading.options import Reading
from aiag.errors import InputError
from aiag.tables import ROW, column_key, unnest
from aiag.wording import listing


@dataclass(frozen=True)
class Format:
    """A file is of this format if it has the fields in `marks`.

    `roles` are templates, as in `Reading.columns`. With a `scorer` the file is a log of models,
    and its roles are the `model`, the `task` and the fields of a `Score`. `lower_is_better` is a
    pattern for the names of such scorers.
    """

    tool: str
    marks: str
    roles: Mapping[str, str]
    threshold: float | None = None
    scale: tuple[float, float] | None = None
    lower_is_better: str = "$^"


FORMATS = [
    Format(
        "MT-Bench",
        "question_id model judge score turn",
        {"item": "{question_id}/{turn}", "model": "{model}", "task": "MT-Bench"}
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
        # A win against one baseline says nothing of another, so each is a task of its own.
        {"item": "{instruction}", "model": "{generator_2}", "task": "baseline {generator_1}"}
        | {"scorer": "{annotator}", "value": "{preference}", "output": "{output_2}"},
        threshold=math.nextafter(1.5, 2),  # 1.5 is a draw, as 0 once was.
        scale=(0, 2),
    ),
    Format(
        "HELM",
        "instance_id train_trial_index stats.name.name",
        {"item": "{instance_id}", "draw": "{train_trial_index}{perturbation}"}
        | {"scorer": "{stats.name.name}", "value": "{stats.mean}"},
        lower_is_better="toxic|bias|perplexity|bits_per_byte|distance|difference|runtime|_cost",
    ),
]
_RAGAS_MARKS = (
    "user_input",
    "retrieved_contexts",
    "response reference",
    "question answer contexts",
)
_RAGAS_INPUTS = (
    "response multi_responses reference retrieved_contexts reference_contexts rubrics "
    "retrieved_context_ids reference_context_ids reference_tool_calls reference_topics "
    "persona_name query_style query_length"
)
_RAGAS_INPUTS_BEFORE_0_2 = "answer contexts ground_truth ground_truths"

Part = LoggedRun | tuple[pl.DataFrame, Reading]


def split_by_format(
    table: pl.DataFrame, path: Path, reading: Reading, notes: list[str]
) -> list[Part]:
    """Return the runs that a tool's table holds, or else tables and how to read each.

    Naming any column but the item turns this off.
    """
    if reading.columns.keys() - {"item"}:
        return [(table, reading)]
    parts = [part for known in FORMATS for part in _parts(table, path, known, reading, notes)]
    return parts or [(table, _reading_for_ragas(table, reading, notes))]


def _parts(
    table: pl.DataFrame, path: Path, known: Format, reading: Reading, notes: list[str]
) -> Iterator[Part]:
    marks = known.marks.split()
    table = unnest(table, [mark for mark in marks if "." in mark], path)
    if not {*map(column_key, marks)} <= {*map(column_key, table.columns)}:
        return
    notes.append(f"Read as the output of {known.tool}.")
    own = {
        r: name if template_paths(name) else f"{{{name}}}" for r, name in reading.columns.items()
    }
    roles = {**known.roles, **own}
    rows = fill_templates(table, roles, str(path)).select(ROW, *roles)
    if "scorer" in roles:
        yield from _runs(rows, path, known)
    else:  # A second judgement of a pair is appended to the file of the first.
        draw = pl.col(ROW).cum_count().over("item", "agent").cast(pl.String)
        rows = rows.with_columns(pl.col("answer").replace("error", None), draw=draw)
        yield rows, replace(reading, columns={})


def _runs(rows: pl.DataFrame, path: Path, known: Format) -> Iterator[LoggedRun]:
    if "model" not in rows.columns:
        task, model = _helm_task_and_model(path.resolve().parent.name)
        rows = rows.with_columns(task=pl.lit(task), model=pl.lit(model))
    if rows["item"].null_count() or rows["model"].null_count():
        raise InputError(f"{path} is like the output of {known.tool}, but lacks an id or a model.")
    scorers = rows["scorer"].drop_nulls().unique()
    lower = {name for name in scorers if re.search(known.lower_is_better, name)}
    for (model, task), part in rows.group_by("model", "task", maintain_order=True):
        fields = part.drop(ROW, "model", "task").iter_rows(named=True)
        scores = [Score(draw=each.pop("draw", None), **each) for each in fields]
        yield LoggedRun(str(path), model, task, scores, known.threshold, known.scale, lower)


def _helm_task_and_model(folder: str) -> tuple[str, str]:
    """HELM names a run's folder like mmlu:subject=law,model=gpt-4,model_deployment=azure_gpt-4."""
    model_setting = r"[:,]model(?:_deployment)?=([^,]+)"
    if not re.search(model_setting, folder):
        return "HELM", folder
    model = re.findall(r"[:,]model=([^,]+)", folder) or re.findall(model_setting, folder)
    return re.sub(model_setting, "", folder), model[0]


def _reading_for_ragas(table: pl.DataFrame, reading: Reading, notes: list[str]) -> Reading:
    """A result of Ragas is a wide table of metrics, beside whichever inputs those needed."""
    marks = next((each for each in _RAGAS_MARKS if {*each.split()} <= {*table.columns}), None)
    is_old = marks == _RAGAS_MARKS[-1]
    if marks is None or (is_old and {"agent", "correct", "truth"} & {*table.columns}):
        return reading
    inputs = _RAGAS_INPUTS_BEFORE_0_2 if is_old else _RAGAS_INPUTS
    found = [n for n in inputs.split() if n in table.columns and n not in reading.columns.values()]
    if found:
        notes.append(f"Read as the output of Ragas, without {listing(found)}.")
    noise = [name for name in table.columns if name.startswith("noise_sensitivity")]
    ignored = {*map(column_key, reading.ignore)}
    lower = [*reading.lower_is_better, *(n for n in noise if column_key(n) not in ignored)]
    return replace(reading, ignore=[*reading.ignore, *found], lower_is_better=lower)
