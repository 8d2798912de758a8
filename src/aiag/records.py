"""The base of every result."""

import hashlib
from collections.abc import KeysView
from functools import partial
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, ConfigDict, PlainSerializer, ValidationError
from pydantic_core import to_jsonable_python

from aiag.errors import InputError
from aiag.registry import VIEWS

_jsonable = partial(to_jsonable_python, fallback=repr, bytes_mode="hex")
Anything = Annotated[Any, PlainSerializer(_jsonable, when_used="json")]
"""A value of any type. In JSON, bytes are hexadecimal, and what has no JSON form is its repr."""


class Record(BaseModel):
    """A typed, immutable result that also answers `record["key"]` and turns into JSON."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    def keys(self) -> KeysView[str]:
        return (type(self).model_fields | type(self).model_computed_fields).keys()

    def __contains__(self, key: object) -> bool:
        return key in self.keys()

    def __getitem__(self, key: str) -> Any:
        if key not in self:
            raise KeyError(key)
        return getattr(self, key)

    def to_dict(self) -> dict[str, Any]:
        return self.model_dump(mode="json")

    def to_json(self, indent: int | None = None) -> str:
        """Strict JSON: NaN and infinity become null."""
        return self.model_dump_json(indent=indent)

    def _repr_html_(self) -> str | None:
        html: str | None = VIEWS.load("notebook")(self)
        return html


def digest(text: str) -> str:
    """Return a short hash, which stands for a long text in an identity."""
    return hashlib.sha256(text.encode()).hexdigest()[:16]


R = TypeVar("R", bound=BaseModel)


def validated(kind: type[R], fields: Any, where: str = "") -> R:
    """Build a record from a user's values. A mistake is one line, which quotes no value."""
    try:
        return kind.model_validate(fields)
    except ValidationError as error:
        first = error.errors()[0]
        name = ".".join(map(str, first["loc"]))
        unknown = first["type"] == "extra_forbidden"
        problem = f"unknown; use one of {', '.join(kind.model_fields)}" if unknown else first["msg"]
        if isinstance(own := first.get("ctx", {}).get("error"), InputError):
            problem = str(own)
        raise InputError(": ".join(filter(None, [where, name, problem]))) from None
