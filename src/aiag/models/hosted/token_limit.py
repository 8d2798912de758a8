"""Retry a truncated reply with a larger max_tokens."""

from dataclasses import replace

from aiag.errors import InputError, NoAnswerError
from aiag.models.hosted.completions import Complete, Completion, Query
from aiag.models.settings import Settings

GROWTH = 4


class TokenLimit:
    """Remembers what one model has needed, so that later calls are not truncated and paid twice."""

    def __init__(self, settings: Settings) -> None:
        self._name, self._ceiling = settings.model, settings.token_ceiling
        self._needed_for_thoughts = 0
        self._has_truncated = False

    async def complete(self, send: Complete, query: Query) -> Completion:
        """Repeat at once a call that ran out in a thought. Other replies wait for a retry."""
        limit = max(query.max_tokens, self._needed_for_thoughts)
        if query.retry and self._has_truncated:
            limit = self._raised(limit)
        completion = await self._send_with(limit, send, query)
        while completion.is_truncated and completion.has_thought:
            if limit >= self._ceiling:
                raise NoAnswerError(
                    f"{self._name} was cut off in its thought with max_tokens at {limit:,}: "
                    "raise token_ceiling, and a run will resume"
                )
            limit = self._raised(limit)
            completion = await self._send_with(limit, send, query)
            self._needed_for_thoughts = max(self._needed_for_thoughts, limit)
        self._has_truncated |= completion.is_truncated and not query.logprobs
        return completion

    def _raised(self, limit: int) -> int:
        return max(limit, min(limit * GROWTH, self._ceiling))

    async def _send_with(self, limit: int, send: Complete, query: Query) -> Completion:
        try:
            return await send(replace(query, max_tokens=limit))
        except InputError as error:
            if limit == query.max_tokens:
                raise
            self._needed_for_thoughts, self._has_truncated = 0, False
            raise NoAnswerError(
                f"replies were cut off, and with max_tokens raised to {limit:,}, {error}; "
                "set token_ceiling to what the service allows"
            ) from None
