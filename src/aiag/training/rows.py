"""A run as rows for TRL's `DPOTrainer` and `KTOTrainer`. No label enters them."""

import math
from collections.abc import Iterable, Iterator, Sequence
from os import PathLike
from statistics import fmean
from typing import Any

from aiag.core.result import Result
from aiag.errors import InputError
from aiag.models import Request
from aiag.players.best_of import best_draft
from aiag.runs.folder import Run, read_run
from aiag.runs.results import Branch, Call, Debated

Row = dict[str, Any]
Moves = tuple[Call, Sequence[Branch]]
"""A call, and completions of its prompt with what each earned."""

TEMPLATE_OPTIONS = {"enable_thinking": False}
"""A completion holds no thought, so its prompt must not open one."""


def dpo_rows(folder: str | PathLike[str], role: str | None = None, margin: float = 0) -> list[Row]:
    """Return rows of `prompt`, `chosen` and `rejected`: an ask's best move and each worse one.

    They come from the run's forks, and from the drafts of a best-of-N debater. The best move
    must have earned over `margin` more.
    """
    if not margin >= 0:
        raise InputError(f"the margin must be 0 or more, not {margin!r}")
    run, role = _open_run(folder, role)
    rows = []
    for debated in run:
        calls = _calls(run, debated, role)
        for call, branches in [*_forks(run, debated, calls), *_drafts(debated, calls)]:
            reward = _mean_rewards(branches)
            ranked = sorted(reward, key=lambda text: -reward[text])
            rows += [
                _row(call, chosen=_reply(ranked[0]), rejected=_reply(text))
                for text in ranked
                if reward[text] + margin < reward[ranked[0]]
            ]
    if not rows:
        apart = f"over {margin:g} apart" if margin else "differently"
        raise InputError(
            f"{run.folder} has no two moves of the {role} at one ask that earned {apart}. "
            "Repeat its aiag run with --forks 3 or more, which pays only for the new calls, or "
            f"start a run with --best-of 4.{_advice(run, role)}"
        )
    return rows


def kto_rows(folder: str | PathLike[str], role: str | None = None) -> list[Row]:
    """Return rows of `prompt`, `completion` and `label`: whether it beat its role's mean.

    A move that the referee refused is labelled false.
    """
    run, role = _open_run(folder, role)
    earned = {each.id: _rewards_by_ask(each.result, role) for each in run}
    baseline = fmean([fmean(paid.values()) for paid in earned.values() if paid] or [0])
    rows = []
    for debated in (each for each in run if each.id in earned):  # The run may be under way.
        calls = _calls(run, debated, role)
        played = _played_moves(debated, calls, earned[debated.id])
        # A fork's first branch is the move that was played.
        tried = {each[0].ask: each for each in [*played, *_forks(run, debated, calls)]}
        rows += [
            _row(call, completion=_reply(text), label=reward > round(baseline, 12))
            for call, branches in tried.values()
            for text, reward in _mean_rewards(branches).items()
        ]
    if not rows:
        raise InputError(
            f"{run.folder} has no paid move that a model wrote as the {role}. Repeat its aiag run "
            f"with --forks 3, which also plays out its choices.{_advice(run, role)}"
        )
    return rows


def debater(role: str | None, roles: Iterable[str], where: str) -> str:
    """Return the role to train, which is the first unless one is named."""
    debaters = [each for each in roles if each not in ("judge", "oracle")]
    if not debaters:
        raise InputError(f"{where} has no debater to train, only a judge")
    if role is not None and role not in debaters:
        raise InputError(f"{where} has no debater {role!r} to train, only {', '.join(debaters)}")
    return role or debaters[0]


def prompt_of(request: Request) -> list[Row]:
    return [message.to_dict() for message in request.messages]


def _open_run(folder: str | PathLike[str], role: str | None) -> tuple[Run, str]:
    run = read_run(folder)
    return run, debater(role, run.settings["players"], str(run.folder))


def _advice(run: Run, role: str) -> str:
    """Explain why forks and drafts would not help this run, or return ""."""
    if drafters := [name for name, each in run.settings["players"].items() if "best_of" in each]:
        return "" if role in drafters else f" The {drafters[0]} did draft: try that --role."
    calls = (call for each in run for call in run.calls(each.id) if call.role == role)
    if (call := next(calls, None)) is None:
        return f" But first seat a model as the {role}: this run holds no call of one."
    if call.ask is None:
        return " This old run does not say which call made which move: start a new one."
    if role == "skeptic" and call.request.labels:
        return " A skeptic that only scores the steps writes no move: add --objections."
    return ""


def _calls(run: Run, debated: Debated, role: str) -> list[Call]:
    """Return the role's calls, with the debate's own before those of its branches."""
    return [c for c in run.calls(debated.id) if c.role == role and c.reply.method != "failed"]


def _written_call(calls: list[Call], ask: str | None) -> Call | None:
    return next((c for c in calls if ask and c.ask == ask and not c.request.labels), None)


def _forks(run: Run, debated: Debated, calls: list[Call]) -> Iterator[Moves]:
    for fork in run.forks(debated.id):
        answers = {each.completion for each in fork.branches}
        for call in calls:
            if call.ask == fork.ask and {*call.request.labels} in (set(), answers):
                yield call, fork.branches
                break


def _drafts(debated: Debated, calls: list[Call]) -> Iterator[Moves]:
    for ask, scores in debated.result.drafts.items():
        drafts = [
            (call, Branch(completion=call.reply.text, reward=-math.inf if score is None else score))
            for number, score in enumerate(scores, 1)
            if (call := _written_call(calls, f"{ask}/{number}"))
        ]
        for first, _ in drafts[:1]:
            yield first, [b for c, b in drafts if c.request.messages == first.request.messages]


def _rewards_by_ask(result: Result, role: str) -> dict[str, float]:
    asks = (move.ask for move in result.transcript if move.role == role and move.ask)
    return {ask: paid for ask in asks if (paid := result.reward(role, ask)) is not None}


def _played_moves(debated: Debated, calls: list[Call], earned: dict[str, float]) -> Iterator[Moves]:
    for move in debated.result.transcript:
        scores = debated.result.drafts.get(move.ask or "")
        ask = f"{move.ask}/{best_draft(scores) + 1}" if scores else move.ask
        if call := _written_call(calls, ask):
            paid = -math.inf if move.problem else earned.get(move.ask or "")
            yield call, [Branch(completion=call.reply.text, reward=paid)]


def _mean_rewards(branches: Sequence[Branch]) -> dict[str, float]:
    """Return each distinct completion's mean reward."""
    rewards: dict[str, list[float]] = {}
    for each in branches:
        if each.completion and each.reward is not None:
            rewards.setdefault(each.completion, []).append(each.reward)
    return {text: round(fmean(found), 12) for text, found in rewards.items()}


def _row(call: Call, **fields: Any) -> Row:
    return {"prompt": prompt_of(call.request), **fields, "chat_template_kwargs": TEMPLATE_OPTIONS}


def _reply(text: str) -> list[Row]:
    return [{"role": "assistant", "content": text}]
