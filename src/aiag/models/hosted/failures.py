"""What a failed call means. Services agree on few codes, so their words count too."""

import json
import random
import re
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any, Literal

from aiag.models.hosted.schemas import SCHEMA_FORMS
from aiag.safe_text import printable

FIRST_PAUSE, LONGEST_PAUSE = 0.5, 20.0
LONGEST_ASKED_PAUSE = 120.0

Cause = Literal["filter", "quota", "length", "key", "passing", "address", "request"]

_FILTERED = r"content.(filter|policy|management)|flagged|moderation|invalid_prompt"
_SPENT = (
    r"insufficient[_ ](quota|credit|balance|funds)|credit balance|billing_(hard_limit|error|not)"
    r"|spend(ing)?[_ ]limit|usage limit|budget.{0,20}exceeded"
)
_TOO_LONG = (
    r"context[_ ](length|size|window)|(prompt|input) is too long|too many (input )?tokens"
    r"|maximum model length|maximum number of tokens|request[_ ]too[_ ]large"
)
_FORMAT = r"response_format|output_config|output.format|schema|grammar|json.?(mode|object)|struct"
_FEATURES = {
    "max_tokens": r"max_completion_tokens",
    "max_completion_tokens": r"max_completion_tokens\W+(is )?(not supported|unsupported)",
    "top 20": r"logprobs.*(less than|at most|greater than|between|<=|range|maximum)",
    "logprobs": r"log.?prob",
    "temperature": r"temperature",
    "seed": r"\bseed\b",
    "system role": r"system.{0,20}(role|message|prompt|instruction)|role.{0,40}system|alternate",
    **dict.fromkeys(SCHEMA_FORMS, _FORMAT),
}


class ServiceError(Exception):
    """Status 0 stands for no reply, and 200 for one that could not be read."""

    def __init__(self, status: int, body: Any, headers: Mapping[str, str] | None = None) -> None:
        error = body.get("error", body) if isinstance(body, dict) else body
        if not isinstance(error, dict):
            error = {"message": error}
        # Not the whole body: some servers quote the request in it, and so every feature.
        message = error.get("message") or error.get("detail") or error
        self.message = message if isinstance(message, str) else json.dumps(message)
        codes = (str(error.get(name) or "") for name in ("code", "type", "param", "metadata"))
        self._words = " ".join([self.message[:2000], *codes])
        is_gateways = status == 200 and error.get("code") in range(400, 600)
        self.status: int = error["code"] if is_gateways else status
        self._asked_pause = _asked_pause(headers or {})

    def says(self, pattern: str) -> bool:
        return bool(re.search(pattern, self._words, re.IGNORECASE))

    def quote(self, *secrets: str | None) -> str:
        """The server's words on one line. Some repeat the key, whole or partly starred."""
        words = self.message
        for secret in filter(None, secrets):
            words = re.sub(rf"(?<!\w){re.escape(secret)}(?!\w)", "[key]", words)
            words = words.replace(secret, "[key]") if len(secret) >= 8 else words
        words = re.sub(r"\S*\*{3}\S*", "[key]", " ".join(words[:300].split()))
        return printable(f"{words} (status {self.status})" if self.status else words)

    def blames(self, features: Sequence[str]) -> str | None:
        """Which of these features the service refused, if any."""
        if self.status not in (400, 403, 404, 422, 500, 501):
            return None
        if self.status == 500 and not self.says("support|allowed|alternate|invalid|fail.*parse"):
            return None
        return next((f for f in _FEATURES if f in features and self.says(_FEATURES[f])), None)

    @property
    def cause(self) -> Cause:
        status = self.status
        if status in (400, 403) and self.says(_FILTERED):
            return "filter"
        if self._is_spent_quota():
            return "quota"
        if status == 413 or self.says(_TOO_LONG):
            return "length"
        if status in (401, 403) or (status == 400 and self.says("api.key")):
            return "key"
        if status in (0, 200, 408, 409, 429) or status >= 500:
            return "passing"
        return "address" if status in (404, 405) or status < 400 else "request"

    def _is_spent_quota(self) -> bool:
        if self.status == 429 and self.says("exceeded your current quota"):
            return not self.says(r"retry in|per.?minute")  # Gemini's words for a rate limit.
        waits_long = self.status == 429 and (self._asked_pause or 0) > LONGEST_ASKED_PAUSE
        return self.status == 402 or waits_long or self.says(_SPENT)

    def pause(self, tries: int) -> float:
        """Seconds before the next try. The jitter keeps concurrent calls from returning as one."""
        if self._asked_pause is not None:
            return min(self._asked_pause, LONGEST_ASKED_PAUSE) * random.uniform(1, 1.1)
        return min(FIRST_PAUSE * 2.0 ** (tries - 1), LONGEST_PAUSE) * random.uniform(0.75, 1)


def _asked_pause(headers: Mapping[str, str]) -> float | None:
    after = headers.get("retry-after", "")
    with suppress(ValueError):
        return max(0.0, float(headers.get("retry-after-ms", "")) / 1000)
    with suppress(ValueError):
        return max(0.0, float(after))
    with suppress(ValueError):
        return max(0.0, parsedate_to_datetime(after).timestamp() - time.time())
    return None
