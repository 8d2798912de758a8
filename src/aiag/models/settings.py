"""Everything that can be set on a model."""

from typing import Literal

from pydantic import Field, SecretStr

from aiag.records import Record

DEFAULT_MODEL = "HuggingFaceTB/SmolLM3-3B"

NumberType = Literal["int8", "float32", "bfloat16", "float16"]
Effort = Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"]


class Settings(Record):
    """The arguments of `LM`, and the keys of a seat's table in a `--config` file."""

    model: str = Field(DEFAULT_MODEL, min_length=1)
    temperature: float | None = Field(None, ge=0, le=10)
    max_tokens: int = Field(1024, gt=0)
    """The longest reply. Where a thought does not fit, it is raised, up to `token_ceiling`."""
    token_ceiling: int = Field(16_384, gt=0)
    """No part of the identity, so a run that stopped at it resumes with a higher one."""
    reasoning_effort: Effort | None = None
    prompt_limit: int | None = Field(None, gt=0)
    """The longest prompt, in tokens. A longer one is an error, never cut."""

    # Local models
    revision: str | None = None
    device: str | None = None
    dtype: NumberType | None = None
    engine: Literal["fast", "exact"] = "fast"
    """`exact` is transformers' own forward pass in float32, one prompt at a time."""

    # Hosted models
    base_url: str | None = None
    api_key_env: str | None = None
    api_key: SecretStr | None = Field(None, exclude=True)
    retries: int = Field(4, ge=0, le=100)
    """Further tries after a transient error. A rate limit gets twice as many."""
    timeout: float = Field(600, gt=0)
    """Seconds from sending one request to the last byte of its reply."""
    draws: int | None = Field(None, gt=0, le=1000)
    """Without log-probabilities, sample this many answers rather than ask for probabilities."""
