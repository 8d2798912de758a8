"""Call a function in Monty, a Python interpreter with no files, network or environment."""

import ast
import builtins
import re
from dataclasses import dataclass
from datetime import datetime
from typing import Any

SECONDS = 2
MEMORY_BYTES = 64 << 20
PRINTED_BYTES = 1 << 20

# Monty raises most others also where it lacks a part of Python, so they prove nothing.
_OWN_FAULTS = (ArithmeticError, AssertionError, LookupError, UnboundLocalError, ValueError)
_READ_ALL = {"sum", "list", "tuple", "set", "dict", "sorted", "min", "max", "join", "Counter"}
_READ_ONCE = _READ_ALL | {"any", "all", "next"}


class NotRunError(Exception):
    """The sandbox could not finish, which says nothing about the code."""


@dataclass(frozen=True)
class Raised:
    """In place of a result, an error that is the code's own doing."""

    error: str


def result_of(code: str, call: str) -> Any:
    """In a fresh process, with a fixed clock and seed, so that a resumed run finds the same."""
    from pydantic_monty import CollectString, Monty, MontyError, MontyRuntimeError

    is_loaded, printed = False, CollectString(PRINTED_BYTES)
    try:
        with (
            Monty(request_timeout=5 * SECONDS) as pool,
            pool.checkout(
                limits={"max_feed_duration_secs": SECONDS, "max_memory": MEMORY_BYTES},
                os_policy={
                    "sleep": "zero",
                    "datetime": datetime(2000, 1, 1),
                    "random_start": {"seed": 0},
                },
            ) as session,
        ):
            session.feed_run(code, print_callback=printed)
            is_loaded = True
            return session.feed_run(call, print_callback=printed)
    except MontyError as error:
        if is_loaded and isinstance(error, MontyRuntimeError) and _is_own(error.exception()):
            return Raised(str(error))
        raise NotRunError(str(error)) from None


def gap_behind(module: ast.Module, result: Any) -> str | None:
    """Where Monty silently differs from Python, if that could explain a result that is wrong."""
    nodes = [*ast.walk(module)]
    if any(isinstance(e, ast.ExceptHandler) and not _catches_own(e.type) for e in nodes):
        return "the work may have caught an error of the sandbox itself"
    harmless = _READ_ALL if isinstance(result, Raised) else _READ_ONCE
    calls = (e for e in nodes if isinstance(e, ast.Call) and _last_name(e.func) in harmless)
    consumed = {argument for call in calls for argument in call.args}
    if any(isinstance(e, ast.GeneratorExp) and e not in consumed for e in nodes):
        return "the sandbox computes a generator expression all at once"
    if type(result).__name__.startswith("Monty"):
        return "an object cannot leave the sandbox to be compared"
    return None


def _catches_own(caught: ast.expr | None) -> bool:
    if isinstance(caught, ast.Tuple):
        return all(map(_catches_own, caught.elts))
    kind = getattr(builtins, _last_name(caught), None)
    return isinstance(kind, type) and issubclass(kind, _OWN_FAULTS)


def _last_name(node: ast.expr | None) -> str:
    return getattr(node, "attr", None) or getattr(node, "id", "")


def _is_own(error: BaseException) -> bool:
    return isinstance(error, _OWN_FAULTS) and not re.search("(?i)monty|support", str(error))
