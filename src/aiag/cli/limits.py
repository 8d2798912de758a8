"""The options that say how fast a run goes, where, and what it may spend."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any

from aiag.cli.options import option
from aiag.errors import AiagError, InputError

RESUME = "Finished work is kept; run again to resume"

_limit = partial(option, "Limits")


@dataclass
class LimitFlags:
    concurrency: Annotated[
        int | None, _limit("N", "The most model calls at once.", "16 per worker")
    ] = None
    rpm: Annotated[float | None, _limit("N", "The most requests a minute.")] = None
    budget_tokens: Annotated[
        int | None, _limit("N", "Stop when the folder has used so many tokens.")
    ] = None
    budget_usd: Annotated[
        float | None, _limit("X", "Stop when it has cost so much. Needs --price.")
    ] = None
    price: Annotated[
        list[str] | None, _limit("[M=]IN,OUT", "Dollars per million tokens. Repeat for each model.")
    ] = None
    ray: Annotated[
        str | None, _limit("[ADDRESS]", "Serve the models from Ray: here, or at HOST:PORT or auto.")
    ] = None
    ray_workers: Annotated[int | None, _limit("N", "Ray workers.", "one per GPU, or per node")] = (
        None
    )

    def options(self) -> dict[str, Any]:
        """As the library takes them."""
        return {
            "concurrency": self.concurrency,
            "requests_per_minute": self.rpm,
            "budget_tokens": self.budget_tokens,
            "budget_usd": self.budget_usd,
            "prices": dict(map(_read_price, self.price or ())) or None,
            "ray": None if self.ray is None else self.ray or True,
            "ray_workers": self.ray_workers,
        }


def _read_price(text: str) -> tuple[str, tuple[float, float]]:
    model, _, amounts = text.rpartition("=")
    try:
        read, written = (float(part.strip(" $")) for part in amounts.split(","))
    except ValueError:
        raise InputError(
            f"--price takes dollars per million input and output tokens, as in 0.15,0.60 "
            f"or openai:NAME=0.15,0.60, not {text!r}"
        ) from None
    return model.strip() or "*", (read, written)


class _InterruptedError(AiagError):
    exit_status = 130


@contextmanager
def resumable() -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        raise _InterruptedError(f"interrupted. {RESUME}") from None
