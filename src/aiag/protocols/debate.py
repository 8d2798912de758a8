"""The base of every protocol: it checks the input, seats the players and builds the result."""

from collections.abc import Callable, Mapping, Sequence
from copy import copy
from dataclasses import replace
from functools import cache, partial
from inspect import Parameter, Signature, getmodule
from numbers import Real
from typing import Any, ClassVar, Generic, Self, TypedDict, TypeVar, cast

from aiag.core.action import Action, Ask
from aiag.core.identity import fingerprint, has_person, identity, source_of
from aiag.core.moves import UnresolvedError
from aiag.core.options import Option, whole_number
from aiag.core.player import Seated, as_player
from aiag.core.prompts import Prompts
from aiag.core.referee import ATTEMPTS, Referee
from aiag.core.replay import Asked, Replay, by_ask
from aiag.core.result import JudgedResult, Result
from aiag.core.ruling import GateRuling, Ruling
from aiag.core.seat import Seat
from aiag.core.subject import Subject, check_text
from aiag.core.table import Table
from aiag.core.transcript import Move
from aiag.errors import InputError
from aiag.games.game import Game
from aiag.games.language import Language
from aiag.players.best_of import can_draft, takes_best_of
from aiag.registry import LOADED, PROTOCOLS
from aiag.subjects import Claim, as_subject
from aiag.subjects.claim import TrueOrFalse
from aiag.subjects.statements import Denied
from aiag.sync import run_sync

R = TypeVar("R", bound=Result)
Roles = Mapping[str, tuple[Action[Any], ...]]

MAX_CONTEXT_CHARACTERS = 1_000_000


class Options(TypedDict, total=False):
    """The keyword arguments that every debate's constructor takes."""

    seed: int
    attempts: int
    """How often a player is asked for one move before the debate is unresolved."""
    prompts: Prompts | None
    """For each bare `LM`, in a seat or inside a wrapper."""
    game: Game[Any] | None
    """A formal game, whose claims are not sentences."""


class Debate(Generic[R]):
    """A protocol: subclass it with `protocol`, `roles`, any `Option`s and `play`.

    The constructor takes a player for each role, then the protocol's options, then `Options`.
    It holds no state between calls, so one object can play many debates at once.
    """

    protocol: ClassVar[str]
    version: ClassVar[int] = 1
    """Raise it with each change to the rules or prompts, so that no run mixes old and new."""
    roles: Roles
    """Each seat, and the actions that its player is asked for."""
    several: ClassVar[str | None] = None
    """A role that may be given a list of players. The second is then `ROLE 2`, and so on."""
    subjects: ClassVar[tuple[type[Subject], ...]] = (Claim,)
    """The kinds of subject that it takes."""
    inputs: ClassVar[tuple[str, ...]] = ()
    """The further keywords that a call may have. The rules find them in `table.inputs`."""
    result_type: type[Result] = JudgedResult
    declared: ClassVar[dict[str, Option[Any]]] = {}
    """Its options, which are found for it."""
    _negates: Self | None = None
    _source: ClassVar[dict[str, str]] = {}

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        own = {name: each for name, each in vars(cls).items() if isinstance(each, Option)}
        cls.declared = cls.declared | own
        if "play" in vars(cls) and not cls.__module__.startswith("aiag."):
            _check_plug_in(cls)
            # A script holds more than its protocol, such as a budget that it must be free to raise.
            code = [cls, cls.result_type] if cls.__module__ == "__main__" else [getmodule(cls)]
            cls._source = source_of(cls) if cls.__module__.startswith(LOADED) else source_of(*code)
        cls.__signature__ = _signature(cls)  # type: ignore[attr-defined]

    def __init__(self, *arguments: Any, **named: Any) -> None:
        kind, names = type(self).__name__, [*self.roles, *self.declared]
        given = dict(zip(names, arguments, strict=False))
        if unknown := named.keys() - {*names[len(arguments) :], *Options.__optional_keys__}:
            raise TypeError(f"{kind} takes no argument {min(unknown)!r}")
        given |= named
        if len(arguments) > len(names) or self.roles.keys() - given.keys():
            raise TypeError(f"{kind} takes the players {', '.join(self.roles)}, then its options")
        self.seed: int = given.get("seed", 0)
        self.attempts = whole_number("attempts", given.get("attempts", ATTEMPTS), 1, 100)
        self.game: Game[Any] = given.get("game") or Language()
        if (role := self.several) and isinstance(players := given[role], list | tuple):
            whole_number(f"the number of {role}s", len(players), 1, 100)
            seated = dict(zip(numbered(role, len(players)), players, strict=True))
            self.roles, given = (
                dict.fromkeys(seated, self.roles[role]) | {**self.roles},
                given | seated,
            )
        self.players = {role: as_player(given[role], given.get("prompts")) for role in self.roles}
        for name, option in self.declared.items():
            if given.get(name) is not None:
                setattr(self, name, option.checked(name, given[name]))
        self._prepare()
        for role, actions in self.roles.items():
            if not can_draft(actions) and takes_best_of(self.players[role]):
                raise InputError(f"the {role} cannot take the best of N: it has no move to draft")

    async def play(self, table: Table) -> float | None:
        """The rules. They take each move with `table.ask`, and return the verdict, from 0 to 1."""
        raise NotImplementedError(f"{type(self).__name__} needs `async def play(self, table)`")

    def __call__(self, claim: Any, **arguments: Any) -> R:
        """Debate a claim, or any other subject that the protocol takes. See `acall`."""
        return run_sync(self.acall(claim, **arguments))

    async def acall(
        self,
        claim: Any,
        *,
        context: str | None = None,
        seed: int | None = None,
        watch: Callable[[Move], None] | None = None,
        replay: Replay | None = None,
        **inputs: Any,
    ) -> R:
        """The awaitable form of calling the debate.

        context: a source text that every seat may read.
        watch: called with each move as it is made.
        replay: what is stored of this debate, to play on from.
        """
        inputs = {name: value for name, value in inputs.items() if value is not None}
        subject = self.check(claim, context, **inputs)
        argued = Claim(value=str(Denied(subject.claim))) if self._negates else subject
        seed = self.seed if seed is None else seed
        referee = Referee(seed, self.attempts, replay or Replay(), watch)
        rules = {"protocol": self.protocol, "game": type(self.game).__qualname__}
        table = Table(referee, argued, context, {}, rules | self._all_rules(subject), inputs)
        identities = self._seat_players(table, partial(self._play_on, subject, table))
        seats = {role: seated.seat for role, seated in table.players.items()}
        verdict = cause = None
        try:
            verdict = await self.play(table)
        except UnresolvedError as error:
            cause = str(error)
        if verdict is not None and not isinstance(subject, TrueOrFalse):
            raise InputError(
                f"{subject.noun} is not true or false: record the `choice`, and return None"
            )
        gates = [*map(self._shown, seats["judge"].gates)] if "judge" in seats else []
        fields = {
            "protocol": self.protocol,
            "claim": self.game.show_claim(argued.claim),
            "context": context,
            **referee.result_fields(cause),
            "cost": {role: seat.cost(referee.move_counts[role]) for role, seat in seats.items()},
            "players": identities,
            "rules": table.rules,
            "gates": gates,
            "error_limit": None if cause else _error_limit(gates, referee.transcript),
            "drafts": {ask: all_ for seat in seats.values() for ask, all_ in seat.drafts.items()},
        }
        result = self._result(fields, verdict, table.recorded)
        return result.about(subject.claim) if self._negates else result

    def check(self, claim: Any, context: str | None = None, **inputs: Any) -> Subject:
        """Return the subject as it will be debated, or raise `InputError`. No model is opened."""
        for name in (name for name, value in inputs.items() if value is not None):
            if name not in self.inputs:
                takers = [
                    each for each in PROTOCOLS.built_in if name in PROTOCOLS.load(each).inputs
                ]
                hint = f": use {takers[0]}" if takers else ""
                raise InputError(f"{self.protocol} debate takes no {name}{hint}")
            if self._negates:
                raise InputError(f"a debate of the negation takes no {name}")
        if context is not None:
            check_text("context", context, MAX_CONTEXT_CHARACTERS, may_be_empty=True)
        if not isinstance(self.game, Language):
            return claim if isinstance(claim, Claim) else Claim(value=claim)
        if not isinstance(subject := as_subject(claim), self.subjects):
            takes = " or ".join(kind.noun for kind in self.subjects)
            raise InputError(f"{self.protocol} debate does not take {subject.noun}, only {takes}")
        if self._negates and not isinstance(subject, Claim):
            raise InputError(f"{subject.noun} has no negation")
        return subject.check()

    def identity(self, subject: Subject | None = None) -> dict[str, Any]:
        """Return every setting that decides the result, given the subject and the seed."""
        return {
            "protocol": self.protocol,
            "attempts": self.attempts,
            **self._all_rules(subject),
            "players": {role: identity(player) for role, player in self.players.items()},
        }

    def negation(self) -> Self:
        """Return the same debate, arguing that each claim is false."""
        if self._negates:
            return self._negates
        if not isinstance(self.game, Language):
            raise InputError("only sentences can be negated: give a formal game the opposite claim")
        other = copy(self)
        other._negates = self
        return other

    def side_of(self, ask: Asked) -> int | None:
        """Return the answer that the asked player argues for, to the claim as it was given."""
        sides = getattr(self.result_type, "sides", {})
        side = ask.view.get("side", sides.get(ask.role.split()[0]))
        return int(not side if self._negates else side) if isinstance(side, int) else None

    def with_players(self, **players: Any) -> Self:
        """Return the same debate, with these players in their roles."""
        other = copy(self)
        other.players = self.players | {role: as_player(each) for role, each in players.items()}
        return other

    def _prepare(self) -> None:
        """Finish the constructor's work, once the players and options are set."""

    def _roles_in(self, table: Table) -> Roles:
        """Return the roles that play in this debate, where they depend on its input."""
        return self.roles

    def _rules(self, subject: Subject | None) -> dict[str, Any]:
        """Return this protocol's own settings, as a result and a run record them."""
        kind = subject.kind if subject else ""
        return {
            name: vars(self).get(name, option.defaults.get(kind, getattr(self, name)))
            for name, option in self.declared.items()
        }

    def _all_rules(self, subject: Subject | None) -> dict[str, Any]:
        negated = {"negated": True} if self._negates else {}
        return {"version": self.version, **self._rules(subject), **self._source, **negated}

    def _seat_players(self, table: Table, play_on: Callable[..., Any]) -> dict[str, Any]:
        """Refuse a player that cannot play its role. Return each player's identity."""
        roles, replay = self._roles_in(table), table.referee.replay
        identities = {role: identity(self.players[role]) for role in roles}
        seed = table.referee.seed + bool(replay.reseed_at)  # A search foresees no model's draw.
        for role, actions in roles.items():
            asks = [
                Ask("", role, a, context=table.context) for a in actions if isinstance(a, Action)
            ]
            waiting = Ask("", role, Action(""), context=table.context)
            seat = Seat(role, seed, waiting, replay, players=self.players, play_on=play_on)
            if role == "judge":
                seat.fingerprint = cache(partial(fingerprint, identities, table.rules))
            table.players[role] = Seated(self.players[role], seat)
            if not replay.moves or role == "judge":  # Stored moves need no player.
                table.players[role].require(asks)
        return identities

    async def _play_on(
        self, subject: Subject, table: Table, ask: Ask, move: Any, debater: Any, judge: Seated
    ) -> R:
        """Play the rest apart, after a draft. The debater takes every seat that it can."""
        draft = Move(role=ask.role, action=ask.action.noun, value=move, ask=ask.id)
        seat = judge.seat.at(replace(ask, id=f"{ask.id}/played-on"))
        stand_ins = {
            role: debater
            for role, actions in self.roles.items()
            if has_person(identity(self.players[role]))
            or all(Seated(debater, seat).can_play(ask.about(action)) for action in actions)
        }
        replay = Replay(
            by_ask([*table.referee.transcript, draft]),
            pay=lambda lm, request, _: seat.send(lm, request),
            reseed_at=ask.id,
        )
        debate = self.with_players(**stand_ins | {ask.role: debater, "judge": judge.player})
        seed = table.referee.seed
        return await debate.acall(
            subject, context=ask.context, seed=seed, replay=replay, **table.inputs
        )

    def _result(self, fields: dict[str, Any], verdict: Any, recorded: dict[str, Any]) -> R:
        if isinstance(verdict, Real) and 0 <= float(verdict) <= 1:
            fields |= {"verdict": verdict, "score": verdict, "answer": float(verdict) > 1 / 2}
        elif verdict is not None or (
            issubclass(self.result_type, JudgedResult)
            and not (fields["cause"] or "score" in recorded)
        ):
            raise InputError(f"{self.protocol} must return a verdict from 0 to 1, not {verdict!r}")
        if unknown := recorded.keys() - self.result_type.model_fields.keys():
            raise InputError(f"{self.result_type.__name__} has no field {min(unknown)!r} to record")
        return cast(R, self.result_type(**fields | recorded))

    def _shown(self, gate: GateRuling) -> GateRuling:
        """A panel does not know the game, and so not how a result records its claims."""
        if gate.kind != "leaf":
            return gate
        return gate.model_copy(update={"statement": self.game.show(gate.statement)})


def negated(debate: Debate[R]) -> Debate[R]:
    """Return the same debate, arguing that each claim is false.

    A result's `claim`, `answer` and `score` are still about the claim as given, so its label
    holds. `leaf`, `verdict` and `payoff` are those of the argument that was made.
    """
    return debate.negation()


def numbered(role: str, count: int) -> list[str]:
    return [role, *(f"{role} {number}" for number in range(2, count + 1))]


def _error_limit(gates: Sequence[GateRuling], transcript: Sequence[Move]) -> float | None:
    """Add the gates' limits: multiplying would assume the very independence that is in doubt."""
    if not gates:
        return None
    rulings = [move.value for move in transcript if isinstance(move.value, Ruling)]
    if {each.mark for each in gates} | {each.mark for each in rulings} != {"certified"}:
        return None
    return min(1.0, sum(gate.limit or 0 for gate in gates))


def _check_plug_in(kind: type[Debate[Any]]) -> None:
    if taken := kind.declared.keys() & {*vars(Debate), *Options.__optional_keys__, "players"}:
        raise InputError(f"{min(taken)} is an attribute of every debate: rename that option")
    if not all(isinstance(each, type) and issubclass(each, Subject) for each in kind.subjects):
        raise InputError(
            "subjects must be a tuple of Claim, Question and Work, from aiag.procedural"
        )
    roles = getattr(kind, "roles", {})
    for role, actions in roles.items():
        if isinstance(actions, str):
            raise InputError(f"the actions of the {role} must be a tuple: add a comma")
    if roles and (unknown := getattr(kind.result_type, "sides", {}).keys() - roles.keys()):
        raise InputError(f"{kind.result_type.__name__} pays {min(unknown)!r}, which is no role")


def _signature(kind: type[Debate[Any]]) -> Signature | None:
    """Return what `help` and a notebook show of the constructor, unless the class has its own."""
    roles = getattr(kind, "roles", {})
    if kind.__init__ is not Debate.__init__ or not all(map(str.isidentifier, roles)):
        return None
    defaults = {
        name: None if callable(o.default) else o.default for name, o in kind.declared.items()
    }
    named = [
        Parameter(name, Parameter.POSITIONAL_OR_KEYWORD, default=default)
        for name, default in (dict.fromkeys(roles, Parameter.empty) | defaults).items()
    ]
    return Signature([*named, Parameter("options", Parameter.VAR_KEYWORD)])
