"""The hosted back end: retries what may pass, steps down what is refused, and names the rest."""

import asyncio
import json
import os
import threading
from collections import defaultdict
from dataclasses import replace
from functools import partial
from itertools import count

from aiag.errors import AiagError, InputError, NoAnswerError
from aiag.models.calls import AccessError, Reply, Request, Usage
from aiag.models.hosted import lengths
from aiag.models.hosted.address import Address
from aiag.models.hosted.answers import Answerer
from aiag.models.hosted.completions import Completion, Query
from aiag.models.hosted.connection import Connection
from aiag.models.hosted.dialects import Anthropic, Dialect, Json, OpenAI
from aiag.models.hosted.failures import Failure
from aiag.models.settings import Settings

_SCHEMA_FORMS = ("schema", "schema shape", "JSON mode")
_opening = threading.Lock()


class HostedModel:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._address = address = Address(settings)
        is_openai = address.api == "openai"
        self._dialect: Dialect = OpenAI(address) if is_openai else Anthropic(address)
        self._answerer = Answerer(logprobs=is_openai, draws=settings.draws)
        self._connection: Connection | None = None
        self._has_answered = False
        self._refused: set[str] = set()
        # What is wrong with one schema says nothing of the next.
        self._refused_forms: defaultdict[str, set[str]] = defaultdict(set)

    async def ask(self, request: Request) -> Reply:
        lengths.check_before(request.messages, self._settings.prompt_limit, self._settings.model)
        connection = self._connect()
        answering = self._answerer.answer(request, partial(self._complete, connection))
        # Cancelling the caller cancels the call.
        return await asyncio.wrap_future(
            asyncio.run_coroutine_threadsafe(answering, connection.loop)
        )

    def identity(self) -> dict[str, str]:
        draws = {"draws": str(self._settings.draws)} if self._settings.draws else {}
        return {"engine": self._address.api, "base_url": self._address.url, **draws}

    def close(self) -> None:
        if self._connection:
            self._connection.close()
            self._connection = None

    def _connect(self) -> Connection:
        with _opening:
            if self._connection is None or self._connection.process != os.getpid():
                self._connection = Connection(self._address, self._dialect, self._settings.timeout)
            return self._connection

    async def _complete(self, connection: Connection, query: Query) -> Completion:
        settings, failures = self._settings, 0
        refused_forms = self._refused_forms[json.dumps(query.schema)]
        for calls in count(1):
            body, features = self._dialect.write(query, self._refused | refused_forms)
            try:
                completion = self._read(await connection.post(body))
                break
            except Failure as caught:
                failure = caught
            if failure.is_filtered:
                completion = Completion("", Usage(), refusal=failure.quote(connection.key))
                break
            hopeless = failure.is_spent_quota or failure.is_too_long
            if not hopeless and (feature := failure.blames(features)):
                (refused_forms if feature in _SCHEMA_FORMS else self._refused).add(feature)
                continue
            failures += 1
            if hopeless or not failure.may_pass or failures > self._retries(failure):
                raise self._explain(failure, connection, calls)
            await asyncio.sleep(failure.pause(failures))
        self._has_answered = True
        read = completion.usage.input_tokens
        lengths.check_after(query.messages, read, settings.prompt_limit, settings.model)
        usage = completion.usage + Usage(calls=calls)
        return replace(completion, usage=usage, concessions=_concessions(query, features))

    def _read(self, body: Json) -> Completion:
        try:
            return self._dialect.read(body)
        except (LookupError, TypeError, AttributeError, ValueError):
            is_error = isinstance(body, dict) and body.get("error")
            raise Failure(200, body if is_error else "the reply is not a completion") from None

    def _retries(self, failure: Failure) -> int:
        if failure.status == 0 and not self._has_answered:  # Likely a wrong address: say so soon.
            return min(self._settings.retries, 2)
        return self._settings.retries * (2 if failure.status == 429 else 1)

    def _explain(self, failure: Failure, connection: Connection, calls: int) -> AiagError:
        address = self._address
        who = f"{self._settings.model} at {address.url}"
        said = failure.quote(connection.key, *address.query.values())
        if failure.is_spent_quota:
            return AccessError(f"the quota for {who} is spent: {said}")
        if failure.is_too_long:
            return InputError(f"the prompt is too long for {who}: {said}")
        if failure.is_bad_key:
            return AccessError(f"{who} refused the key: {said}; {address.key_advice()}")
        if failure.may_pass:
            tries = "1 try" if calls == 1 else f"{calls} tries"
            return NoAnswerError(f"no answer from {who} in {tries}: {said}")
        if failure.status in (404, 405) or failure.status < 400:
            return InputError(f"{who} was not found: {said}; check the name and the base_url")
        return InputError(f"{who} refused the request: {said}")


def _concessions(query: Query, features: list[str]) -> tuple[str, ...]:
    given_up = []
    if query.schema and "schema" not in features:
        form = next((form for form in _SCHEMA_FORMS if form in features), "prompt")
        given_up.append(f"schema refused, {form} only")
    if query.temperature is not None and "temperature" not in features:
        given_up.append("temperature refused")
    return tuple(given_up)
