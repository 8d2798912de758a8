"""Read outcome tables from files, logs, data frames and arrays."""

import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from aiag.audit.outcomes import Caution, Outcomes
from aiag.audit.reading.assemble import NUMBERED, SOURCE, Assembler, encode
from aiag.audit.reading.files import input_files
from aiag.audit.reading.formats import split_by_format
from aiag.audit.reading.judges import check_one_scale
from aiag.audit.reading.logged_runs import LoggedRun, runs_as_table
from aiag.audit.reading.logs import read_log
from aiag.audit.reading.options import Reading
from aiag.audit.reading.roles import find_roles, header_names
from aiag.audit.reading.shapes import to_cells, with_agent, without_summary_rows
from aiag.audit.reading.values import loose_ids, normalize, parse_truths
from aiag.errors import InputError
from aiag.tables import ROW, as_text, read_table
from aiag.wording import counted, listing

__all__ = ["Reading", "read_outcomes"]


def read_outcomes(
    data: Any, reading: Reading | None = None, *, agents: Sequence[str] | None = None
) -> Outcomes:
    """Read one source, or a list of them, into one outcome table.

    A source is a table file, another tool's log, a folder of either, a polars or pandas frame, a
    mapping of columns, a list of rows, or an array with a row for each item and a column for
    each agent: true where right, NaN where unscored.
    With `agents`, the other columns of a wide table are not read.
    """
    if isinstance(data, Outcomes):
        return data
    reading = reading or Reading()
    agents = [agents] if isinstance(agents, str) else agents
    if reading.threshold is not None and not math.isfinite(reading.threshold):
        raise InputError("The threshold must be a number.")
    if reading.scale and not reading.scale[0] < reading.scale[1]:
        raise InputError("A scale runs from its lowest score to its highest, such as 1,10.")
    marks = header_names(reading)
    notes: list[str] = []
    sources: list[str] = []
    frames: list[pl.DataFrame] = []
    runs: list[LoggedRun] = []

    def add(table: pl.DataFrame, source: str, how: Reading) -> None:
        index = pl.lit(len(sources), pl.UInt16).alias(SOURCE)
        frames.extend(f.with_columns(index) for f in to_cells(table, source, how, agents, notes))
        sources.append(source)

    for source in _sources(data, reading.truth, notes):
        if not isinstance(source, Path):
            add(as_text(_as_frame(source), marks, "the table"), "the table", reading)
        elif (logged := read_log(source, reading, notes)) is not None:
            runs += logged
        else:
            table = read_table(source, marks, encoding=reading.encoding, sheet=reading.sheet)
            for part in split_by_format(table, source, reading, notes):
                if isinstance(part, LoggedRun):
                    runs.append(part)
                else:
                    add(part[0], os.fsencode(source).decode(errors="replace"), part[1])
            del table, part  # The text is several times the size of the cells.
    if runs or not frames:
        table, how = runs_as_table(runs, reading, notes)
        add(table, "the logs", how)
    rows = pl.concat(_with_agents(frames, sources, notes), how="diagonal", rechunk=False)
    frames.clear()
    if "score" in rows.columns and reading.threshold and not (reading.scale or agents):
        check_one_scale(rows.select("agent", "score"), reading.threshold)
    if NUMBERED in rows.columns and len(sources) > 1:
        notes.append(Caution("The files are joined row by row, so their order must be the same."))
    if reading.truth is not None:
        rows = _with_truth(rows, reading, marks, notes)
    outcomes = Assembler(rows, sources, notes).outcomes()
    named = [source for source in sources if source != "the logs"] + [run.source for run in runs]
    return replace(outcomes, sources=tuple(dict.fromkeys(named)))


def _sources(data: Any, truth: str | Path | None, notes: list[str]) -> list[Any]:
    several = isinstance(data, list | tuple) and all(
        isinstance(each, str | PathLike) or hasattr(each, "columns") for each in data
    )
    found: dict[object, Any] = {}
    for source in data if several else [data]:
        if isinstance(source, str | PathLike):
            found |= {path.resolve(): path for path in input_files(Path(source), notes, truth)}
        else:
            found[id(source)] = source
    if truth is not None and len(found) > 1:  # A pattern such as *.csv takes it in.
        found.pop(Path(truth).resolve(), None)
    if not found:
        raise InputError("There is nothing to read.")
    return list(found.values())


def _with_agents(
    frames: list[pl.DataFrame], sources: list[str], notes: list[str]
) -> list[pl.DataFrame]:
    """Name each agent after its file or, where two of one name share items, its folder."""
    nameless = [frame for frame in frames if "agent" not in frame.columns]
    paths = [Path(sources[frame[SOURCE][0]]).absolute() for frame in nameless]
    common = set.intersection(*[{*enumerate(path.parent.parts)} for path in paths] or [set()])
    folders = [
        [p for i, p in enumerate(path.parent.parts) if (i, p) not in common] for path in paths
    ]
    namings = [
        [path.stem for path in paths],
        ["/".join(folder) or path.stem for folder, path in zip(folders, paths, strict=True)],
        ["/".join([*folder, path.stem]) for folder, path in zip(folders, paths, strict=True)],
    ]

    def apart(names: list[str]) -> bool:
        items = [
            with_agent(f.select("item").unique(), n) for f, n in zip(nameless, names, strict=True)
        ]
        return len({*names}) == len(names) or not pl.concat(items).is_duplicated().any()

    names = next(filter(apart, namings), namings[0])
    if names is not namings[0]:
        notes.append("Files of one name share items, so their folders name the agents.")
    name = iter(names)
    return [
        frame if "agent" in frame.columns else with_agent(frame, next(name)) for frame in frames
    ]


def _as_frame(data: Any) -> pl.DataFrame:
    try:
        if isinstance(data, pl.DataFrame | pl.LazyFrame):
            return data.lazy().collect()
        if hasattr(data, "notna"):  # From pandas, by way of lists, which needs no pyarrow.
            data = data.reset_index() if any(data.index.names) else data
            data = data.astype(object).where(data.notna(), None).to_dict("list")
        if isinstance(data, Mapping):
            return pl.DataFrame({str(name): cells for name, cells in data.items()}, strict=False)
        if isinstance(data, Sequence) and isinstance(data[0], Mapping):
            return pl.DataFrame(data, infer_schema_length=None, strict=False)
        array = np.asarray(data, float)
        items, agents = array.shape
    except (TypeError, ValueError, pl.exceptions.PolarsError) as error:
        raise InputError(
            "Expected a file, a data frame, or an array with a row for each item and a column "
            f"for each agent ({error})."
        ) from error
    columns = {f"agent {column + 1}": array[:, column] for column in range(agents)}
    return pl.DataFrame({"item": np.arange(items), **columns})


def _with_truth(
    rows: pl.DataFrame, reading: Reading, marks: list[str], notes: list[str]
) -> pl.DataFrame:
    source = str(reading.truth)
    if "answer" not in rows.columns:
        hint = "If the column 'correct' holds verdicts, name it with --column answer=NAME."
        raise InputError(f"The input has no answers to compare with {source}. {hint}")
    table = read_table(source, marks, encoding=reading.encoding)
    named = {role: name for role, name in reading.columns.items() if name in table.columns}
    roles = find_roles(table, source, Reading(columns=named), [])
    others = [name for name in table.columns[1:] if name != roles.get("item")]
    if "item" not in roles or ("truth" not in roles and len(others) != 1):
        raise InputError(f"{source} needs the columns 'item' and 'truth'.")
    table = without_summary_rows(table, roles["item"], source, notes)
    truths = table.select(ROW, item=roles["item"], truth=roles.get("truth", others[0])).drop_nulls()
    if truths["truth"].dtype != pl.String:
        raise InputError(f"{source}: a truth must be one value, not a list.")
    item, items = encode(rows["item"])
    # Ids match loosely too, unless that would merge two different ones.
    is_safe = all(loose_ids(ids).n_unique() == ids.n_unique() for ids in (truths["item"], items))
    form = loose_ids if is_safe else normalize
    truths = truths.with_columns(
        form(truths["item"]), parse_truths(truths, "truth", source, reading)
    )
    truths = truths.unique(["item", "truth"], maintain_order=True)
    if (twice := truths.filter(pl.col("item").is_duplicated())).height:
        row, again, *_ = twice.filter(item=twice["item"][0])[ROW]
        raise InputError(f"{source} gives {twice['item'][0]!r} two truths: rows {row} and {again}.")
    truth = form(items).replace_strict(truths["item"], truths["truth"], default=None)
    absent = truths["item"].filter(~truths["item"].is_in(form(items).implode()))
    if len(absent) == len(truths) > 0:
        raise InputError(f"No item of {source} is in the input, which has {listing(items, 3)}.")
    if len(absent):
        count = counted(len(absent), "labelled item")
        notes.append(Caution(f"The input lacks {count} of {source}: {listing(absent, 3)}."))
    return rows.with_columns(truth=truth.cast(pl.String).cast(pl.Categorical).gather(item))
