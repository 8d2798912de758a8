"""Call a function in Monty, a Python interpreter with no files, network or environment."""

import re
from dataclasses import dataclass
from datetime import datetime
from typing import Any

SECONDS = 2
MEMORY_BYTES = 64 << 20
PRINTED_BYTES = 1 << 20

# Monty raises most others also where it lacks a part of Python, so they prove nothing.
_OWN_FAULTS = (ArithmeticError, AssertionError, LookupError, UnboundLocalError, ValueError)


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


def _is_own(error: BaseException) -> bool:
    return isinstance(error, _OWN_FAULTS) and not re.search("(?i)monty|support", str(error))
