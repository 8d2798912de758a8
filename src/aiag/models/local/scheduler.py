"""Continuous batching: every waiting program advances by one step in each forward pass."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, InvalidStateError
from contextlib import contextmanager, suppress
from dataclasses import dataclass

import torch

from aiag.errors import NoAnswerError
from aiag.models.calls import Reply
from aiag.models.local.packed import PackedRunner
from aiag.models.local.plain import PlainRunner
from aiag.models.local.programs import Program

# Calls made together should share a pass, so an idle scheduler waits this long for the rest.
GATHER_SECONDS = 0.003


Runner = PackedRunner | PlainRunner


@dataclass
class _Job:
    program: Program[Reply]
    reply: Future[Reply]
    tokens: list[int]

    def advance(self, logits: torch.Tensor | None) -> None:
        with suppress(InvalidStateError):  # The caller gave up.
            try:
                self.tokens = next(self.program) if logits is None else self.program.send(logits)
            except StopIteration as finished:
                self.reply.set_result(finished.value)
            except Exception as error:
                self.reply.set_exception(error)


class Scheduler:
    """Owns a model. Its thread lives only while there is work, and serves any event loop."""

    def __init__(self, load: Callable[[], Runner]) -> None:
        self._load = load
        self._runner: Runner | None = None
        self._waiting: deque[_Job] = deque()
        self._lock = threading.Lock()
        self._working = False

    def submit(self, program: Program[Reply], prompt: list[int]) -> Future[Reply]:
        job = _Job(program, Future(), prompt)
        with self._lock:
            if self._runner is None:  # On the caller's thread, where Ctrl-C can stop a download.
                with _memory_explained():
                    self._runner = self._load()
            self._waiting.append(job)
            if not self._working:
                self._working = True
                threading.Thread(target=self._work, args=[self._runner], name="aiag-model").start()
        return job.reply

    def unload(self) -> None:
        self._runner = None

    def _work(self, runner: Runner) -> None:
        active: list[_Job] = []
        while True:
            if not active:
                time.sleep(GATHER_SECONDS)
            with self._lock:
                if not active and not self._waiting:
                    self._working = False
                    return
            while self._waiting:
                lengths = [len(job.tokens) for job in (*active, self._waiting[0])]
                if active and not runner.has_room(lengths):
                    break
                active.append(self._waiting.popleft())
                active[-1].advance(None)
            if active := [job for job in active if not job.reply.done()]:
                self._step(runner, active)
                active = [job for job in active if not job.reply.done()]

    def _step(self, runner: Runner, jobs: list[_Job]) -> None:
        try:
            with _memory_explained():
                rows = runner.logits([job.tokens for job in jobs])
        except Exception as error:
            for job in jobs:
                with suppress(InvalidStateError):
                    job.reply.set_exception(error)
            return
        for job, logits in zip(jobs, rows, strict=True):
            job.advance(logits)


@contextmanager
def _memory_explained() -> Iterator[None]:
    try:
        yield
    except (MemoryError, RuntimeError) as error:  # Each device words it differently.
        if isinstance(error, MemoryError) or "memory" in str(error).lower():
            raise NoAnswerError(
                "out of memory: use a smaller or a hosted model, or a shorter text"
            ) from error
        raise
