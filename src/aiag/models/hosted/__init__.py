"""Models behind OpenAI's or Anthropic's API, on their own servers or any other."""

from aiag.models.hosted.backend import HostedModel as open_hosted

__all__ = ["open_hosted"]
