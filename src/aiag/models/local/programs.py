"""How a request is answered from next-token logits alone.

A program is a generator: it yields a sequence of tokens, and is sent the logits of the token
after it. So it need not know which other programs share its forward pass.
"""

import math
from collections.abc import Generator, Sequence
from typing import Any, TypeVar

import numpy as np
import torch
from llguidance import LLMatcher

from aiag.errors import InputError
from aiag.models.calls import Reply, Request, Usage
from aiag.models.local.chat import Chat
from aiag.models.text import THOUGHT_CLOSE, THOUGHT_OPEN, after_thought

T = TypeVar("T")
Program = Generator[list[int], torch.Tensor, T]

RETRY_TEMPERATURE = 0.8


class _UnusableError(Exception):
    pass


def answer(chat: Chat, request: Request, prompt: list[int], room: int) -> Program[Reply]:
    """Answer in at most `room` tokens."""
    draft = _Draft(chat, request, prompt, room)
    outcome: dict[str, Any] = {"method": "logits" if request.labels else "generated"}
    try:
        yield from draft.think()
        if request.labels:
            outcome["probabilities"] = yield from draft.weigh(request.labels)
        else:
            outcome["text"] = yield from draft.write()
    except _UnusableError as error:
        outcome["problem"] = str(error)
    written = len(draft.tokens) - len(prompt)
    return Reply(**outcome, usage=Usage(calls=1, input_tokens=len(prompt), output_tokens=written))


class _Draft:
    """A prompt and the reply so far."""

    def __init__(self, chat: Chat, request: Request, prompt: list[int], room: int) -> None:
        self.tokens = list(prompt)
        self._chat = chat
        self._schema = request.json_schema
        self._room = room
        self._limit = len(prompt) + room
        self._logits: torch.Tensor | None = None
        self._random = torch.Generator().manual_seed(request.seed)
        unset = RETRY_TEMPERATURE if request.retry else 0.0
        self._temperature = unset if request.temperature is None else request.temperature

    def think(self) -> Program[None]:
        """Let a reasoning model finish its thought, so that the answer is read after it."""
        likeliest = int((yield from self._next()).argmax())
        if THOUGHT_OPEN not in (self._tail()[-len(THOUGHT_OPEN) :], self._chat.decode([likeliest])):
            return
        while not self._tail().endswith(THOUGHT_CLOSE):
            self._append([self._draw((yield from self._next()))])
            if self.tokens[-1] in self._chat.end_tokens:
                raise _UnusableError("the reply ended inside a thought")
        self._append(self._chat.tokens("\n\n"))

    def weigh(self, labels: Sequence[str]) -> Program[dict[str, float]]:
        """One forward pass, and one more for each further token of a long label."""
        spellings = _spellings(self._chat, labels)
        first = yield from self._next()
        after: dict[tuple[int, ...], torch.Tensor] = {(): first.double().log_softmax(-1)}
        weight: dict[tuple[int, ...], float] = {}
        for spelling in spellings:
            for length in range(1, len(spelling)):
                if (start := spelling[:length]) not in after:
                    after[start] = (yield [*self.tokens, *start]).double().log_softmax(-1)
            weight[spelling] = math.exp(
                sum(float(after[spelling[:at]][token]) for at, token in enumerate(spelling))
            )
        # "1" begins "10": what goes on to the longer label is not a vote for the shorter.
        for spelling in sorted(spellings, key=len, reverse=True):
            for length in range(1, len(spelling)):
                if spelling[:length] in weight:
                    weight[spelling[:length]] -= weight[spelling]
        totals = dict.fromkeys(labels, 0.0)
        for spelling, label in spellings.items():
            totals[label] += max(weight[spelling], 0.0)
        if not (total := sum(totals.values())) > 0:
            raise _UnusableError("the model gave no label any probability")
        return {label: share / total for label, share in totals.items()}

    def write(self) -> Program[str]:
        start = len(self.tokens)
        if self._schema:
            yield from self._write_json(self._chat.matcher(self._schema))
            return self._chat.decode(self.tokens[start:])
        while (token := self._draw((yield from self._next()))) not in self._chat.end_tokens:
            self._append([token])
        if (answer := after_thought(self._chat.decode(self.tokens[start:]))) is None:
            raise _UnusableError("the reply ended inside a thought")
        return answer

    def _write_json(self, matcher: LLMatcher) -> Program[None]:
        while not matcher.is_stopped():
            # What the schema dictates costs no forward pass of its own.
            if not (tokens := matcher.compute_ff_tokens()):
                logits = yield from self._next()
                allowed = np.frombuffer(matcher.compute_logit_bias(), np.uint8)[: len(logits)]
                tokens = [self._draw(logits.masked_fill(torch.from_numpy(allowed == 0), -math.inf))]
            if tokens[0] in self._chat.end_tokens:
                break
            matcher.consume_tokens(tokens)
            self._append(tokens)
        if not matcher.is_accepting():
            raise _UnusableError("the reply left its format")

    def _next(self) -> Program[torch.Tensor]:
        if self._logits is None:
            self._logits = yield self.tokens
            if self._logits.isnan().any():
                raise _UnusableError("the model's logits are not numbers; try another dtype")
        return self._logits

    def _append(self, tokens: list[int]) -> None:
        if len(self.tokens) + len(tokens) > self._limit:
            raise _UnusableError(f"the reply was cut off at {self._room} tokens")
        self.tokens += tokens
        self._logits = None

    def _draw(self, logits: torch.Tensor) -> int:
        if self._temperature == 0:
            return int(logits.argmax())
        chances = (logits.double() / self._temperature).softmax(-1)
        return int(torch.multinomial(chances, 1, generator=self._random))

    def _tail(self) -> str:
        return self._chat.decode(self.tokens[-8:]).rstrip()


def _spellings(chat: Chat, labels: Sequence[str]) -> dict[tuple[int, ...], str]:
    """Each label as given, and in any other case or spacing that is a single token."""
    spellings = {tuple(chat.tokens(label)): label for label in labels}
    if len(spellings) < len(labels):
        raise InputError("this model's tokenizer cannot tell the labels apart")
    folded = [label.strip().lower() for label in labels]
    for label, lower in zip(labels, folded, strict=True):
        cases = [lower, lower.upper(), lower.capitalize()] if folded.count(lower) == 1 else []
        for case in [label, *cases]:
            for tokens in (chat.tokens(case), chat.tokens(f" {case}")):
                if len(tokens) == 1:
                    spellings.setdefault(tuple(tokens), label)
    return spellings
