"""A run as data for other tools: lines to train on, and an outcome table to audit."""

import json
from collections.abc import Iterator
from os import PathLike
from pathlib import Path
from statistics import fmean
from typing import Any, TextIO

import polars as pl

from aiag.engine.results import Result
from aiag.errors import InputError
from aiag.runs.folder import read_run
from aiag.runs.store import reading
from aiag.tables import write_csv


def export_lines(folder: str | PathLike[str], *, calls: bool = False) -> Iterator[dict[str, Any]]:
    """Each finished debate as JSON: `id`, `label`, the result's keys, and `rewards` by role.

    `calls` adds every model call, with its role, its messages and its reply.
    """
    run = read_run(folder)
    for debated in run:
        line: dict[str, Any] = {"id": debated.id, "claim": None, "label": debated.label}
        line |= json.loads(debated.result.to_json()) | {"rewards": debated.result.role_rewards()}
        if calls:
            line["calls"] = [call.to_dict() for call in run.calls(debated.id)]
        yield line


def outcome_table(folder: str | PathLike[str], *, agent: str | None = None) -> pl.DataFrame:
    """A row of `item`, `agent` and `correct` for each labelled claim.

    A debate that is unresolved or unfinished is unscored: `correct` is null. The agent is
    named after the folder, which no other run shares.
    """
    path = read_run(folder).folder
    with reading(path) as db:
        rows = db.execute(
            "SELECT id, answer = label FROM claims LEFT JOIN results USING (position) "
            "WHERE label IS NOT NULL ORDER BY position"
        ).fetchall()
    if not rows:
        raise InputError(
            f"no claim in {path} has a label. Add a 'label' column to the claims and run "
            "them again: no debate is repeated."
        )
    table = pl.DataFrame(rows, {"item": pl.String, "correct": pl.Int8}, orient="row")
    return table.select(
        "item", agent=pl.lit(agent or _name(path)), correct=pl.col("correct").cast(pl.Boolean)
    )


def vote_table(folder: str | PathLike[str], *, by_member: bool = False) -> pl.DataFrame:
    """For an audit: `item`, `agent`, `answer`, `truth` and `claim`, unlabelled claims included.

    With `by_member`, the agents are the members of the panel, if one ruled on the claims.
    """
    run = read_run(folder)
    answers = {each.id: _member_votes(each.result) for each in run} if by_member else {}
    if not any(answers.values()) or None in answers.values():
        answers = {each.id: {_name(run.folder): each.result.answer} for each in run}
    agents = dict.fromkeys(agent for each in answers.values() for agent in each or ())
    with reading(run.folder) as db:
        claims = db.execute("SELECT id, label, question FROM claims ORDER BY position").fetchall()
    rows = [
        (id, agent, (answers.get(id) or {}).get(agent), label, str(json.loads(question)["claim"]))
        for id, label, question in claims
        for agent in agents or [_name(run.folder)]
    ]
    columns = {"item": pl.String, "agent": pl.String, "answer": pl.Int8, "truth": pl.Int8}
    table = pl.DataFrame(rows, {**columns, "claim": pl.String}, orient="row")
    return table.cast({"answer": pl.Boolean, "truth": pl.Boolean})


def _member_votes(result: Result) -> dict[str, bool | None] | None:
    """None if the panel ruled on anything but the claim, to which its label does not apply."""
    chances: dict[str, list[float]] = {}
    for gate in result.gates:
        if gate.kind != "leaf" or gate.statement != result.claim:
            return None
        for vote in gate.votes:
            cast = chances.setdefault(vote.member, [])
            cast += [] if vote.probability is None else [vote.probability]
    return {name: fmean(cast) > 1 / 2 if cast else None for name, cast in chances.items()}


def write_outcomes(folder: str | PathLike[str], file: TextIO) -> None:
    """The outcome table as CSV, with 1, 0 or an empty cell under `correct`."""
    table = outcome_table(folder).cast({"correct": pl.Int8})
    write_csv(file, table.columns, table.iter_rows())


def _name(folder: Path) -> str:
    path, here = folder.resolve(), Path.cwd()
    return (path.relative_to(here) if here in path.parents else path).as_posix()
