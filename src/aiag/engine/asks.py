"""How the rules ask a player for a move."""

from collections.abc import Mapping
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from types import MappingProxyType
from typing import Any, Generic, Literal, Self, TypeVar, get_args, get_origin

T = TypeVar("T")


class Action(str, Generic[T]):
    """A kind of move. As a string it is its name, which is also that of the method that plays it.

    `schema` is the type of the move. `prompt` asks for it in words, with the names of the view
    in braces, so that a model or a person can play an action that it has never met. `noun` is
    what the transcript calls the move.
    """

    schema: Any
    prompt: Any
    noun: str

    def __new__(cls, name: str, schema: Any = Any, prompt: Any = "", noun: str = "") -> Self:
        action = super().__new__(cls, name)
        action.schema, action.prompt, action.noun = schema, prompt, noun or name
        return action

    def with_prompt(self, prompt: Any) -> Self:
        return type(self)(self, self.schema, prompt, self.noun)

    @property
    def is_worded(self) -> bool:
        """Whether it brings its own words. Players know the standard actions by name."""
        return isinstance(self.prompt, str) and bool(self.prompt)

    @property
    def choices(self) -> tuple[Any, ...]:
        return get_args(self.schema) if get_origin(self.schema) is Literal else ()


@dataclass(frozen=True, slots=True)
class Ask:
    """One request for one move, with all that the player may see."""

    id: str
    """Unique within a debate. The move carries it, and so does each model call made for it."""
    role: str
    action: Action[Any]
    view: Mapping[str, Any] = field(default_factory=lambda: MappingProxyType({}))
    context: str | None = None
    """The source text, unless this player is kept from it."""
    objection: str | None = None
    """Why the referee refused the last try at this move."""

    @property
    def question(self) -> str:
        """The action's prompt, filled in from the view. A list takes a line for each item."""
        texts = {
            name: "\n".join(map(str, seen)) if isinstance(seen, list | tuple) else seen
            for name, seen in self.view.items()
        }
        return str(self.action.prompt).format_map(texts)

    def about(self, action: Action[Any], **view: Any) -> "Ask":
        """Something that a player asks itself or another on the way to this move."""
        return replace(self, action=action, view=MappingProxyType(view))


ASKED: ContextVar[Ask] = ContextVar("asked", default=Ask("", "", Action("")))  # noqa: B039
"""The ask that is being answered, so that a model call at any depth can be put down to it."""


class Draft(list[str]):
    """Steps as a model wrote them. The referee strikes out the faulty ones if any is left."""
