"""Run a user's plain function, whose calls to `ask` wait on players."""

import asyncio
import inspect
import threading
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from queue import SimpleQueue
from typing import Any

from aiag.errors import InputError

AskingFunction = Callable[[Callable[..., Any]], Any]


class _Stopped(BaseException):
    """The debate has ended. It is no `Exception`, so that the function does not catch it."""


def check_function(function: Any) -> None:
    if not callable(function) or inspect.iscoroutinefunction(function):
        raise InputError("a program is a plain function, not async, that takes `ask`")


async def run_asking(function: AskingFunction, answer: Callable[..., Awaitable[Any]]) -> Any:
    """Return `function(ask)`, where each call of `ask` is a call of `answer` on this event loop."""
    loop, one_at_a_time = asyncio.get_running_loop(), threading.Lock()
    requests: asyncio.Queue[Callable[[], Awaitable[Any]] | None] = asyncio.Queue()
    replies: SimpleQueue[Any] = SimpleQueue()

    def ask(*arguments: Any, **named: Any) -> Any:
        with one_at_a_time:
            loop.call_soon_threadsafe(requests.put_nowait, partial(answer, *arguments, **named))
            if (reply := replies.get()) is _Stopped:
                replies.put(_Stopped)
                raise _Stopped
            return reply

    def run() -> Any:
        with suppress(_Stopped):
            output = function(ask)
            # A generator would ask its questions only after the debate has ended.
            return [*output] if isinstance(output, Iterator) else output

    # Not the loop's own threads: with all of those waiting in `ask`, no model could be reached.
    thread = ThreadPoolExecutor(1)
    output = loop.run_in_executor(thread, run)
    output.add_done_callback(lambda _: requests.put_nowait(None))
    try:
        while request := await requests.get():
            replies.put(await request())
        return await output
    finally:
        replies.put(_Stopped)
        output.cancel()
        thread.shutdown(wait=False)
