"""Turn completions into a reply: text, bare JSON, or a probability for each label."""

import json
import math
import random
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from pydantic import Field, create_model

from aiag.models.calls import Reply, Request, Usage
from aiag.models.hosted.completions import Complete, Completion, Query
from aiag.models.hosted.labels import find_label, folding, is_only
from aiag.models.hosted.logprobs import label_probabilities
from aiag.models.hosted.schemas import described
from aiag.models.text import defuse

DRAWS = 5
# So many replies without log-probabilities, and none with, show that a server has none.
MISSES = 3

# A server's tokenizer obeys these wherever they stand, and does not say which it has.
_CONTROL_TOKENS = re.compile(
    r"<[|｜][^\s<>]{1,60}>|<\w{1,30}\|>|</?(?:s|think|bos|eos)>|<(?:start|end)_of_\w{1,20}>"
    r"|\[/?(?:INST|SYSTEM_PROMPT|THINK|TOOL_CALLS|TOOL_RESULTS|AVAILABLE_TOOLS)\]|<</?SYS>>"
)
_FENCED = re.compile(r"^```\w*\s*$(.*?)^```", re.DOTALL | re.MULTILINE)


class Answerer:
    """Answers requests through any chat service."""

    def __init__(self, *, logprobs: bool = True, draws: int | None = None) -> None:
        self._misses_left: float = MISSES if logprobs else 0
        self._draws = draws

    async def answer(self, request: Request, complete: Complete) -> Reply:
        messages = tuple(
            message.model_copy(update={"content": defuse(message.content, _CONTROL_TOKENS)})
            for message in request.messages
        )
        query = Query(messages, request.max_tokens, request.seed, request.temperature)
        calls = _Calls(complete)
        if request.labels:
            return await self._choose(calls, query, request.labels)
        if schema := request.json_schema:
            # A server may have ignored the schema, so a second try spells it out.
            query = query.adding(described(schema)) if request.retry else query
            query = replace(query, schema=schema)
        completion = await calls.make(query)
        text = bare_json(completion.answer) if schema else completion.answer
        if completion.problem or not text:
            return calls.reply("generated", problem=completion.problem or "the reply is not JSON")
        return calls.reply("generated", text=text)

    async def _choose(self, calls: "_Calls", query: Query, labels: Sequence[str]) -> Reply:
        if self._misses_left > 0:
            completion = await calls.make(replace(query, logprobs=True))
            if problem := _unusable(completion, labels):
                return calls.reply("logprobs", problem=problem)
            self._misses_left = math.inf if completion.tokens else self._misses_left - 1
            if probabilities := label_probabilities(completion, labels):
                return calls.reply("logprobs", probabilities=probabilities)
        if self._draws is None:
            completion = await calls.make(_asking_for_probabilities(query, labels))
            if completion.problem:
                return calls.reply("stated", problem=completion.problem)
            if probabilities := _stated(completion.answer, labels):
                return calls.reply("stated", probabilities=probabilities)
        return await _sample(calls, query, labels, self._draws or DRAWS)


class _Calls:
    """The calls behind one reply: their cost, and what the last of them had to give up."""

    def __init__(self, complete: Complete) -> None:
        self._complete = complete
        self._usage = Usage()
        self._concessions: tuple[str, ...] = ()

    async def make(self, query: Query) -> Completion:
        completion = await self._complete(query)
        self._usage += completion.usage
        self._concessions = completion.concessions
        return completion

    def reply(self, method: str, *notes: str, **fields: Any) -> Reply:
        if notes := (*notes, *self._concessions):
            method = f"{method} ({'; '.join(notes)})"
        return Reply(method=method, usage=self._usage, **fields)


def bare_json(text: str) -> str:
    """The JSON in a reply, without a code fence or words around it; "" if there is not just one."""
    fenced = _FENCED.findall(text)
    braced = text[text.find("{") : text.rfind("}") + 1]
    for candidate in [text, *(fenced if len(fenced) == 1 else []), braced]:
        try:
            json.loads(candidate)
        except (ValueError, RecursionError):
            continue
        return str(candidate.strip())
    return ""


def _unusable(completion: Completion, labels: Sequence[str]) -> str | None:
    """What was cut off may be a thought whose opening tag the template wrote, as "No, wait"."""
    if completion.cut_off and is_only(completion.answer.partition("\n")[0], labels):
        return None
    return completion.problem


def _asking_for_probabilities(query: Query, labels: Sequence[str]) -> Query:
    form = ", ".join(f"{json.dumps(label, ensure_ascii=False)}: <probability>" for label in labels)
    instruction = (
        "Instead of one answer, give the probability that each is the right one, as numbers "
        f"from 0 to 1 that add up to 1. Reply with this JSON and nothing else: {{{form}}}"
    )
    fields: dict[str, Any] = {f"p{at}": (float, Field(alias=x)) for at, x in enumerate(labels)}
    schema = create_model("Probabilities", **fields).model_json_schema()
    return replace(query.adding(instruction), schema=schema)


def _stated(text: str, labels: Sequence[str]) -> dict[str, float] | None:
    fold, stated = folding(labels), json.loads(bare_json(text) or "null")
    if not isinstance(stated, dict):
        return None
    stated = {fold(name.strip()): value for name, value in stated.items()}
    shares: list[Any] = [stated.get(fold(label.strip())) for label in labels]
    if not all(type(share) in (int, float) and 0 <= share <= 100 for share in shares):
        return None
    total = sum(shares)
    if not any(math.isclose(total, whole, rel_tol=0.05) for whole in (1, 100)):
        return None
    return {label: share / total for label, share in zip(labels, shares, strict=True)}


async def _sample(calls: _Calls, query: Query, labels: Sequence[str], draws: int) -> Reply:
    """One at a time, so that a limit on requests in flight still holds."""
    query = query.adding(f"Reply with one of these and nothing else: {', '.join(labels)}")
    query = replace(query, temperature=query.temperature or None)  # At 0, all would be one draw.
    seeds = random.Random(query.seed)
    votes: Counter[str] = Counter()
    for drawn in range(1, draws + 1):
        completion = await calls.make(replace(query, seed=seeds.getrandbits(31)))
        problem = _unusable(completion, labels)
        if not problem and (found := find_label(completion.answer, labels)):
            votes[found[0]] += 1
        elif drawn - votes.total() >= draws / 2:  # The rest would not speak for the model.
            problem = problem or f"the replies do not give one of {', '.join(labels)}"
            return calls.reply("sampled", problem=problem)
    # One more draw, shared among the labels, keeps a few that agree from passing for certainty.
    shares = {label: (votes[label] + 1 / len(labels)) / (votes.total() + 1) for label in labels}
    return calls.reply("sampled", f"n={votes.total()}", probabilities=shares)
