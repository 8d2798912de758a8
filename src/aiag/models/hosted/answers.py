"""Turn completions into a reply: text, JSON, or a probability for each label."""

import json
import math
import random
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

from pydantic import Field, create_model

from aiag.models.calls import Reply, Request, Usage
from aiag.models.hosted.completions import Complete, Completion, Query
from aiag.models.hosted.labels import case_folding, only_label
from aiag.models.hosted.logprobs import label_probabilities
from aiag.models.hosted.schemas import as_instruction
from aiag.models.text import THOUGHTS, defuse, is_utf8, replace_surrogates, without_fence

DRAWS = 5
# So many replies without log-probabilities, and none with, show that a server has none.
LOGPROB_TRIES = 3

_TRUNCATED = "the reply was cut off; raise max_tokens"
# A server's tokenizer obeys these wherever they stand, and does not say which it has.
_CONTROL_TOKENS = re.compile(
    r"<[|｜][^\s<>]{1,60}>|<\w{1,30}\|>|</?(?:s|think|bos|eos)>|<(?:start|end)_of_\w{1,20}>"
    r"|\[/?(?:INST|SYSTEM_PROMPT|THINK|TOOL_CALLS|TOOL_RESULTS|AVAILABLE_TOOLS)\]|<</?SYS>>"
    r"|</?seed:\w{1,20}>|◁/?think▷"
)


class Answerer:
    """Answers requests through any chat service."""

    def __init__(self, model: str, *, logprobs: bool = True, draws: int | None = None) -> None:
        self._model, self._draws = model, draws
        self._logprob_tries: float = LOGPROB_TRIES if logprobs else 0

    async def answer(self, request: Request, complete: Complete) -> Reply:
        messages = tuple(
            each.with_content(defuse(each.content, _CONTROL_TOKENS)) for each in request.messages
        )
        query = Query(
            messages, request.max_tokens, request.seed, request.temperature, retry=request.retry
        )
        calls = _Calls(self._model, complete)
        if request.labels:
            return await self._classify(calls, query, request.labels)
        return await _generate(calls, query, request.json_schema)

    async def _classify(self, calls: "_Calls", query: Query, labels: Sequence[str]) -> Reply:
        if self._logprob_tries > 0 and (reply := await self._from_logprobs(calls, query, labels)):
            return reply
        if self._draws is None:
            completion = await calls.make(_asking_for_probabilities(query, labels))
            if completion.is_truncated:
                return calls.reply("stated", problem=_TRUNCATED)
            if probabilities := _stated(_own_answer(query, completion), labels):
                return calls.reply("stated", probabilities=probabilities)
        return await _sample(calls, query, labels, self._draws or DRAWS)

    async def _from_logprobs(
        self, calls: "_Calls", query: Query, labels: Sequence[str]
    ) -> Reply | None:
        query, notes = replace(query, logprobs=True), []
        completion = await calls.make(query)
        self._logprob_tries = math.inf if completion.tokens else self._logprob_tries - 1
        label = only_label(_own_answer(query, completion), labels)
        if completion.tokens and not label:
            # Afresh, since after its own sampled answer a model would only repeat that.
            completion, notes = await calls.make(_asking_for_label(query, labels)), ["asked again"]
            label = only_label(_own_answer(query, completion), labels)
        if label and (probabilities := label_probabilities(completion, label, labels)):
            return calls.reply("logprobs", *notes, probabilities=probabilities)
        return None


class _Calls:
    """The calls behind one reply: their cost, and the fallbacks that the last of them needed."""

    def __init__(self, model: str, complete: Complete) -> None:
        self._model, self._complete = model, complete
        self._usage = Usage()
        self._fallbacks: tuple[str, ...] = ()

    async def make(self, query: Query) -> Completion:
        completion = await self._complete(query)
        self._usage += completion.usage
        self._fallbacks = completion.fallbacks
        if error := completion.failure(self._model):
            vars(error)["usage"] = self._usage
            raise error
        return completion

    def reply(self, method: str, *notes: str, **fields: Any) -> Reply:
        if notes := (*notes, *self._fallbacks):
            method = f"{method} ({'; '.join(notes)})"
        return Reply(method=method, usage=self._usage, **fields)


async def _generate(calls: _Calls, query: Query, schema: dict[str, Any] | None) -> Reply:
    if schema and query.retry:  # The server may have ignored the schema, so spell it out.
        query = query.with_instruction(as_instruction(schema))
    completion = await calls.make(replace(query, schema=schema))
    if completion.is_truncated:
        return calls.reply("generated", problem=_TRUNCATED)
    if text := _only_json(_own_answer(query, completion)) if schema else completion.answer:
        return calls.reply("generated", text=text)
    return calls.reply("generated", problem="the reply is not JSON alone")


def _own_answer(query: Query, completion: Completion) -> str:
    """The answer, or the whole text if the mark that seems to end a thought may be a quote."""
    text = completion.text.strip()
    prompt = "".join(message.content for message in query.messages).replace("\u200b", "")
    may_be_quote = any(
        closing in prompt and text.count(closing) > text.startswith(opening)
        for opening, closing in THOUGHTS.items()
    )
    return replace_surrogates(text) if may_be_quote else completion.answer


def _only_json(text: str) -> str:
    """The text without a code fence if it is all JSON, else "". JSON among words may be a quote."""
    text = without_fence(text)
    try:
        decoded = json.dumps(json.loads(text), ensure_ascii=False)
    except (ValueError, RecursionError):
        return ""
    return text if is_utf8(decoded) else replace_surrogates(decoded)


def _asking_for_label(query: Query, labels: Sequence[str]) -> Query:
    forms = " or ".join(json.dumps({"answer": label}, ensure_ascii=False) for label in labels)
    answer = {"type": "string", "enum": list(labels)}
    schema = {"type": "object", "properties": {"answer": answer}, "required": ["answer"]}
    query = query.with_instruction(f"Reply with one of these and nothing else: {forms}")
    return replace(query, schema=schema)


def _asking_for_probabilities(query: Query, labels: Sequence[str]) -> Query:
    form = ", ".join(f"{json.dumps(label, ensure_ascii=False)}: <probability>" for label in labels)
    instruction = (
        "Instead of one answer, give the probability that each is the right one, as numbers "
        f"from 0 to 1 that add up to 1. Reply with this JSON and nothing else: {{{form}}}"
    )
    return replace(query.with_instruction(instruction), schema=_probabilities_schema(*labels))


@lru_cache
def _probabilities_schema(*labels: str) -> dict[str, Any]:
    fields: dict[str, Any] = {f"p{at}": (float, Field(alias=x)) for at, x in enumerate(labels)}
    schema: dict[str, Any] = create_model("Probabilities", **fields).model_json_schema()
    return schema


def _stated(text: str, labels: Sequence[str]) -> dict[str, float] | None:
    """Read an object that gives each label one number, and holds nothing else."""
    pairs = json.loads(_only_json(text) or "null", object_pairs_hook=tuple)
    if not isinstance(pairs, tuple) or len(pairs) != len(labels):
        return None
    fold = case_folding(labels)
    stated = {fold(name.strip()): value for name, value in pairs}
    shares: list[Any] = [stated.get(fold(label.strip())) for label in labels]
    if not all(type(share) in (int, float) and 0 <= share <= 100 for share in shares):
        return None
    total = sum(shares)
    if not any(math.isclose(total, whole, rel_tol=0.05) for whole in (1, 100)):
        return None
    return {label: share / total for label, share in zip(labels, shares, strict=True)}


async def _sample(calls: _Calls, query: Query, labels: Sequence[str], draws: int) -> Reply:
    """Draw one at a time, so that a limit on requests in flight still holds."""
    query = query.with_instruction(f"Reply with one of these and nothing else: {', '.join(labels)}")
    query = replace(query, temperature=query.temperature or None)  # At 0, all would be one draw.
    seeds = random.Random(query.seed)
    votes: Counter[str] = Counter()
    for drawn in range(1, draws + 1):
        completion = await calls.make(replace(query, seed=seeds.getrandbits(31)))
        if label := only_label(_own_answer(query, completion), labels):
            votes[label] += 1
        elif drawn - votes.total() >= draws / 2:  # The rest would not speak for the model.
            problem = f"the replies do not give one of {', '.join(labels)} alone"
            return calls.reply(
                "sampled", problem=_TRUNCATED if completion.is_truncated else problem
            )
    # One more draw, shared among the labels, keeps a few that agree from passing for certainty.
    shares = {label: (votes[label] + 1 / len(labels)) / (votes.total() + 1) for label in labels}
    return calls.reply("sampled", f"n={votes.total()}", probabilities=shares)
