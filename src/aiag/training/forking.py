"""Fork one debate, stored or live."""

from os import PathLike
from typing import Any

from aiag.core.identity import has_person
from aiag.core.options import whole_number
from aiag.core.replay import Replay, call_key
from aiag.errors import InputError
from aiag.protocols.debate import Debate
from aiag.runs.folder import read_run
from aiag.runs.forks import MAX_SAMPLES, DebateTree
from aiag.runs.results import Fork
from aiag.runs.runner import seed_of
from aiag.runs.staging import differences, settings_of
from aiag.runs.store import reading, stored_claim
from aiag.sync import run_sync


def fork(
    debate: Debate[Any],
    claim: Any,
    ask: str,
    samples: int = 3,
    *,
    run: str | PathLike[str] | None = None,
    **options: Any,
) -> Fork:
    """Sample other moves at an ask, such as "prover-1", and play each out to its reward.

    Where the model chose among labels, each label is played once, the likeliest first.
    With `run`, the folder of a run of this debate, `claim` is an id, and no stored call is made
    again. To fork all of a run and keep the branches, give `forks` to `aiag.runs.run`.
    """
    return run_sync(afork(debate, claim, ask, samples, run=run, **options))


async def afork(
    debate: Debate[Any],
    claim: Any,
    ask: str,
    samples: int = 3,
    *,
    run: str | PathLike[str] | None = None,
    **options: Any,
) -> Fork:
    """The awaitable form of `fork`."""
    whole_number("samples", samples, 1, MAX_SAMPLES)
    if has_person(debate.identity()):
        raise InputError("a fork plays a debate again, which a person cannot do")
    if run is not None and options:
        raise InputError(f"a stored debate is played as it was: leave out {min(options)}")
    tree = (
        DebateTree(debate, claim, Replay(), **options)
        if run is None
        else _stored(debate, claim, run)
    )
    await tree.play()
    return await tree.fork(ask, samples)


def _stored(debate: Debate[Any], id: str, folder: str | PathLike[str]) -> DebateTree:
    run = read_run(folder)
    seed = seed_of(run.settings["seed"], run.debate(id).id)
    with reading(run.folder) as db:
        claim = stored_claim(db, "id", id)
    now = settings_of(debate, run.settings["seed"], debate.check(claim.claim))
    if changed := next(differences(run.settings, now), None):
        raise InputError(f"{run.folder} was run with other settings: {changed}")
    paid = (call for call in run.calls(id) if call.reply.method != "failed")
    replies = {call_key(call.role, call.model, call.request): call.reply for call in paid}
    return DebateTree(debate, claim.claim, Replay(replies=replies), seed=seed, **claim.given())
