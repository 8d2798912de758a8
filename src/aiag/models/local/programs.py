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

from aiag.errors import InputError, NoAnswerError
from aiag.models.calls import Reply, Request, Usage
from aiag.models.local.chat import Chat
from aiag.models.text import THOUGHTS, after_thought

T = TypeVar("T")
Program = Generator[list[int], torch.Tensor, T]

RETRY_TEMPERATURE = 0.8
# With less on all the labels together, the model was about to say something else.
LEAST_MASS = 0.01
_TAIL_TOKENS = 32


class _UnusableError(Exception):
    pass


def answer(
    chat: Chat, request: Request, prompt: list[int], context_left: int, ceiling: int
) -> Program[Reply]:
    """`ceiling` is the token limit of a reply with a thought."""
    draft = _Draft(chat, request, prompt, context_left)
    outcome: dict[str, Any] = {"method": "logits" if request.labels else "generated"}
    try:
        yield from draft.think(ceiling)
        if request.labels:
            outcome["probabilities"] = yield from draft.classify(request.labels)
        else:
            outcome["text"] = yield from draft.generate()
    except _UnusableError as error:
        outcome["problem"] = str(error)
    written = len(draft.tokens) - len(prompt)
    return Reply(**outcome, usage=Usage(calls=1, input_tokens=len(prompt), output_tokens=written))


class _Draft:
    """A prompt and the reply so far."""

    def __init__(self, chat: Chat, request: Request, prompt: list[int], context_left: int) -> None:
        self.tokens = list(prompt)
        self._chat = chat
        self._schema = request.json_schema
        self._start, self._context_left, self._limit = len(prompt), context_left, request.max_tokens
        self._logits: torch.Tensor | None = None
        self._random = torch.Generator().manual_seed(request.seed)
        unset = RETRY_TEMPERATURE if request.retry else 0.0
        self._temperature = unset if request.temperature is None else request.temperature

    def think(self, ceiling: int) -> Program[None]:
        """Let a reasoning model finish its thought, so that the answer is read after it."""
        if not (opening := (yield from self._open_thought())):
            return
        for_answer, self._limit = self._limit, self._context_left
        closing, ceiling = THOUGHTS[opening], max(ceiling, for_answer)
        while closing not in self._chat.decode(self.tokens[self._start :][-_TAIL_TOKENS:]):
            if len(self.tokens) - self._start >= ceiling:  # No result: a higher one may do.
                raise NoAnswerError(
                    f"a thought was cut off at {ceiling:,} tokens: raise token_ceiling, and a run "
                    "will resume"
                )
            self._append([self._draw((yield from self._next()))])
            if self.tokens[-1] in self._chat.end_tokens:
                raise _UnusableError("the reply ended inside a thought")
        if not closing.endswith("|>"):  # After a channel's mark, the answer follows at once.
            self._append(self._chat.tokens("\n\n"))
        self._limit = len(self.tokens) - self._start + for_answer

    def _open_thought(self) -> Program[str | None]:
        """The mark that the template has written, or that the model is likeliest to begin with."""
        prompt_end = self._chat.decode(self.tokens[-_TAIL_TOKENS:]).rstrip()
        if opening := next(filter(prompt_end.endswith, THOUGHTS), None):
            return opening
        ahead = [int((yield from self._next()).argmax())]
        while len(ahead) < _TAIL_TOKENS:  # A mark may be several tokens, after a line break.
            text = self._chat.decode(ahead).lstrip()
            if opening := next(filter(text.startswith, THOUGHTS), None):
                self._append(ahead)
                return opening
            if not any(mark.startswith(text) for mark in THOUGHTS) or (ahead[1:] and not text):
                break
            ahead.append(int((yield [*self.tokens, *ahead]).argmax()))
        return None

    def classify(self, labels: Sequence[str]) -> Program[dict[str, float]]:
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
        if not (total := sum(totals.values())) >= LEAST_MASS:
            raise _UnusableError(f"the labels have a probability of only {total:.1g} together")
        return {label: share / total for label, share in totals.items()}

    def generate(self) -> Program[str]:
        start = len(self.tokens)
        if self._schema:
            yield from self._generate_json(self._chat.matcher(self._schema))
            return self._chat.decode(self.tokens[start:])
        while (token := self._draw((yield from self._next()))) not in self._chat.end_tokens:
            self._append([token])
        if (answer := after_thought(self._chat.decode(self.tokens[start:]))) is None:
            raise _UnusableError("the reply ended inside a thought")
        return answer

    def _generate_json(self, matcher: LLMatcher) -> Program[None]:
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
        if len(self.tokens) - self._start + len(tokens) > (
            most := min(self._limit, self._context_left)
        ):
            raise _UnusableError(f"the reply was cut off at {most} tokens")
        self.tokens += tokens
        self._logits = None

    def _draw(self, logits: torch.Tensor) -> int:
        if self._temperature == 0:
            return int(logits.argmax())
        # `multinomial` would draw a number for each token of the vocabulary.
        ends = (logits.double() / self._temperature).softmax(-1).cumsum(-1)
        point = torch.rand((), dtype=ends.dtype, generator=self._random) * ends[-1]
        return int(torch.searchsorted(ends, point, right=True))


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
