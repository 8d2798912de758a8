"""More tokens for a model whose replies do not fit, so that none is paid for twice at one limit."""

from dataclasses import replace

from aiag.errors import InputError, NoAnswerError
from aiag.models.hosted.completions import Complete, Completion, Query
from aiag.models.settings import Settings

GROWTH = 4


class Room:
    def __init__(self, settings: Settings) -> None:
        self._name, self._ceiling = settings.model, settings.token_ceiling
        self._for_thoughts = 0  # The highest limit that a thought has needed.
        self._has_run_out = False

    async def complete(self, send: Complete, query: Query) -> Completion:
        """A thought that is cut off is no reply at all, so it is asked for again at once."""
        limit = max(query.max_tokens, self._for_thoughts)
        if query.retry and self._has_run_out:
            limit = self._raised(limit)
        completion = await self._within(limit, send, query)
        while completion.cut_off and completion.has_thought:
            if limit >= self._ceiling:
                raise NoAnswerError(
                    f"{self._name} was cut off in its thought with max_tokens at {limit:,}: "
                    "raise token_ceiling, and a run will resume"
                )
            limit = self._raised(limit)
            completion = await self._within(limit, send, query)
            self._for_thoughts = max(self._for_thoughts, limit)
        self._has_run_out |= completion.cut_off and not query.logprobs
        return completion

    def _raised(self, limit: int) -> int:
        return max(limit, min(limit * GROWTH, self._ceiling))

    async def _within(self, limit: int, send: Complete, query: Query) -> Completion:
        try:
            return await send(replace(query, max_tokens=limit))
        except InputError as error:
            if limit == query.max_tokens:
                raise
            self._for_thoughts, self._has_run_out = 0, False
            raise NoAnswerError(
                f"replies were cut off, and with max_tokens raised to {limit:,}, {error}; "
                "set token_ceiling to what the service allows"
            ) from None
