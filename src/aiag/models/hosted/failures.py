"""Classify a failed call. Services agree on few codes, so their messages count too."""

import json
import random
import re
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any, Literal

from aiag.models.hosted.schemas import SCHEMA_FORMS
from aiag.models.hosted.secrets import Secrets
from aiag.models.text import replace_surrogates
from aiag.safe_text import printable

FIRST_PAUSE, LONGEST_PAUSE = 0.5, 20.0
LONGEST_ASKED_PAUSE = 120.0

Cause = Literal["filter", "max_tokens", "quota", "length", "key", "transient", "address", "request"]

_CODES = ("code", "error_code", "type", "param", "metadata")
_FILTERED = r"content.(filter|management)|(content|bio|cyber).policy"
_FILTERED += r"|flagged|moderation|invalid_prompt"
_OUT_OF_TOKENS = r"could not finish the message because max_"
_SPENT = (
    r"insufficient[_ ](quota|credit|balance|funds)|credit balance|billing_(hard_limit|error|not)"
    r"|spend(ing)?[_ ]limit"
)
# Services say these of a rate too, and then say when to come back.
_PERHAPS_SPENT = r"exceeded your current quota|usage limit|budget.{0,20}exceeded"
_SOON = r"(retry|try again) (in|after) [\d.]+ ?(ms|s)|per.?(minute|second)"
_OVER_CONTEXT = (
    r"context[_ ](length|size|window|limit)|(prompt|input) is too long"
    r"|maximum (model|prompt) length"
)
# OpenAI's words for one request that is larger than a whole minute's allowance.
_OVER_RATE = r"tokens must be reduced"
_TOO_MANY = r"too many (input )?tokens|maximum number of tokens|request[_ ]too[_ ]large"
_UNSUPPORTED = r"not supported|unsupported|not support|not allowed|must alternate|fail.*grammar"
_FORMAT = r"response_format|output.format|schema|grammar|json.?(mode|object)|\bstruct"
_FORMAT += r"|output_config(?!.effort)"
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
        codes = (str(error.get(name) or "")[:2000] for name in _CODES)
        self._words = " ".join([self.message[:2000], *codes])
        is_from_gateway = status == 200 and error.get("code") in range(400, 600)
        self.status: int = error["code"] if is_from_gateway else status
        self.asked_pause = _asked_pause(headers or {})
        self._should_retry = (headers or {}).get("x-should-retry")

    def mentions(self, pattern: str) -> bool:
        return bool(re.search(pattern, self._words, re.IGNORECASE))

    def quote(self, secrets: Secrets) -> str:
        """Return the server's message on one line, with no key in it."""
        words = safe_line(self.message, secrets)
        return f"{words} (status {self.status})" if self.status else words

    def refused_feature(self, features: Sequence[str], is_last_try: bool) -> str | None:
        """Return the one of these features that the service refused, if any."""
        if self.status == 500:
            # llama-server refuses with a 500, but so does an outage. Only the system role can be
            # given up at once without changing how the answer is obtained.
            if not self.mentions(_UNSUPPORTED):
                return None
            features = [name for name in features if is_last_try or name == "system role"]
        elif self.status not in (400, 403, 404, 422, 501) or self._should_retry == "true":
            return None
        if self.cause in ("quota", "length"):
            return None
        return next((f for f in _FEATURES if f in features and self.mentions(_FEATURES[f])), None)

    @property
    def may_retry(self) -> bool:
        return self.cause == "transient" and self._should_retry != "false"

    @property
    def cause(self) -> Cause:
        status = self.status
        if status in (400, 403) and self.mentions(_FILTERED):
            return "filter"
        if status == 400 and self.mentions(_OUT_OF_TOKENS):
            return "max_tokens"
        if status == 429 and self.mentions(_OVER_RATE):
            return "length"
        if self._is_spent_quota():
            return "quota"
        if status in (0, 408, 409, 429) or status > 500 or self._should_retry == "true":
            return "transient"
        has_too_many = status in (400, 422) and self.mentions(_TOO_MANY)
        if status == 413 or has_too_many or self.mentions(_OVER_CONTEXT):
            return "length"
        if status in (401, 403) or (status == 400 and self.mentions("api.key")):
            return "key"
        if status in (200, 500):
            return "transient"
        return "address" if status in (404, 405) or status < 400 else "request"

    def _is_spent_quota(self) -> bool:
        if self.status == 402 or self.mentions(_SPENT):
            return True
        if self.status == 429 and self.asked_pause is not None:
            return self.asked_pause > LONGEST_ASKED_PAUSE
        return (
            400 <= self.status < 500 and self.mentions(_PERHAPS_SPENT) and not self.mentions(_SOON)
        )


def safe_line(words: str, secrets: Secrets) -> str:
    """Make a server's words fit to print and to store."""
    return printable(replace_surrogates(secrets.mask_error(words)[:300]))


def pause(tries: int, asked: float | None = None) -> float:
    """Seconds before the next try. The jitter keeps concurrent calls from returning as one."""
    if asked is not None:
        return min(asked, LONGEST_ASKED_PAUSE) * random.uniform(1, 1.1)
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
