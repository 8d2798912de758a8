"""Judge a stored run again. Its debaters' moves are replayed, so none of them is called."""

from os import PathLike
from typing import Any

from aiag.core.action import Ask
from aiag.core.identity import is_blind
from aiag.core.moves import UnresolvedError
from aiag.core.player import Player
from aiag.core.seat import Seat
from aiag.errors import InputError
from aiag.players import WithoutContext
from aiag.procedural.lineup import Kind, protocol_named
from aiag.protocols.debate import Debate
from aiag.registry import PROTOCOLS
from aiag.runs.claims import Claim
from aiag.runs.folder import read_run
from aiag.runs.staging import differences, settings_of


def rejudged(
    folder: str | PathLike[str], judge: Any, protocol: str | Kind | None = None
) -> tuple[Debate[Any], list[Claim]]:
    """Return the debate and the claims to give to `run`, to have another judge rule on that run.

    A source that was hidden from the old judge is hidden from the new one. `protocol` is needed
    for one from a file, which a run never imports by itself.
    """
    old = read_run(folder)
    settings, claims = old.settings, [*old.claims(with_moves=True)]
    if not protocol and settings["protocol"] not in PROTOCOLS:
        raise InputError(
            f"name the file of {settings['protocol']} again, as --protocol FILE.py:NAME"
        )
    kind, players = protocol_named(protocol or settings["protocol"]), settings["players"]
    if "judge" not in players or not claims:
        raise InputError(f"{old.folder} holds no finished debate that had a judge")
    if is_blind(players["judge"]) and not isinstance(judge, WithoutContext):
        judge = WithoutContext(judge)
    seats: dict[str, Any] = {role: _Absent(players[role]) for role in players}
    seats["judge"] = judge
    if kind.several:
        seats[kind.several] = [seats.pop(r) for r in players if r.startswith(kind.several)]
    if {*seats} != {*kind.roles}:
        raise InputError(f"{old.folder} was not played under {kind.protocol} debate")
    options = {name: settings[name] for name in kind.declared if name in settings}
    debate = kind(**seats, **options, seed=settings["seed"], attempts=settings["attempts"])
    debate = debate.negation() if settings.get("negated") else debate
    now = settings_of(debate, settings["seed"], debate.check(claims[0].claim))
    # The moves of an earlier version are judged under today's rules, which the new run records.
    before: dict[str, Any] = now | settings | {"players": {}, "version": now["version"]}
    if changed := next(differences(before, now | {"players": {}}), None):
        changed = "the protocol's file has changed" if changed.startswith("source ") else changed
        raise InputError(f"the rules of {old.folder} cannot be set up again: {changed}")
    return debate, claims


class _Absent(Player):
    """Holds the seat of a debater whose moves are stored, under that debater's identity."""

    def __init__(self, identity: dict[str, Any]) -> None:
        self._identity = identity

    def identity(self) -> dict[str, Any]:
        # A person who debated need not come back, so the run must not wait for one.
        is_person = self._identity.get("player") == "Person"
        return self._identity | ({"player": "a person, replayed"} if is_person else {})

    def can_play(self, ask: Ask, seat: Seat) -> bool:
        return False

    def play(self, ask: Ask, seat: Seat) -> Any:
        raise UnresolvedError(f"the stored debate has no such {ask.action.noun} of the {ask.role}")
