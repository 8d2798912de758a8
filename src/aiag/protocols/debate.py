"""What all debates share: checking the input, seating the players, and adding up the cost."""

from collections.abc import Callable, Mapping, Sequence
from copy import copy
from functools import cache, partial
from inspect import Parameter, Signature, getmodule
from numbers import Real
from typing import Any, ClassVar, Generic, Self, TypedDict, TypeVar, Unpack, cast

from aiag.engine.referee import ATTEMPTS, Referee, UnresolvedError
from aiag.engine.results import GateRuling, JudgedResult, Move, Result
from aiag.errors import InputError
from aiag.games.game import Denied, Game
from aiag.games.language import Language
from aiag.games.questions import Question
from aiag.games.works import Work
from aiag.players.gate import error_limit, fingerprint
from aiag.players.player import take_seat
from aiag.players.prompts import Prompts
from aiag.players.seat import Relay, Seat, ask_directly
from aiag.players.seating import as_player, identity, source_of
from aiag.protocols.options import Option, whole_number
from aiag.protocols.table import Table
from aiag.records import validated
from aiag.registry import LOADED
from aiag.sync import run_sync

R = TypeVar("R", bound=Result)

MAX_CLAIM_CHARACTERS = 2_000
MAX_CONTEXT_CHARACTERS = 1_000_000
MAX_WORK_CHARACTERS = 4_000_000
MAX_QUESTION_CHARACTERS = 100_000
"""Of the question, and of each candidate."""


class Options(TypedDict, total=False):
    """The keyword arguments that every debate's constructor takes."""

    seed: int
    attempts: int
    """How often a player is asked for one move before the debate is unresolved."""
    prompts: Prompts | None
    """For each bare `LM`, in a seat or inside a wrapper."""
    game: Game[Any] | None
    """The kind of claim. Sentences, unless given."""


class CallOptions(TypedDict, total=False):
    context: str | None
    """A source text that every seat may read."""
    steps: Sequence[str] | None
    """Reasoning to cross-examine in place of the prover's."""
    prover_candidate: int | None
    """The index of the candidate that the prover argues for, if not the first."""
    seed: int | None
    watch: Callable[[Move], None] | None
    """Called with each move as it is made."""
    relay: Relay


class Debate(Generic[R]):
    """A protocol: subclass it with `protocol`, `roles`, any `Option`s and `play`.

    The constructor takes a player for each role, then the protocol's options, then `Options`.
    It holds no state between calls, so one object can play many debates at once.
    """

    protocol: ClassVar[str]
    roles: Mapping[str, tuple[str, ...]]
    """Each seat, and the actions that its player is asked for."""
    several: ClassVar[str | None] = None
    """A role that may be given a list of players. The second is then `ROLE 2`, and so on."""
    result_type: type[Result] = JudgedResult
    takes_steps: ClassVar[bool] = False
    takes_work: ClassVar[bool] = False
    takes_question: ClassVar[bool] = False
    takes_text: ClassVar[bool] = True
    """Whether a claim can be a sentence."""
    declared: ClassVar[dict[str, Option[Any]]] = {}
    """Its options, which are found for it."""
    shape: ClassVar[tuple[str, ...]] = ()
    """Which of `depth`, `width` and `rounds` it takes."""
    _negates: Self | None = None
    _source: ClassVar[dict[str, str]] = {}

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        own = {name: each for name, each in vars(cls).items() if isinstance(each, Option)}
        cls.declared = cls.declared | own
        cls.shape = (*dict.fromkeys([*cls.shape, *(n for n in own if n in _SHAPES)]),)
        if (
            "play" in vars(cls)
            and cls._play is Debate._play
            and not cls.__module__.startswith("aiag.")
        ):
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

    async def play(self, table: Table) -> float | None:
        """The rules. They take each move with `table.ask`, and return the verdict, from 0 to 1."""
        raise NotImplementedError(f"{type(self).__name__} needs `async def play(self, table)`")

    def __call__(self, claim: Any, **options: Unpack[CallOptions]) -> R:
        return run_sync(self.acall(claim, **options))

    async def acall(self, claim: Any, **options: Unpack[CallOptions]) -> R:
        """The awaitable form of calling the debate."""
        if unknown := options.keys() - CallOptions.__optional_keys__:
            raise TypeError(f"a debate takes no argument {min(unknown)!r}")
        if (suited := self.suited_to(claim)) is not self:
            return await suited.acall(claim, **options)
        context, steps = options.get("context"), options.get("steps")
        claim = self.check(claim, context, steps)
        if dealt := options.get("prover_candidate") or 0:
            count = len(claim.candidates) if isinstance(claim, Question) else 1
            whole_number("prover_candidate", dealt, 0, count - 1)
        seed = self.seed if (given := options.get("seed")) is None else given
        relay = options.get("relay", ask_directly)
        roles = [role for role in self.roles if not (role == "prover" and steps is not None)]
        drafts: dict[str, tuple[float | None, ...]] = {}
        seat = partial(Seat, judge=self.players.get("judge"), drafts=drafts)
        seats = {r: seat(r, seed, context, relay, player=self.players[r]) for r in roles}
        identities = {role: identity(self.players[role]) for role in roles}
        rules = {"protocol": self.protocol, "game": type(self.game).__qualname__, **self._rules()}
        if self._negates:  # Its leaves are of another kind, and need their own certificate.
            rules["negated"] = True
        if "judge" in seats:
            seats["judge"].fingerprint = cache(lambda: fingerprint(identities, rules))
        players = {
            role: take_seat(self.players[role], seats[role], self.roles[role]) for role in roles
        }
        referee = Referee(seed, self.attempts, options.get("watch"))
        argued = str(Denied(claim)) if self._negates else claim
        table = Table(referee, self.game, argued, players, steps, seats, prover_candidate=dealt)
        result = await self._play(table)

        moves = {role: cost.moves for role, cost in result.cost.items()}
        cost = {role: seat.cost(moves.get(role, 0)) for role, seat in seats.items()}
        gates = tuple(map(self._shown, seats["judge"].gates)) if "judge" in seats else ()
        known = {"context": context, "cost": cost, "players": identities, "rules": rules}
        marks = {"gates": gates, "error_limit": error_limit(result, gates), "drafts": drafts}
        result = result.model_copy(update=known | marks)
        return result.about(claim) if self._negates else result

    def check(
        self, claim: Any, context: str | None = None, steps: Sequence[str] | None = None
    ) -> Any:
        """The claim as it will be debated. Raises `InputError` before any model is opened."""
        if steps is not None and self._negates:
            raise InputError("the steps argue for the claim, so they cannot argue its negation")
        if steps is not None and not self.takes_steps:
            raise InputError(f"steps are for doubly-efficient debate, not {self.protocol}")
        if context is not None:
            _text("context", context, MAX_CONTEXT_CHARACTERS)
        if not isinstance(self.game, Language):
            return claim
        if isinstance(claim := as_subject(claim), Work | Question):
            return self._checked(claim)
        if not _text("claim", claim, MAX_CLAIM_CHARACTERS).strip():
            raise InputError("the claim is empty")
        return claim.strip()

    def suited_to(self, claim: Any) -> Self:
        """This debate, or on a question a copy with the roles and defaults that it has there."""
        return self

    def identity(self) -> dict[str, Any]:
        """Every setting that decides the result of a claim and a seed."""
        return {
            "protocol": self.protocol,
            "attempts": self.attempts,
            **self._rules(),
            "players": {role: identity(player) for role, player in self.players.items()},
            **({"negated": True} if self._negates else {}),
        }

    def negation(self) -> Self:
        """The same debate, arguing that each claim is false."""
        if self._negates:
            return self._negates
        if not isinstance(self.game, Language):
            raise InputError("only sentences can be negated: give a formal game the opposite claim")
        other = copy(self)
        other._negates = self
        return other

    def with_players(self, **players: Any) -> Self:
        """The same debate, with these players in their roles."""
        other = copy(self)
        other.players = self.players | {role: as_player(each) for role, each in players.items()}
        return other

    def _checked(self, subject: Work | Question) -> Work | Question:
        is_work = isinstance(subject, Work)
        kind = "a piece of work" if is_work else "a question with candidates"
        if not (self.takes_work if is_work else self.takes_question):
            raise InputError(f"{self.protocol} debate does not take {kind}")
        if self._negates:
            raise InputError(f"{kind} has no negation")
        limit = MAX_WORK_CHARACTERS if is_work else MAX_QUESTION_CHARACTERS
        for part in ("task", "work") if is_work else ("question",):
            if not _text(part, subject[part], limit).strip():
                raise InputError(f"the {part} is empty")
        if isinstance(subject, Question):
            subject.check()
            for candidate in subject.candidates:
                _text("candidate", candidate, limit)
        elif "\0" in subject.work:
            raise InputError("the work is binary, and not text")
        return subject

    def _prepare(self) -> None:
        """The last step of the constructor."""

    def _rules(self) -> dict[str, Any]:
        """This protocol's own settings, as a result and a run record them."""
        return {
            name: getattr(self, name)
            for name, option in self.declared.items()
            if not (option.is_late and getattr(self, name) == option.default)
        } | self._source

    async def _play(self, table: Table) -> R:
        verdict = cause = None
        try:
            verdict = await self.play(table)
        except UnresolvedError as error:
            cause = str(error)
        fields = {"claim": table.game.show_claim(table.claim), **table.referee.closing(cause)}
        if self.result_type.model_fields["protocol"].is_required():
            fields["protocol"] = self.protocol
        if isinstance(verdict, Real) and 0 <= float(verdict) <= 1:
            fields |= {"verdict": verdict, "score": verdict, "answer": bool(verdict > 1 / 2)}
        elif verdict is not None or (
            issubclass(self.result_type, JudgedResult) and not (cause or "score" in table.found)
        ):
            raise InputError(f"{self.protocol} must return a verdict from 0 to 1, not {verdict!r}")
        if unknown := table.found.keys() - self.result_type.model_fields.keys():
            raise InputError(f"{self.result_type.__name__} has no field {min(unknown)!r} to record")
        return cast(R, self.result_type(**fields | table.found))

    def _shown(self, gate: GateRuling) -> GateRuling:
        """A panel does not know the game, and so not how a result records its claims."""
        if gate.kind != "leaf":
            return gate
        return gate.model_copy(update={"statement": self.game.show(gate.statement)})


def negated(debate: Debate[R]) -> Debate[R]:
    """The same debate, arguing that each claim is false.

    A result's `claim`, `answer` and `score` are still about the claim as given, so its label
    holds. `leaf`, `verdict` and `payoff` are those of the argument that was made.
    """
    return debate.negation()


def as_subject(claim: Any) -> Any:
    """The `Work` or the `Question` that a dict stands for. Any other claim stays as it is."""
    if isinstance(claim, dict) and (kind := _SUBJECTS.keys() & claim.keys()):
        return validated(_SUBJECTS[min(kind)], claim)
    return claim


def numbered(role: str, count: int) -> list[str]:
    return [role, *(f"{role} {number}" for number in range(2, count + 1))]


_SUBJECTS: dict[str, type[Work | Question]] = {"work": Work, "candidates": Question}
_SHAPES = ("depth", "width", "rounds")


def _check_plug_in(kind: type[Debate[Any]]) -> None:
    roles = getattr(kind, "roles", {})
    for role, actions in roles.items():
        if isinstance(actions, str):
            raise InputError(f"the actions of the {role} must be a tuple: add a comma")
    if roles and (unknown := getattr(kind.result_type, "sides", {}).keys() - roles.keys()):
        raise InputError(f"{kind.result_type.__name__} pays {min(unknown)!r}, which is no role")


def _signature(kind: type[Debate[Any]]) -> Signature | None:
    """What `help` and a notebook show of the constructor, unless the class has its own."""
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
