"""Run coroutines from synchronous code, and several at once."""

import asyncio
from collections.abc import Awaitable, Coroutine, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Any, TypeVar

T = TypeVar("T")


def run_sync(work: Coroutine[Any, Any, T]) -> T:
    """Run to the end, also where an event loop is already running, as in a notebook."""
    if not _loop_is_running():
        return _run(work)

    started: Future[asyncio.Task[Any]] = Future()

    async def announced() -> T:
        task = asyncio.ensure_future(work)
        started.set_result(task)
        return await task

    with ThreadPoolExecutor(1) as thread:
        outcome = thread.submit(_run, announced())
        try:
            return outcome.result()
        except KeyboardInterrupt:  # An interrupted cell must stop paying for calls.
            task = started.result()
            with suppress(RuntimeError):  # Its loop has just closed by itself.
                task.get_loop().call_soon_threadsafe(task.cancel)
            raise


def awaited(value: Any) -> Awaitable[Any]:
    """Return what a user's function gave as an awaitable, whether it is plain or `async`."""
    return value if isinstance(value, Awaitable) else _ready(value)


async def _ready(value: T) -> T:
    return value


async def all_of(tasks: Iterable[Awaitable[T]]) -> list[T]:
    """Wait for every task before raising the first error, so that none is left running."""
    results: list[Any] = await asyncio.gather(*tasks, return_exceptions=True)
    for result in results:
        if isinstance(result, BaseException):
            raise result
    return results


def _run(work: Coroutine[Any, Any, T]) -> T:
    results: list[T] = []  # Python 3.11 takes the repr of a task's result, which may be huge.

    async def keep() -> None:
        results.append(await work)

    asyncio.run(keep())
    return results[0]


def _loop_is_running() -> bool:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True
