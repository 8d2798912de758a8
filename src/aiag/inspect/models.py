"""Inspect's models in aiag's seats. Their calls go through Inspect's log, limits and retries."""

import re
from dataclasses import replace
from functools import partial
from typing import Any

from inspect_ai.model import (
    ChatMessage,
    ChatMessageAssistant,
    ChatMessageSystem,
    ChatMessageUser,
    GenerateConfig,
    Model,
    ModelOutput,
    ResponseSchema,
    get_model,
    model_roles,
)
from inspect_ai.util import JSONSchema

from aiag.models import LM, Reply, Request, Usage
from aiag.models.hosted.answers import Answerer
from aiag.models.hosted.completions import TOP_TOKENS, Completion, Query, Token
from aiag.models.hosted.lengths import check_read_whole
from aiag.models.hosted.schemas import as_instruction, closed, is_strict, without_limits

_TURNS: dict[str, type[ChatMessageSystem | ChatMessageUser | ChatMessageAssistant]] = {
    "system": ChatMessageSystem,
    "user": ChatMessageUser,
    "assistant": ChatMessageAssistant,
}


class InspectLM(LM):
    """Finds its model at each call, since one solver may serve several evaluations."""

    def __init__(self, role: str, model: str | Model | None, spare_role: str | None) -> None:
        super().__init__(role)
        self._role, self._model, self._spare_role = role, model, spare_role
        self._answerers: dict[str, Answerer] = {}

    async def ask(self, request: Request) -> Reply:
        model = self._find()
        answerer = self._answerers.setdefault(str(model), Answerer(str(model)))
        return await answerer.answer(request, partial(_complete, model))

    def identity(self) -> dict[str, Any]:
        return {"model": str(self._find()), "engine": "inspect"}

    def _find(self) -> Model:
        if self._role in model_roles():
            return get_model(role=self._role)
        return get_model(self._model) if self._model else get_model(role=self._spare_role)


async def _complete(model: Model, query: Query) -> Completion:
    send = partial(_send, model)
    completion = await send(query)
    cost = await check_read_whole(str(model), query, completion.usage.input_tokens, send)
    return replace(completion, usage=completion.usage + cost)


async def _send(model: Model, query: Query) -> Completion:
    """Try again without log-probabilities or the schema, if the provider refuses them."""
    if query.schema:  # Some providers drop a schema without a word.
        query = query.with_instruction(as_instruction(query.schema))
    try:
        return await _generate(model, query)
    except Exception as error:  # Each provider has errors of its own.
        feature = "log.?prob" if query.logprobs else "schema|response_format|output_format"
        if not (query.logprobs or query.schema) or not re.search(feature, str(error), re.I):
            raise
    plain = await _generate(model, replace(query, logprobs=False, schema=None))
    fallbacks = ("schema refused, prompt only",) if query.schema else ()
    return replace(plain, usage=plain.usage + Usage(calls=1), fallbacks=fallbacks)


async def _generate(model: Model, query: Query) -> Completion:
    """The temperature and the token limit stay Inspect's to set."""
    config = GenerateConfig(seed=query.seed)
    if query.logprobs:
        config.logprobs, config.top_logprobs = True, TOP_TOKENS
    if query.schema:
        schema = without_limits(closed(query.schema))
        config.response_schema = ResponseSchema(
            name="reply", json_schema=JSONSchema.model_validate(schema), strict=is_strict(schema)
        )
    turns: list[ChatMessage] = [_TURNS[m.role](content=m.content) for m in query.messages]
    return _read(await model.generate(turns, config=config))


def _read(output: ModelOutput) -> Completion:
    usage = Usage(calls=1)
    if used := output.usage:
        cached = (used.input_tokens_cache_read or 0) + (used.input_tokens_cache_write or 0)
        usage += Usage(input_tokens=used.input_tokens + cached, output_tokens=used.output_tokens)
    if not output.choices:
        return Completion("", usage, f"error: {output.error}")
    choice, reason = output.choices[0], str(output.stop_reason)
    if output.error:  # It comes beside a stop reason, which may say more.
        reason = f"{'error' if reason == 'stop' else reason}: {output.error}"
    return Completion(
        choice.message.text,
        usage,
        reason,
        tokens=[
            Token(place.token, [(top.token, top.logprob) for top in place.top_logprobs or ()])
            for place in (choice.logprobs.content if choice.logprobs else ())
        ],
        hidden_thought=any(part.type == "reasoning" for part in choice.message.content_list),
    )
