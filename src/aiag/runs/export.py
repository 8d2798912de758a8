"""A run as data for other tools: lines to train on, and an outcome table to audit."""

import json
from collections.abc import Iterator
from os import PathLike
from pathlib import Path
from statistics import fmean
from typing import Any, TextIO

import polars as pl

from aiag.core.result import Result
from aiag.errors import InputError
from aiag.protocols.baselines import Consultancy
from aiag.records import digest
from aiag.runs.folder import read_run
from aiag.runs.store import reading
from aiag.subjects.candidates import LETTERS
from aiag.tables import write_csv


def export_lines(folder: str | PathLike[str], *, calls: bool = False) -> Iterator[dict[str, Any]]:
    """Each finished debate as JSON: `id`, `label`, the result's keys, and `rewards` by role.

    The other columns of its row follow, after `column_` if their name is taken.
    `calls` adds every model call, with its role, its messages and its reply.
    """
    run = read_run(folder)
    for debated in run:
        line: dict[str, Any] = {"id": debated.id, "claim": None, "label": debated.label}
        line |= json.loads(debated.result.to_json()) | {"rewards": debated.result.role_rewards()}
        if calls:
            line["calls"] = [call.to_dict() for call in run.calls(debated.id)]
        taken = {*line, "calls"}
        yield line | {f"column_{k}" if k in taken else k: v for k, v in debated.columns.items()}


def outcome_table(folder: str | PathLike[str], *, agent: str | None = None) -> pl.DataFrame:
    """Return a row of `item`, `agent`, `correct` and `claim` for each labelled claim.

    A debate that is unresolved or unfinished is unscored: `correct` is null. The agent is
    named after the folder, which no other run shares. Several critics are an agent each.
    """
    run = read_run(folder)
    has_several = any(role.endswith(" 2") for role in run.settings["players"])
    votes = vote_table(folder, by_member=not agent and has_several)
    if not (votes := votes.drop_nulls("truth")).height:
        raise InputError(
            f"no claim in {run.folder} has a label. Add a 'label' column to the claims and run "
            "them again: no debate is repeated."
        )
    name = pl.lit(agent) if agent else pl.col("agent")
    correct = pl.col("answer") == pl.col("truth")
    return votes.select("item", agent=name, correct=correct, claim="claim")


def vote_table(folder: str | PathLike[str], *, by_member: bool = False) -> pl.DataFrame:
    """`item`, `agent`, `answer`, `truth` and `claim` for every claim, labelled or not.

    With `by_member`, the agents are the critics of a work, or the members of the panel if its
    majority ruled on the claims. Under a saved rule, their majority is not what ruled, and some
    were never asked. The answer to a question is a letter.
    """
    run = read_run(folder)
    by_member = by_member and not any({"members", "rule"} <= {*it} for it in _nested(run.settings))
    members = {each.id: _member_votes(each.result) for each in run} if by_member else {}
    with reading(run.folder) as db:
        query = "SELECT id, label, answer, question FROM claims LEFT JOIN results USING (position)"
        claims = db.execute(f"{query} ORDER BY position").fetchall()
    if not any(members.values()) or None in members.values():
        members = {id: {_name(run.folder): answer} for id, _, answer, _ in claims}
    agents = dict.fromkeys(agent for each in members.values() for agent in each or ())
    rows = [
        (id, agent, (members.get(id) or {}).get(agent), label, _claim_text(question))
        for id, label, _, question in claims
        for agent in agents
    ]
    columns = {"item": pl.String, "agent": pl.String, "answer": pl.Int8, "truth": pl.Int8}
    table = pl.DataFrame(rows, {**columns, "claim": pl.String}, orient="row")
    if run.subject() != "question":
        return table.cast({"answer": pl.Boolean, "truth": pl.Boolean})
    if run.settings["protocol"] == Consultancy.protocol:
        raise InputError(f"{run.folder} is a consultancy, which gives a question no one answer")
    letter = pl.col("answer", "truth").replace_strict(dict(enumerate(LETTERS)), default=None)
    return table.with_columns(letter.cast(pl.String))


def _claim_text(question: str) -> str:
    """Return the text by which an audit notices one id on two different subjects."""
    claim = json.loads(question)["claim"]
    parts = claim if isinstance(claim, dict) else {}
    if {"task", "work"} <= parts.keys():
        return f"work {digest(str(parts['work']))[:8]}: {parts['task']}"
    if {"question", "candidates"} <= parts.keys():
        return f"{parts['question']} {' | '.join(sorted(parts['candidates']))}"
    return str(claim)


def _nested(settings: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """The settings, and those of each player within them."""
    yield settings
    for inner in settings.values():
        yield from _nested(inner) if isinstance(inner, dict) else ()


def _member_votes(result: Result) -> dict[str, bool | None] | None:
    """None if the panel ruled on anything but the claim, to which its label does not apply."""
    if answers := result.answers_by_player():
        return answers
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
