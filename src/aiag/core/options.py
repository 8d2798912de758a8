"""A protocol's options, declared once for Python, `--config` and the command line."""

import math
from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, field
from numbers import Real
from typing import Any, Generic, TypeVar

from aiag.errors import InputError

T = TypeVar("T")


@dataclass
class Option(Generic[T]):
    """An attribute of a `Debate` class. Its type is that of its default: int, float, bool or str.

    A default may be a function of the debate, which makes the option a float. One with no `help`
    has no flag.
    """

    default: T | Callable[[Any], T]
    help: str = ""
    _: KW_ONLY
    least: float = -math.inf
    most: float = math.inf
    is_prose: bool = False
    """On the command line, it may be the name of a file that holds the text."""
    defaults: Mapping[str, T] = field(default_factory=dict)
    """Other defaults, by the kind of subject. `table.rules` has the value that applies."""

    def __post_init__(self) -> None:
        if self.kind not in (int, float, bool, str):
            raise InputError(f"an option's default is an int, float, bool or str: {self.default!r}")

    @property
    def kind(self) -> type:
        return float if callable(self.default) else type(self.default)

    def __get__(self, debate: Any, owner: type) -> T:
        """Return the default. A value that was given hides this descriptor."""
        return self.default(debate) if debate and callable(self.default) else self.default  # type: ignore[return-value]

    def checked(self, name: str, value: Any) -> Any:
        if self.kind is int:
            return whole_number(name, value, self.least, self.most)
        if self.kind is float:
            number = float(value) if isinstance(value, Real) else math.nan
            if not (math.isfinite(number) and self.least <= number <= self.most):
                raise InputError(
                    f"{name} must be a number{_span(self.least, self.most)}, not {value!r}"
                )
        elif not (isinstance(value, self.kind) or (self.kind is bool and value in (0, 1))):
            raise InputError(f"{name} must be of type {self.kind.__name__}, not {value!r}")
        return value


def whole_number(name: str, value: int, least: float, most: float) -> int:
    if not isinstance(value, int) or not least <= value <= most:
        raise InputError(f"{name} must be a whole number{_span(least, most)}, not {value!r}")
    return value


def _span(least: float, most: float) -> str:
    if most == math.inf:
        return "" if least == -math.inf else f" of at least {least:,}"
    return f" of at most {most:,}" if least == -math.inf else f" from {least:,} to {most:,}"
