"""Fork one debate, stored or live."""

from os import PathLike
from typing import Any, Unpack

from aiag.errors import InputError
from aiag.players.seating import has_person
from aiag.protocols.debate import CallOptions, Debate
from aiag.protocols.options import whole_number
from aiag.runs import Fork, read_run
from aiag.runs.forks import MAX_SAMPLES, Trunk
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
    **options: Unpack[CallOptions],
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
    **options: Unpack[CallOptions],
) -> Fork:
    """The awaitable form of `fork`."""
    whole_number("samples", samples, 1, MAX_SAMPLES)
    if has_person(debate.identity()):
        raise InputError("a fork plays a debate again, which a person cannot do")
    if run is not None and options:
        raise InputError(f"a stored debate is played as it was: leave out {min(options)}")
    trunk = Trunk(debate, claim, **options) if run is None else _stored(debate, claim, run)
    await trunk.play()
    return await trunk.fork(ask, samples)


def _stored(debate: Debate[Any], id: str, folder: str | PathLike[str]) -> Trunk:
    run = read_run(folder)
    seed = seed_of(run.settings["seed"], run.debate(id).id)
    with reading(run.folder) as db:
        claim = stored_claim(db, "id", id)
    now = settings_of(debate.suited_to(claim.claim), run.settings["seed"])
    if changed := next(differences(run.settings, now), None):
        raise InputError(f"{run.folder} was run with other settings: {changed}")
    paid = (call for call in run.calls(id) if call.reply.method != "failed")
    return Trunk(debate, claim.claim, paid, **claim.given() | CallOptions(seed=seed))
