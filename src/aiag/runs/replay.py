"""Judge a stored run again. Its debaters' moves are replayed, so none of them is called."""

from os import PathLike
from typing import Any

from aiag.engine import actions
from aiag.engine.asks import Ask
from aiag.engine.referee import UnresolvedError, UnusableMoveError
from aiag.engine.results import Move
from aiag.errors import InputError
from aiag.games.language import is_link
from aiag.players import Player, Seat, WithoutContext, as_player
from aiag.players.seating import is_blind
from aiag.procedural import Debate
from aiag.procedural.lineup import Kind, protocol_named
from aiag.runs.claims import Claim
from aiag.runs.folder import Run, read_run
from aiag.runs.runner import seed_of
from aiag.runs.staging import differences, settings_of


def rejudged(
    folder: str | PathLike[str], judge: Any, protocol: str | Kind | None = None
) -> tuple[Debate[Any], list[Claim]]:
    """The debate and the claims to give to `run`, to have another judge rule on that run.

    A source that was hidden from the old judge is hidden from the new one. `protocol` is needed
    for one from a file, which a run never imports by itself.
    """
    old = read_run(folder)
    settings, claims = old.settings, list(old.claims())
    kind, players = protocol_named(protocol or settings["protocol"]), settings["players"]
    if "judge" not in players or not claims:
        raise InputError(f"{old.folder} holds no finished debate that had a judge")
    if is_blind(players["judge"]) and not isinstance(judge, WithoutContext):
        judge = WithoutContext(judge)
    ids = {seed_of(settings["seed"], claim.id): claim.id or "" for claim in claims}
    seats: dict[str, Any] = {role: _Replay(old, ids, players[role]) for role in players}
    seats["judge"] = as_player(judge)
    if kind.several:
        seats[kind.several] = [seats.pop(r) for r in players if r.startswith(kind.several)]
    options = {name: settings[name] for name in kind.declared if name in settings}
    if "stability" in kind.declared:  # Runs of version 0.1.0 record it under other names.
        options["stability"] = settings["limit"] if "limit" in settings else 1 / settings["ratio"]
    if {*seats} != {*kind.roles}:
        raise InputError(f"{old.folder} was not played under {kind.protocol} debate")
    debate = kind(**seats, **options, seed=settings["seed"], attempts=settings["attempts"])
    debate = (debate.negation() if settings.get("negated") else debate).suited_to(claims[0].claim)
    now = settings_of(debate, settings["seed"])
    if changed := next(differences(settings | {"players": {}}, now | {"players": {}}), None):
        raise InputError(f"the rules of {old.folder} cannot be set up again: {changed}")
    return debate, claims


class _Replay(Player):
    """Known by the identity of the player whose moves it makes again."""

    def __init__(self, run: Run, ids: dict[int, str], identity: dict[str, Any]) -> None:
        self._run, self._ids, self._identity = run, ids, identity

    def identity(self) -> dict[str, Any]:
        # A person who debated need not come back, so the run must not wait for one.
        is_person = self._identity.get("player") == "Person"
        return self._identity | ({"player": "a person, replayed"} if is_person else {})

    def can_play(self, ask: Ask, seat: Seat) -> bool:
        """A move that the rules can do without is made again only if it was made."""
        is_optional = ask.action == actions.PREPARE or (
            ask.action == actions.ARGUE and "rounds" not in self._run.settings
        )
        return not is_optional or any(m.action == ask.action.noun for m in self._moves(seat))

    def play(self, ask: Ask, seat: Seat) -> Any:
        moves = self._moves(seat)
        if moves and moves[0].ask is None:  # Version 0.1.0 kept only their order.
            move: Move | None = moves.pop(0)
        else:
            move = next((each for each in moves if each.ask == ask.id), None)
        if move is None or move.action != ask.action.noun:
            raise UnresolvedError(
                f"the stored debate has no such {ask.action.noun} of the {ask.role}"
            )
        if move.problem:
            raise UnusableMoveError(move.problem)
        return _as_played(ask, move.value)

    def _moves(self, seat: Seat) -> list[Move]:
        if "moves" not in seat.memory:
            transcript = self._run.debate(self._ids[seat.seed]).result.transcript
            seat.memory["moves"] = [move for move in transcript if move.role == seat.role]
        return seat.memory["moves"]  # type: ignore[no-any-return]


def _as_played(ask: Ask, shown: Any) -> Any:
    """A transcript keeps a move as the referee read it. This undoes that."""
    if shown is None or ask.action.is_worded:
        return shown
    match ask.action:
        case actions.SPLIT | actions.DERIVE:
            return shown[:-1] if is_link(shown[-1]) else shown
        case actions.ARGUE:
            return _spoken(shown)
        case actions.OBJECT:
            return shown[0], _spoken(shown[1])
        case actions.JOINT if isinstance(shown, dict):
            return shown.get("marginals") or {tuple(bits): p for bits, p in shown["outcomes"]}
    return shown


def _spoken(speech: str) -> str:
    """The referee checks each marked quote afresh, and the source has no mark of a cut."""
    return speech.partition(": ")[2].replace("\n| ", "\n").replace("…</verified>", "</verified>")
