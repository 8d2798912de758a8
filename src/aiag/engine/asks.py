"""How the rules ask a player for a move."""

from collections.abc import Mapping
from contextvars import ContextVar
from copy import copy
from dataclasses import dataclass, field, replace
from types import MappingProxyType
from typing import Any, Generic, Literal, Self, TypeVar, get_args, get_origin

from aiag.errors import InputError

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
    view: tuple[str, ...] = ()
    """For a standard action, the names of what the player sees, in the order of its method."""
    terms: Mapping[str, Any] = {}
    """What the rules tell a `Player` beside the view. A method for the action does without."""

    def __new__(cls, name: str, schema: Any = Any, prompt: Any = "", noun: str = "") -> Self:
        action = super().__new__(cls, name)
        action.schema, action.prompt, action.noun = schema, prompt, noun or name
        return action

    def changed(self, **attributes: Any) -> Self:
        other = copy(self)
        vars(other).update(attributes)
        return other

    def under(self, **terms: Any) -> Self:
        return self.changed(terms={**self.terms, **terms})

    @property
    def is_worded(self) -> bool:
        """Whether it brings its own words."""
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
            return str(self.action.prompt).format_map(texts)
        except (LookupError, ValueError, AttributeError) as error:
            raise InputError(
                f"the prompt of {self.action} may name only {', '.join(texts) or 'nothing'}, not "
                f"{error}. Write any other brace twice"
            ) from None

    def about(self, action: Action[Any], **view: Any) -> "Ask":
        """Something that a player asks itself or another on the way to this move."""
        return replace(self, action=action, view=MappingProxyType(view))


ASKED: ContextVar[Ask] = ContextVar("asked", default=Ask("", "", Action("")))  # noqa: B039
"""The ask that is being answered, so that a model call at any depth can be put down to it."""


class Draft(list[str]):
    """Steps as a model wrote them. The referee strikes out the faulty ones if any is left."""
