"""What a run may spend, and how fast. None of it affects a result."""

import asyncio
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from time import monotonic
from typing import Annotated, Any

from pydantic import Field

from aiag.core.identity import names_in
from aiag.errors import AiagError, InputError
from aiag.models import Request, Usage
from aiag.records import Record
from aiag.registry import service_of

MAX_CONCURRENCY = 4096
ANY_MODEL = "*"

_Amount = Annotated[float, Field(ge=0, allow_inf_nan=False)]
Prices = Mapping[str, tuple[float, float]]
"""Dollars for a million input and output tokens, by model. `*` is every other hosted model."""


class Limits(Record):
    concurrency: int | None = Field(None, ge=1, le=MAX_CONCURRENCY)
    requests_per_minute: float | None = Field(None, gt=0)
    budget_tokens: int | None = Field(None, ge=0)
    budget_usd: _Amount | None = None
    prices: dict[str, tuple[_Amount, _Amount]] = Field(default_factory=dict)

    def price(self, model: str) -> tuple[float, float] | None:
        """Return the model's price. A local model is free unless it is named."""
        default = self.prices.get(ANY_MODEL) if service_of(model) else (0.0, 0.0)
        return self.prices.get(model, default)

    def usd(self, usage: Mapping[str, Usage]) -> float | None:
        """Return the cost in dollars, or None where a price is missing."""
        total = 0.0
        for model, used in usage.items():
            if (price := self.price(model)) is None:
                return None
            total += (used.input_tokens * price[0] + used.output_tokens * price[1]) / 1e6
        return total if self.prices else None

    def check_prices(self, settings: Any) -> None:
        models = sorted(set(names_in(settings, "model")))
        if unknown := self.prices.keys() - {ANY_MODEL, *models}:
            seated = ", ".join(models) or "no model"
            raise InputError(f"there is a price for {min(unknown)}, but the seats hold {seated}")
        if self.budget_usd is None:
            return
        unpriced = [model for model in models if not self.prices or self.price(model) is None]
        if unpriced:
            raise InputError(
                f"a budget in dollars needs the price of {unpriced[0]}: give --price "
                f"{unpriced[0]}=IN,OUT in dollars per million tokens (prices= in Python)"
            )


def tokens(usage: Mapping[str, Usage]) -> int:
    """Return the total of input and output tokens."""
    return sum(used.input_tokens + used.output_tokens for used in usage.values())


class HaltedError(Exception):
    """The run is stopping, so this call was not made."""


class BudgetSpentError(AiagError):
    pass


@dataclass
class _Budget:
    name: str
    limit: float
    cost: Callable[[Mapping[str, Usage]], float]
    held: float = 0.0
    """The most that the calls in flight can add."""


class Throttle:
    """Admits each paid call, within the limits on concurrency, rate and budget."""

    def __init__(self, limits: Limits, concurrency: int, spent: dict[str, Usage]) -> None:
        self.limits, self.concurrency, self.spent = limits, concurrency, spent
        self.stopped_by: Exception | None = None
        self._halted, self._changed = asyncio.Event(), asyncio.Event()
        self._slots, self._turn = asyncio.Semaphore(concurrency), asyncio.Lock()
        self._spacing = 60 / (limits.requests_per_minute or float("inf"))
        self._next_start = 0.0
        self._in_flight = 0
        self._largest: dict[str, Usage] = {}
        self._budgets: list[_Budget] = []
        if (most := limits.budget_tokens) is not None:
            self._budgets.append(_Budget(f"{most:,} tokens", most, tokens))
        if (usd := limits.budget_usd) is not None:
            self._budgets.append(_Budget(f"${usd:g}", usd, lambda used: limits.usd(used) or 0.0))

    def halt(self, cause: Exception) -> None:
        """Start no further call. Those in flight are paid for, so they may finish."""
        self.stopped_by = self.stopped_by or cause
        self._halted.set()
        self.notify()

    def notify(self) -> None:
        self._changed.set()
        self._changed.clear()

    async def wait_until(self, ready: Callable[[], bool]) -> None:
        while not self.stopped_by and not ready():
            await self._changed.wait()

    async def drain(self) -> None:
        while self._in_flight:
            await self._changed.wait()

    def affords(self, debates: int, finished: int) -> bool:
        """Whether what is left should see this many debates through, at the mean cost so far."""
        return all(
            finished and (finished + debates) * budget.cost(self.spent) <= finished * budget.limit
            for budget in self._budgets
        )

    @asynccontextmanager
    async def admit(self, model: str, request: Request) -> AsyncIterator[None]:
        """Wait until the calls in flight cannot use up a budget, so that at most one overshoots."""
        async with self._slots:
            async with self._turn:
                await self.wait_until(self._has_funds)
                if (delay := self._next_start - monotonic()) > 0:
                    with suppress(TimeoutError):
                        await asyncio.wait_for(self._halted.wait(), delay)
                if self.stopped_by:
                    raise HaltedError
                # Catch up on a late timer, but never save up for a burst.
                earliest = monotonic() - min(self._spacing, 0.01)
                self._next_start = max(self._next_start, earliest) + self._spacing
            holds = [budget.cost({model: self._most(model, request)}) for budget in self._budgets]
            self._hold(holds, +1)
            try:
                yield
            finally:
                self._hold(holds, -1)
                self.notify()

    def charge(self, model: str, usage: Usage) -> None:
        self.spent[model] = self.spent.get(model, Usage()) + usage
        self._next_start += self._spacing * max(usage.calls - 1, 0)  # It had to sample.
        if not self._budgets:
            return
        if not usage.input_tokens + usage.output_tokens:
            self.halt(InputError(f"{model} reports no token counts, so no budget can be kept"))
        largest = self._largest.get(model, usage)
        self._largest[model] = Usage(**{key: max(n, largest[key]) for key, n in usage})

    def _has_funds(self) -> bool:
        for budget in self._budgets:
            left = budget.limit - budget.cost(self.spent)
            if left <= 0:
                self.halt(BudgetSpentError(f"the budget of {budget.name} is spent: raise it"))
            if self._in_flight and left <= budget.held:
                return False
        return True

    def _most(self, model: str, request: Request) -> Usage:
        """Estimate the most that a call can use. A model that samples or thinks may use more."""
        prompt = sum(len(message.content.encode()) + 8 for message in request.messages)
        seen = self._largest.get(model, Usage())
        return Usage(
            input_tokens=max(prompt * max(seen.calls, 1), seen.input_tokens),
            output_tokens=max(request.max_tokens * max(seen.calls, 1), seen.output_tokens),
        )

    def _hold(self, amounts: list[float], sign: int) -> None:
        self._in_flight += sign
        for budget, amount in zip(self._budgets, amounts, strict=True):
            budget.held += sign * amount
