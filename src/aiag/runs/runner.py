"""Play every claim that a folder has not finished."""

import asyncio
import hashlib
from collections.abc import Callable, Iterator
from contextlib import AsyncExitStack
from os import PathLike
from pathlib import Path
from typing import Any, TypedDict, Unpack

from aiag.errors import AiagError, InputError, NoAnswerError
from aiag.players import Person
from aiag.procedural import Debate
from aiag.records import validated
from aiag.runs.claims import Claims
from aiag.runs.enrolment import enrol, settings_of
from aiag.runs.folder import summarise, usage_by_model
from aiag.runs.limits import BudgetSpentError, Gate, HaltedError, Limits, Prices, named, tokens
from aiag.runs.recorder import Recorder, naming_roles
from aiag.runs.results import Progress, Summary
from aiag.runs.store import Store, StoreError, writing
from aiag.sync import run_sync

CONCURRENCY = 16
# So many failures in a row stop a run. Bad input fails at once and may come in blocks.
OUTAGE_STREAK = 20
ERROR_STREAK = 200


class Options(TypedDict, total=False):
    seed: int | None
    """The debate's own, unless given. Each claim's seed comes from this and the claim's id."""
    concurrency: int | None
    """The most calls in flight, and debates in play."""
    requests_per_minute: float | None
    budget_tokens: int | None
    """Like `budget_usd`, it counts all that the folder has spent, earlier runs included."""
    budget_usd: float | None
    prices: Prices | None
    ray: bool | str | None
    """True for a Ray on this machine or the one already joined, or a cluster's address."""
    ray_workers: int | None
    progress: Callable[[Progress], None] | None
    """Called at the start and after each debate."""


class RunStoppedError(NoAnswerError):
    """Going on was pointless: a bad key, a spent quota, a full disk or a server that is down."""

    def __init__(self, summary: Summary) -> None:
        super().__init__(f"{summary.cause} (finished work is kept in {summary.folder})")
        self.summary = summary


def run(
    debate: Debate[Any], claims: Claims, out: str | PathLike[str], **options: Unpack[Options]
) -> Summary:
    """Debate `claims`, a file or a list, and store each call and result in the folder `out`.

    The same call resumes. A spent budget or a failed debate gives an `unfinished` summary.
    """
    return run_sync(arun(debate, claims, out, **options))


async def arun(
    debate: Debate[Any], claims: Claims, out: str | PathLike[str], **options: Unpack[Options]
) -> Summary:
    """The awaitable form of `run`."""
    if unknown := options.keys() - Options.__optional_keys__:
        raise TypeError(f"a run takes no argument {min(unknown)!r}")
    given: dict[str, Any] = {name: value for name, value in options.items() if value is not None}
    limits = validated(Limits, {name: given[name] for name in given.keys() & Limits.model_fields})
    seed, ray, concurrency = given.get("seed", debate.seed), given.get("ray"), CONCURRENCY
    if "ray_workers" in given and not ray:
        raise InputError("--ray-workers needs --ray")

    async with AsyncExitStack() as stack:
        store = stack.enter_context(writing(Path(out)))
        if ray:
            from aiag.runs.cluster import spread

            debate, workers = await stack.enter_async_context(
                spread(debate, ray, given.get("ray_workers"))
            )
            concurrency *= workers
        enrol(store, debate, seed, claims)
        limits.check_prices(settings_of(debate, seed))
        concurrency = 1 if has_person(debate) else limits.concurrency or concurrency
        stopped_by = await _Runner(debate, store, seed, limits, concurrency, options).play_all()
        summary = summarise(store.db, store.folder)

    cause = str(stopped_by) if stopped_by and summary.status == "unfinished" else None
    summary = summary.model_copy(update={"cause": cause, "usd": limits.usd(summary.usage)})
    if cause and not isinstance(stopped_by, BudgetSpentError):
        raise RunStoppedError(summary) from stopped_by
    return summary


def has_person(debate: Debate[Any]) -> bool:
    return Person.__qualname__ in named(debate.identity(), "player")


def seed_of(run_seed: int, claim_id: str | None) -> int:
    """Independent of the order of play, and another for each copy of a claim."""
    return int.from_bytes(hashlib.sha256(f"{run_seed} {claim_id}".encode()).digest()[:6])


class _Runner:
    def __init__(
        self,
        debate: Debate[Any],
        store: Store,
        seed: int,
        limits: Limits,
        concurrency: int,
        options: Options,
    ) -> None:
        self._debate, self._store, self._seed = naming_roles(debate), store, seed
        self._limits, self._concurrency = limits, concurrency
        self._has_person, self._progress = has_person(debate), options.get("progress")
        self._gate = Gate(limits, concurrency, usage_by_model(store.db))
        self._queue = store.unfinished()
        self._total = store.db.execute("SELECT count(*) FROM claims").fetchone()[0]
        self._finished = self._total - len(self._queue)
        self._playing = self._failed = self._streak = 0

    async def play_all(self) -> Exception | None:
        """What stopped the run, if anything did."""
        self._report()
        queue = iter(self._queue)
        lanes = [asyncio.create_task(self._lane(queue)) for _ in range(self._concurrency)]
        try:
            await asyncio.gather(*lanes)
            await self._gate.drain()
        finally:
            self._gate.halt(HaltedError())
            for lane in lanes:
                lane.cancel()
            await asyncio.wait(lanes)
        return None if isinstance(self._gate.stopped_by, HaltedError) else self._gate.stopped_by

    async def _lane(self, queue: Iterator[int]) -> None:
        while True:
            await self._gate.wait_until(self._has_room)
            if self._gate.stopped_by or (position := next(queue, None)) is None:
                return
            self._playing += 1
            try:
                await self._settle(position)
            except StoreError as error:
                self._gate.halt(error)
            self._playing -= 1
            self._gate.notify()
            self._report()
            await asyncio.sleep(0)  # Scripted players never wait, and Ctrl-C needs a turn.

    def _has_room(self) -> bool:
        """Near the end of a budget, finishing a few debates beats starting many."""
        return not self._playing or self._gate.affords(self._playing + 1, self._finished)

    async def _settle(self, position: int) -> None:
        claim, recorder = self._store.claim(position), Recorder(self._store, self._gate, position)
        try:
            result = await self._debate.acall(
                claim.claim,
                context=claim.context,
                steps=claim.steps,
                seed=seed_of(self._seed, claim.id),
                relay=recorder,
            )
            if recorder.fault:
                raise recorder.fault
            if self._has_person and (result.cause or "").endswith("input ended"):  # They left.
                self._gate.halt(NoAnswerError(result.cause))
                return
            self._store.finish(position, result)
        except StoreError:
            raise
        except Exception as error:
            if not self._gate.stopped_by:  # Else the debate was cut short, and did not fail.
                self._fail(position, error)
        else:
            self._finished += 1
            self._streak = 0

    def _fail(self, position: int, error: Exception) -> None:
        cause = str(error) if isinstance(error, AiagError) else f"{type(error).__name__}: {error}"
        cause = cause[:1000].encode(errors="replace").decode()
        self._store.fail(position, cause)
        self._failed += 1
        self._streak += 1
        if self._streak >= (OUTAGE_STREAK if isinstance(error, NoAnswerError) else ERROR_STREAK):
            self._gate.halt(NoAnswerError(f"{self._streak} debates in a row failed: {cause}"))

    def _report(self) -> None:
        if self._progress:
            spent = self._gate.spent
            self._progress(
                Progress(
                    debates=self._total,
                    finished=self._finished,
                    failed=self._failed,
                    tokens=tokens(spent),
                    usd=self._limits.usd(spent),
                )
            )
