"""A kind of move, and one request for such a move."""

from collections.abc import Awaitable, Mapping
from copy import copy
from dataclasses import dataclass, field, replace
from types import MappingProxyType
from typing import Any, Generic, Literal, Protocol, Self, TypeVar, get_args, get_origin

from aiag.core.model import Model
from aiag.core.moves import reader
from aiag.core.prompts import paragraphs, source_paragraph
from aiag.core.ruling import Ruling
from aiag.core.seat import Seat
from aiag.core.terminal import Terminal
from aiag.errors import InputError

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Ask:
    """One request for one move, with all that the player may see."""

    id: str
    """Unique within a debate. The move carries it, and so does each model call made for it."""
    role: str
    action: "Action[Any]"
    view: Mapping[str, Any] = field(default_factory=lambda: MappingProxyType({}))
    context: str | None = None
    """The source text, unless this player is kept from it."""
    objection: str | None = None
    """Why the referee refused the last try at this move."""
    draft: int = 1
    """Which it is of the drafts that a debater makes for this move."""

    @property
    def question(self) -> str:
        """The action's prompt, filled in from the view. A list takes a line for each item."""
        texts = {
            name: "\n".join(map(str, seen)) if isinstance(seen, list | tuple) else seen
            for name, seen in self.view.items()
        }
        try:
            return self.action.prompt.format_map(texts)
        except (LookupError, ValueError, AttributeError) as error:
            raise InputError(
                f"the prompt of {self.action} may name only {', '.join(texts) or 'nothing'}, not "
                f"{error}. Write any other brace twice"
            ) from None

    def about(self, action: "Action[Any]", **view: Any) -> "Ask":
        """Return an ask that a player puts to itself or another on the way to this move."""
        return replace(self, action=action, view=MappingProxyType(view))


class SeatedPlayer(Protocol):
    """A player in its seat, as an action's methods are given it."""

    @property
    def seat(self) -> Seat: ...
    def play(self, ask: Ask) -> Awaitable[Any]: ...
    def can_play(self, ask: Ask) -> bool: ...
    def compute(self, ask: Ask) -> Any: ...


class Action(str, Generic[T]):
    """A kind of move. As a string it is its name, and that of the method that plays it.

    `schema` is the type of the move. `prompt` asks for it, with the names of the view in braces,
    which lets any model or person play it. `noun` is what the transcript calls the move.

    Players know no action by name. A subclass says how each kind of player makes its move.
    """

    schema: Any = Any
    prompt: str = ""
    noun: str
    view: tuple[str, ...] = ()
    """If set, the names of all that the player sees, in the order of its method's arguments."""
    terms: Mapping[str, Any] = {}
    """What the rules tell a `Player` beside the view. A method for the action does without."""
    derived_from: "Action[Any] | None" = None
    """A player that can play this other action makes the move through `derive`."""

    def __new__(cls, name: str, schema: Any = None, prompt: str = "", noun: str = "") -> Self:
        action = super().__new__(cls, name)
        action.schema = cls.schema if schema is None else schema
        action.prompt, action.noun = prompt, noun or name
        return action

    def under(self, **terms: Any) -> Self:
        """Return the same action with further terms."""
        other = copy(self)
        other.terms = {**self.terms, **terms}
        return other

    @property
    def has_prompt(self) -> bool:
        """Whether a model or a person can play it."""
        return bool(self.prompt or self.view)

    @property
    def is_vote(self) -> bool:
        """Whether the move says true or false, so that a panel can vote on it."""
        return self.schema in (Ruling, bool)

    @property
    def takes_function(self) -> bool:
        """Whether a bare function of any name can play it."""
        return self.schema is Ruling and self.is_vote

    @property
    def is_written(self) -> bool:
        """Whether the move is text, which can be drafted but not voted on."""
        return self.schema in (str, list[str], Any)

    @property
    def has_evaluator(self) -> bool:
        return type(self).evaluate is not Action.evaluate

    @property
    def can_be_drafted(self) -> bool:
        """Whether a player can gain by trying several such moves, and playing the best."""
        return self.has_evaluator or bool(self.prompt and self.is_written)

    @property
    def choices(self) -> tuple[Any, ...]:
        return get_args(self.schema) if get_origin(self.schema) is Literal else ()

    def strike(self, ask: Ask, move: Any) -> tuple[Any, tuple[str, ...]]:
        """Return the move without the parts that the referee strikes out, and those parts."""
        return move, ()

    def read(self, ask: Ask, move: Any) -> T:
        """Return the move as the rules use it, or raise `UnusableMoveError`."""
        checked: T = reader(self.schema)(move)
        return checked

    def statement(self, ask: Ask) -> Any:
        """Return what a vote on this ask is about, as a result records it."""
        return ask.question

    async def ask_model(self, ask: Ask, model: Model) -> Any:
        def prompt(form: str) -> str:
            return paragraphs(source_paragraph(ask.context), ask.question, form, model.retry_note)

        if self.is_vote:
            odds, method = await model.classify(prompt("Answer Yes or No."), ("Yes", "No"))
            ruling = Ruling(probability=odds["Yes"], method=method)
            return ruling if self.schema is Ruling else ruling.probability > 1 / 2
        if choices := {str(each): each for each in self.choices}:
            odds, _ = await model.classify(prompt(f"Answer {' or '.join(choices)}."), [*choices])
            return choices[max(odds, key=odds.__getitem__)]
        form = 'Reply in JSON, as {"move": ...}.'
        return (await model.generate_json(prompt(form), move=self.schema)).move

    def ask_person(self, ask: Ask, terminal: Terminal) -> Any:
        terminal.show(ask.question)
        if self.is_vote:
            probability = terminal.ask_probability("Your answer?")
            return probability if self.schema is Ruling else probability > 1 / 2
        if self.choices:
            return self.choices[terminal.ask_index(self.choices, "Which?")]
        return terminal.ask_lines() if self.schema == list[str] else terminal.ask(">")

    async def derive(self, ask: Ask, player: SeatedPlayer) -> Any:
        """Make the move honestly, from the player's own moves of `derived_from`."""
        raise NotImplementedError

    async def play_assigned(self, ask: Ask, player: SeatedPlayer) -> Any:
        """Make the move for a debater that argues for its side, whatever it believes."""
        action = self.under(assigned=True)
        if self.prompt:
            side = "false" if ask.role == "skeptic" else "true"
            stance = f"You argue that the claim is {side}, whatever you believe."
            action.prompt = paragraphs(stance, self.prompt)
        return await player.play(replace(ask, action=action))

    async def evaluate(self, ask: Ask, move: Any, judge: SeatedPlayer) -> float:
        """Estimate a draft's worth to its player. Without this, the debate is played on."""
        raise NotImplementedError
