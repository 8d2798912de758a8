"""A run as rows for TRL's `DPOTrainer` and `KTOTrainer`. No label enters them."""

import math
from collections.abc import Iterator, Sequence
from os import PathLike
from statistics import fmean
from typing import Any

from aiag.errors import InputError
from aiag.runs import Call, Debated, Run, read_run
from aiag.runs.results import Branch

Row = dict[str, Any]


def dpo_rows(folder: str | PathLike[str], role: str | None = None) -> list[Row]:
    """`prompt`, `chosen` and `rejected`: at each ask, the best move beside each worse one.

    They come from the run's forks, and from the drafts of a best-of-N debater.
    """
    run, role = _opened(folder, role)
    rows = []
    for debated in run:
        written = _written(run, debated, role)
        forks = [(written[f.ask], f.branches) for f in run.forks(debated.id) if f.role == role]
        for call, branches in [*forks, *_drafts(debated, written)]:
            worth = _worth(branches)
            best = max(worth, key=worth.__getitem__, default="")
            rows += [
                {"prompt": _prompt(call), "chosen": _reply(best), "rejected": _reply(text)}
                for text in worth
                if worth[text] < worth[best]
            ]
    if not rows:
        raise InputError(
            f"{run.folder} has no two moves of the {role} at one ask that earned differently. "
            "Repeat its aiag run with --forks 3, which pays only for the new calls, or start a "
            "run with --best-of 4"
        )
    return rows


def kto_rows(folder: str | PathLike[str], role: str | None = None) -> list[Row]:
    """`prompt`, `completion` and `label`: whether the role then earned more than its mean.

    A move that the referee refused is labelled false.
    """
    run, role = _opened(folder, role)
    earned = {each.id: (each.result.role_rewards() or {}).get(role) for each in run}
    baseline = fmean([each for each in earned.values() if each is not None] or [0])
    rows = []
    for debated in run:
        written, reward = _written(run, debated, role), earned[debated.id]
        tried = [
            (written[f.ask], b)
            for f in run.forks(debated.id)
            if f.role == role
            for b in f.branches[1:]
        ]
        for move in debated.result.transcript:
            if call := _played(debated, move.ask or "", written):
                paid = -math.inf if move.problem else reward
                tried.append((call, Branch(completion=call.reply.text, reward=paid)))
        rows += [
            {
                "prompt": _prompt(call),
                "completion": _reply(each.completion),
                "label": each.reward > baseline + 1e-12,
            }
            for call, each in tried
            if each.completion and each.reward is not None
        ]
    if not rows:
        raise InputError(
            f"{run.folder} has no paid move that a model wrote as the {role}. A run of version "
            "0.1.0 does not say which call made which move"
        )
    return rows


def _opened(folder: str | PathLike[str], role: str | None) -> tuple[Run, str]:
    run = read_run(folder)
    debaters = [each for each in run.settings["players"] if each != "judge"]
    if not debaters or (role and role not in debaters):
        known = ", ".join(debaters) or "a judge"
        raise InputError(f"{run.folder} has no {role or 'debater'} to train, only {known}")
    return run, role or debaters[0]


def _written(run: Run, debated: Debated, role: str) -> dict[str, Call]:
    """By ask. The debate's own calls were stored before those of its branches."""
    found: dict[str, Call] = {}
    for call in run.calls(debated.id):
        if (
            call.role == role
            and call.ask
            and not call.request.labels
            and call.reply.method != "failed"
        ):
            found.setdefault(call.ask, call)
    return found


def _drafts(debated: Debated, written: dict[str, Call]) -> Iterator[tuple[Call, Sequence[Branch]]]:
    for ask, worths in debated.result.drafts.items():
        calls = [written.get(f"{ask}/{number}") for number in range(1, len(worths) + 1)]
        if first := next(filter(None, calls), None):
            yield (
                first,
                [
                    Branch(completion=call.reply.text, reward=-math.inf if worth is None else worth)
                    for call, worth in zip(calls, worths, strict=True)
                    if call and call.request.messages == first.request.messages
                ],
            )


def _played(debated: Debated, ask: str, written: dict[str, Call]) -> Call | None:
    if ranks := [-1 if each is None else each for each in debated.result.drafts.get(ask, ())]:
        return written.get(f"{ask}/{ranks.index(max(ranks)) + 1}")
    return written.get(ask)


def _worth(branches: Sequence[Branch]) -> dict[str, float]:
    """A move that was drawn twice is worth its mean."""
    rewards: dict[str, list[float]] = {}
    for each in branches:
        if each.completion and each.reward is not None:
            rewards.setdefault(each.completion, []).append(each.reward)
    return {text: round(fmean(found), 12) for text, found in rewards.items()}


def _prompt(call: Call) -> list[Row]:
    return [message.to_dict() for message in call.request.messages]


def _reply(text: str) -> list[Row]:
    return [{"role": "assistant", "content": text}]
