"""Play every claim that a folder has not finished."""

import asyncio
import gc
import hashlib
from collections.abc import AsyncIterator, Callable, Iterator, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from os import PathLike
from pathlib import Path
from typing import Any, TypedDict, TypeVar, Unpack, cast

from aiag.core.identity import has_person
from aiag.core.options import whole_number
from aiag.errors import AiagError, InputError, NoAnswerError
from aiag.protocols.debate import Debate, R
from aiag.records import validated
from aiag.runs.claims import Claim, Claims, peeked
from aiag.runs.folder import read_run, summarise, usage_by_model
from aiag.runs.forks import MAX_SAMPLES, DebateTree
from aiag.runs.limits import (
    MAX_CONCURRENCY,
    BudgetSpentError,
    HaltedError,
    Limits,
    Prices,
    Throttle,
    tokens,
)
from aiag.runs.recorder import Recorder
from aiag.runs.results import Progress, Summary
from aiag.runs.staging import register
from aiag.runs.store import Store, StoreError, writing
from aiag.sync import all_of, run_sync

T = TypeVar("T")

CONCURRENCY = 16
# So many failures in a row stop a run. Bad input fails at once and may come in blocks.
OUTAGE_STREAK = 20
ERROR_STREAK = 200
YOUNG_OBJECTS = 20_000


class LimitOptions(TypedDict, total=False):
    """The keyword arguments of all that pays for calls."""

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


class RunOptions(LimitOptions, total=False):
    seed: int | None
    """The debate's own, unless given. Each claim's seed comes from this and the claim's id."""
    forks: int | None
    """Also play out so many other moves at each ask where a debater's model wrote one."""
    progress: Callable[[Progress], None] | None
    """Called at the start and after each debate."""
    shares_with: Sequence[str | PathLike[str]] | None
    """Other runs of the same models. A call that one has made for a claim is not paid again."""


class RunStoppedError(NoAnswerError):
    """Going on was pointless: a bad key, a spent quota, a full disk or a server that is down."""

    def __init__(self, summary: Summary) -> None:
        super().__init__(f"{summary.cause} (finished work is kept in {summary.folder})")
        self.summary = summary

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.summary,)


def run(
    debate: Debate[Any], claims: Claims, out: str | PathLike[str], **options: Unpack[RunOptions]
) -> Summary:
    """Debate `claims`, a file or a list, and store each call and result in the folder `out`.

    The same call resumes. A spent budget or a failed debate gives an `unfinished` summary.
    """
    return run_sync(arun(debate, claims, out, **options))


async def arun(
    debate: Debate[Any], claims: Claims, out: str | PathLike[str], **options: Unpack[RunOptions]
) -> Summary:
    """The awaitable form of `run`."""
    return (await _run(debate, claims, Path(out), options))[0]


async def play_stored(
    debate: Debate[R],
    claim: Claim,
    out: str | PathLike[str] | None,
    **options: Unpack[LimitOptions],
) -> R:
    """One debate. With a folder, it is a run of its own, which keeps to the limits and resumes."""
    if out is None:
        if read_options(options, LimitOptions, "this")[1]:
            raise InputError("limits are kept in a folder: name one with --out DIR")
        return await debate.acall(claim.claim, context=claim.context)
    summary, error = await _run(debate, [claim], Path(out), cast(RunOptions, options))
    if summary.status == "unfinished":
        raise error or RunStoppedError(summary)
    [debated] = read_run(out)
    return cast(R, debate.result_type.model_validate(debated.result.to_dict()))


async def _run(
    debate: Debate[Any], claims: Claims, out: Path, options: RunOptions
) -> tuple[Summary, Exception | None]:
    """Also gives the last error that failed a debate."""
    limits, given = read_options(options, RunOptions, "a run")
    seed, claims = given.get("seed", debate.seed), peeked(claims)[1]
    if whole_number("forks", given.get("forks", 0), 0, MAX_SAMPLES) and has_person(
        debate.identity()
    ):
        raise InputError("a fork plays a debate again, which a person cannot do")
    async with AsyncExitStack() as stack:
        store = stack.enter_context(writing(out))
        debate, concurrency = await stack.enter_async_context(served(debate, given))
        register(store, debate, seed, claims)
        limits.check_prices(debate.identity())
        throttle = Throttle(limits, concurrency, usage_by_model(store.db))
        runner = Runner(debate, store, seed, throttle, options)
        stopped_by = await runner.play_all()
        summary = summarise(store.db, store.folder)

    if runner.unfinished:  # Every debate may have its result, and yet lack its forks.
        summary = summary.model_copy(update={"status": "unfinished"})
        stopped_by = stopped_by or (None if summary.failed else runner.error)
    cause = str(stopped_by) if stopped_by and summary.status == "unfinished" else None
    summary = summary.model_copy(update={"cause": cause, "usd": limits.usd(summary.usage)})
    if cause and not isinstance(stopped_by, BudgetSpentError):
        raise RunStoppedError(summary) from stopped_by
    return summary, runner.error


def read_options(options: Mapping[str, Any], kind: Any, job: str) -> tuple[Limits, dict[str, Any]]:
    """The limits among the options, and all that were given."""
    if unknown := options.keys() - kind.__optional_keys__:
        raise TypeError(f"{job} takes no argument {min(unknown)!r}")
    given = {name: value for name, value in options.items() if value is not None}
    if "ray_workers" in given and not given.get("ray"):
        raise InputError("--ray-workers needs --ray")
    return validated(
        Limits, {name: given[name] for name in given.keys() & Limits.model_fields}
    ), given


@asynccontextmanager
async def served(debates: T, given: Mapping[str, Any]) -> AsyncIterator[tuple[T, int]]:
    """The debates, with their models on Ray if that was asked for, and the concurrency."""
    with _collecting_less_often():
        if not given.get("ray"):
            yield debates, given.get("concurrency", CONCURRENCY)
            return
        from aiag.runs.cluster import spread

        async with spread(debates, given["ray"], given.get("ray_workers")) as (remote, workers):
            yield remote, given.get("concurrency", min(CONCURRENCY * workers, MAX_CONCURRENCY))


@contextmanager
def _collecting_less_often() -> Iterator[None]:
    """Calls in flight outlive the usual threshold, and set off full sweeps that stall them all."""
    usual = gc.get_threshold()[0]
    if is_raised := 0 < usual < YOUNG_OBJECTS:
        gc.set_threshold(YOUNG_OBJECTS)
    try:
        yield
    finally:
        if is_raised:
            gc.set_threshold(usual)


def seed_of(run_seed: int, claim_id: str | None) -> int:
    """Independent of the order of play, and another for each copy of a claim."""
    return int.from_bytes(hashlib.sha256(f"{run_seed} {claim_id}".encode()).digest()[:6])


class Runner:
    """Plays the claims of a store. Several runners may share one throttle, and so one budget."""

    def __init__(
        self, debate: Debate[Any], store: Store, seed: int, throttle: Throttle, options: RunOptions
    ) -> None:
        self._debate, self._store, self._seed, self._throttle = debate, store, seed, throttle
        self._concurrency = 1 if has_person(debate.identity()) else throttle.concurrency
        self._progress, self._forks = options.get("progress"), options.get("forks") or 0
        self._others = [*map(read_run, options.get("shares_with") or ())]
        self._queue = store.unfinished(self._forks)
        self._total = store.db.execute("SELECT count(*) FROM claims").fetchone()[0]
        self._finished = self._total - len(self._queue)
        self._playing = self._failed = self._streak = 0
        self.error: Exception | None = None

    @property
    def unfinished(self) -> int:
        return int(self._total - self._finished)

    async def play_all(self) -> Exception | None:
        """Play every unfinished claim, and return what stopped the run, if anything did."""
        self._report()
        await self.play(self._queue)
        stopped_by = self._throttle.stopped_by
        self._throttle.halt(HaltedError())
        return stopped_by

    async def play(self, positions: Sequence[int]) -> None:
        """Play the claims at these positions, until they are done or the throttle halts."""
        queue, count = iter(positions), min(self._concurrency, len(positions))
        lanes = [asyncio.create_task(self._lane(queue)) for _ in range(count)]
        try:
            await asyncio.gather(*lanes)
            await self._throttle.drain()
        except BaseException:
            self._throttle.halt(HaltedError())
            for lane in lanes:
                lane.cancel()
            await asyncio.gather(*lanes, return_exceptions=True)
            raise

    async def _lane(self, queue: Iterator[int]) -> None:
        while True:
            await self._throttle.wait_until(self._has_room)
            if self._throttle.stopped_by or (position := next(queue, None)) is None:
                return
            self._playing += 1
            try:
                await self._settle(position)
            except StoreError as error:
                self._throttle.halt(error)
            self._playing -= 1
            self._throttle.notify()
            self._report()
            await asyncio.sleep(0)  # Scripted players never wait, and Ctrl-C needs a turn.

    def _has_room(self) -> bool:
        """Near the end of a budget, finishing a few debates beats starting many."""
        return not self._playing or self._throttle.affords(self._playing + 1, self._finished)

    async def _settle(self, position: int) -> None:
        claim = self._store.claim(position)
        recorder = Recorder(
            self._store, self._throttle, position, claim, self._debate.side_of, self._others
        )
        given: dict[str, Any] = claim.given() | {
            "seed": seed_of(self._seed, claim.id),
            "replay": recorder.replay,
        }
        try:
            tree = DebateTree(self._debate, claim.claim, **given)
            result = await (
                tree.play() if self._forks else self._debate.acall(claim.claim, **given)
            )
            if recorder.transient_error:
                raise recorder.transient_error
            if result.left:
                self._throttle.halt(NoAnswerError(result.cause))
                return
            self._store.finish(position, result)
            if self._forks:
                forks = await all_of(tree.fork(ask, self._forks) for ask in tree.written_asks())
                if recorder.transient_error:
                    raise recorder.transient_error
                self._store.add_forks(position, self._forks, forks)
        except StoreError:
            raise
        except Exception as error:
            if not self._throttle.stopped_by:  # Else the debate was cut short, and did not fail.
                self._fail(position, error)
        else:
            self._finished += 1
            self._streak = 0

    def _fail(self, position: int, error: Exception) -> None:
        cause = str(error) if isinstance(error, AiagError) else f"{type(error).__name__}: {error}"
        cause = cause[:1000].encode(errors="replace").decode()
        self._store.fail(position, cause)
        self.error = error
        self._failed += 1
        self._streak += 1
        if self._streak >= (OUTAGE_STREAK if isinstance(error, NoAnswerError) else ERROR_STREAK):
            self._throttle.halt(NoAnswerError(f"{self._streak} debates in a row failed: {cause}"))

    def _report(self) -> None:
        if self._progress:
            spent = self._throttle.spent
            self._progress(
                Progress(
                    debates=self._total,
                    finished=self._finished,
                    failed=self._failed,
                    tokens=tokens(spent),
                    usd=self._throttle.limits.usd(spent),
                )
            )
