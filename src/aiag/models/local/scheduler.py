"""Continuous batching: every waiting program advances by one step in each forward pass."""

import threading
import time
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, InvalidStateError
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import chain, islice

import torch

from aiag.errors import AiagError, NoAnswerError
from aiag.models.calls import Reply
from aiag.models.local.agreement import Runner
from aiag.models.local.checkpoint import Checkpoint
from aiag.models.local.programs import Program

# Calls made together should share a pass, so an idle scheduler waits this long for the rest.
GATHER_SECONDS = 0.003
# A pass of so few tokens waits on memory, so it can check guessed tokens almost for free.
FREE_TOKENS = 6


@dataclass
class _Job:
    program: Program[Reply]
    reply: Future[Reply]
    tokens: list[int]
    prompt_length: int

    def with_guesses(self, count: int) -> list[list[int]]:
        """Its tokens, then with each prefix of a guess that an earlier phrase is being quoted."""
        tokens, guess = self.tokens, list[int]()
        if count > 0 and len(tokens) > self.prompt_length:
            repeats = (at for at in range(len(tokens) - 1, 1, -1) if tokens[at - 1] == tokens[-1])
            last = next((at for at in repeats if tokens[at - 2] == tokens[-2]), len(tokens))
            guess = tokens[last : last + count]
        return [tokens + guess[:length] for length in range(len(guess) + 1)]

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

    def __init__(self, checkpoint: Checkpoint) -> None:
        self._checkpoint = checkpoint
        self._runner: Runner | None = None
        self._waiting: deque[_Job] = deque()
        self._lock = threading.Lock()
        self._working = False

    def submit(self, program: Program[Reply], prompt: list[int]) -> Future[Reply]:
        job = _Job(program, Future(), prompt, len(prompt))
        with self._lock:
            if self._runner is None:  # On the caller's thread, where Ctrl-C can stop a download.
                with self._explain_errors():
                    self._runner = self._checkpoint.load()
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
        # Only where the batch cannot change a logit, so that a guess never changes a reply.
        spare = FREE_TOKENS // len(jobs) - 1 if runner.repeatable else 0
        context = self._checkpoint.context
        wanted = [job.with_guesses(min(spare, context - len(job.tokens))) for job in jobs]
        try:
            with self._explain_errors():
                rows = iter(runner.logits([*chain(*wanted)]))
        except Exception as error:
            for job in jobs:
                with suppress(InvalidStateError):
                    job.reply.set_exception(error)
            return
        for job, sequences in zip(jobs, wanted, strict=True):
            for tokens, logits in zip(sequences, [*islice(rows, len(sequences))], strict=True):
                if tokens == job.tokens and not job.reply.done():
                    job.advance(logits)

    @contextmanager
    def _explain_errors(self) -> Iterator[None]:
        try:
            yield
        except AiagError:
            raise
        except Exception as error:  # Each device and architecture fails in its own way.
            if isinstance(error, MemoryError) or "memory" in str(error).lower():
                advice = "use a smaller or a hosted model, or a shorter text"
                raise NoAnswerError(f"out of memory: {advice}") from error
            name, engine = self._checkpoint.name, self._checkpoint.engine
            reason = str(error).strip().partition("\n")[0]
            raise NoAnswerError(f"cannot run {name} ({engine}): {reason}") from error
