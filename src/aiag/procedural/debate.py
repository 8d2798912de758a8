"""What all debates share: checking the input, seating the players, and adding up the bill."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, TypedDict, TypeVar, Unpack

from aiag.errors import InputError
from aiag.players.gate import error_limit, fingerprint
from aiag.players.prompts import Prompts
from aiag.players.seat import Relay, Seat, ask_directly
from aiag.players.seating import as_player, identity, seated
from aiag.protocols.games import Game
from aiag.protocols.language import Language
from aiag.protocols.referee import ATTEMPTS, Referee
from aiag.protocols.results import Cost, GateRuling, Move, Result
from aiag.sync import run_sync

R = TypeVar("R", bound=Result)

MAX_CLAIM_CHARACTERS = 2_000
MAX_CONTEXT_CHARACTERS = 1_000_000


class Options(TypedDict, total=False):
    """The keyword arguments that every debate's constructor takes."""

    seed: int
    attempts: int
    """How often a player is asked for one move before the debate is unresolved."""
    prompts: Prompts | None
    """For the seats that hold a bare `LM`."""
    game: Game[Any] | None
    """The kind of claim. Sentences, unless given."""


class CallOptions(TypedDict, total=False):
    context: str | None
    """A source text that every seat may read."""
    steps: Sequence[str] | None
    """Reasoning to cross-examine in place of the prover's."""
    seed: int | None
    watch: Callable[[Move], None] | None
    """Called with each move as it is made."""
    relay: Relay


@dataclass(frozen=True)
class Table:
    """One debate, ready to play."""

    referee: Referee
    game: Game[Any]
    claim: Any
    players: Mapping[str, Any]
    steps: Sequence[str] | None
    seats: Mapping[str, Seat]


class Debate(ABC, Generic[R]):
    """Holds no state between calls, so one object can play many debates at once."""

    protocol: ClassVar[str]
    roles: ClassVar[Mapping[str, tuple[str, ...]]]
    """Each seat, and the methods that its player needs."""
    shape: ClassVar[tuple[str, ...]] = ()
    """Which of `depth` and `width` the protocol has."""
    takes_steps: ClassVar[bool] = False
    _argues_negation = False

    def __init__(self, *occupants: Any, **options: Unpack[Options]) -> None:
        if unknown := options.keys() - Options.__optional_keys__:
            raise TypeError(f"{type(self).__name__} takes no argument {min(unknown)!r}")
        self.seed = options.get("seed", 0)
        self.attempts = whole_number("attempts", options.get("attempts", ATTEMPTS), 1, 100)
        self.game = options.get("game") or Language()
        self.players = {
            role: as_player(occupant, options.get("prompts"))
            for role, occupant in zip(self.roles, occupants, strict=True)
        }

    def __call__(self, claim: Any, **options: Unpack[CallOptions]) -> R:
        return run_sync(self.acall(claim, **options))

    async def acall(self, claim: Any, **options: Unpack[CallOptions]) -> R:
        """The awaitable form of calling the debate."""
        if unknown := options.keys() - CallOptions.__optional_keys__:
            raise TypeError(f"a debate takes no argument {min(unknown)!r}")
        context, steps, watch = options.get("context"), options.get("steps"), options.get("watch")
        claim = self.check(claim, context, steps)
        seed = self.seed if (given := options.get("seed")) is None else given
        relay = options.get("relay", ask_directly)
        roles = [role for role in self.roles if not (role == "prover" and steps is not None)]
        seats = {role: Seat(role, seed, context, relay) for role in roles}
        players = {
            role: seated(self.players[role], seats[role], self.roles[role]) for role in roles
        }
        identities = {role: identity(self.players[role]) for role in roles}
        rules = {"protocol": self.protocol, "game": type(self.game).__qualname__, **self._rules()}
        if self._argues_negation:  # Its leaves are of another kind, and need their own certificate.
            rules["negated"] = True
        bench = seats.get("judge") or Seat("judge", seed)
        bench.lineup = fingerprint(identities, rules)

        def tell(move: Move) -> None:
            if move.role in seats:
                seats[move.role].objection = move.problem
            if watch:
                watch(move)

        referee = Referee(seed, self.attempts, tell)
        result = await self._play(Table(referee, self.game, claim, players, steps, seats))
        cost = {role: seats[role].cost(result.cost.get(role, Cost()).moves) for role in roles}
        table = {"context": context, "cost": cost, "players": identities, "rules": rules}
        shown = tuple(map(self._shown, bench.gates))
        gates = {"gates": shown, "error_limit": error_limit(result, shown)}
        return result.model_copy(update=table | gates)

    def _shown(self, gate: GateRuling) -> GateRuling:
        """A panel does not know the game, and so not how a result records its claims."""
        if gate.kind != "leaf":
            return gate
        return gate.model_copy(update={"statement": self.game.show(gate.statement)})

    def check(
        self, claim: Any, context: str | None = None, steps: Sequence[str] | None = None
    ) -> Any:
        """The claim as it will be debated. Raises `InputError` before any model is opened."""
        if steps is not None and not self.takes_steps:
            raise InputError(f"steps are for doubly-efficient debate, not {self.protocol}")
        if context is not None:
            _text("context", context, MAX_CONTEXT_CHARACTERS)
        if not isinstance(self.game, Language):
            return claim
        if not _text("claim", claim, MAX_CLAIM_CHARACTERS).strip():
            raise InputError("the claim is empty")
        return claim.strip()

    def identity(self) -> dict[str, Any]:
        """Every setting that decides the result of a claim and a seed."""
        return {
            "protocol": self.protocol,
            "attempts": self.attempts,
            **self._rules(),
            "players": {role: identity(player) for role, player in self.players.items()},
        }

    def _rules(self) -> dict[str, Any]:
        """This protocol's own settings."""
        return {}

    @abstractmethod
    async def _play(self, table: Table) -> R: ...


def whole_number(name: str, value: int, least: int, most: int) -> int:
    if not isinstance(value, int) or not least <= value <= most:
        raise InputError(f"{name} must be a whole number from {least} to {most:,}, not {value!r}")
    return value


def _text(name: str, value: Any, limit: int) -> str:
    if not isinstance(value, str):
        raise InputError(f"the {name} must be text, not {type(value).__name__}")
    if len(value) > limit:
        raise InputError(f"the {name} has {len(value):,} characters, and the limit is {limit:,}")
    try:
        value.encode()
    except UnicodeEncodeError:
        raise InputError(f"the {name} is not valid UTF-8") from None
    return value
