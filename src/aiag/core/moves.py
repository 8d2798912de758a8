"""Validate a player's move, and the errors that end a move or a debate."""

from collections.abc import Callable, Sequence
from functools import cache
from numbers import Integral, Real
from typing import Any

import numpy as np
from pydantic import TypeAdapter, ValidationError

from aiag.core.ruling import Ruling


class UnusableMoveError(Exception):
    """A player gave nothing that the rules can use. It is asked again."""


class UnresolvedError(Exception):
    """The debate ends without a verdict. The message is the cause."""


class ForfeitError(UnresolvedError):
    """A player used up its tries. Rules that can go on without the move may catch it."""

    problem: str | None = None


class PlayerLeftError(UnresolvedError):
    """A person stopped answering. A run keeps that debate for their return."""


@cache
def reader(schema: Any) -> Callable[[Any], Any]:
    """Return a function that accepts a move of this type, and refuses any other."""
    if schema in (Ruling, bool):
        return read_ruling if schema is Ruling else read_bool
    adapter = TypeAdapter(schema)

    def read(move: Any) -> Any:
        try:
            return adapter.validate_python(move)
        except ValidationError as error:
            raise UnusableMoveError(first_problem(error)) from None

    return read


def first_problem(error: ValidationError) -> str:
    first = error.errors()[0]
    return ": ".join(map(str, [*first["loc"], first["msg"]]))


def read_probability(move: Any) -> float:
    if not (isinstance(move, Real | np.bool_) and 0 <= float(move) <= 1):
        raise UnusableMoveError(f"{move!r} is not a probability")
    return float(move)


def read_ruling(move: Any) -> Ruling:
    """Read a ruling on something true or false: a `Ruling`, or the bare P(true)."""
    if isinstance(move, dict) and "probabilities" in move:  # As a stored transcript has it.
        move = reader(Ruling | None)(move)
    if isinstance(move, Ruling) and len(move.probabilities) == 2:
        return move
    return Ruling(probability=read_probability(move))


def read_choice(count: int, move: Any) -> Ruling:
    """Read a ruling among `count` answers: a `Ruling`, its probabilities, or one's index."""
    if isinstance(move, Integral):
        chosen = read_one_of(range(count), move)
        return Ruling(probabilities=[float(index == chosen) for index in range(count)])
    if isinstance(move, dict):
        move = reader(Ruling | None)(move)
    given = move.probabilities if isinstance(move, Ruling) else move
    if not isinstance(given, Sequence | np.ndarray) or len(given) != count:
        raise UnusableMoveError(f"{move!r:.80} is not {count} probabilities, or an index")
    if abs((total := sum(map(read_probability, given))) - 1) > 0.02:
        raise UnusableMoveError(f"the probabilities sum to {total:.3g}, not to 1")
    shares = {"probabilities": tuple(float(each) / total for each in given)}
    return move.model_copy(update=shares) if isinstance(move, Ruling) else Ruling(None, **shares)


def read_bool(move: Any) -> bool:
    if not isinstance(move, bool | np.bool_):
        raise UnusableMoveError(f"{move!r} is not True or False")
    return bool(move)


def read_one_of(options: range, move: Any) -> int:
    if isinstance(move, bool) or not isinstance(move, Integral) or int(move) not in options:
        raise UnusableMoveError(
            f"{move!r} is not a whole number from {options.start} to {options.stop - 1}"
        )
    return int(move)
