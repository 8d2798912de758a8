"""Models behind OpenAI's or Anthropic's API, on the makers' servers or any other."""

from aiag.models.calls import Backend
from aiag.models.hosted.backend import HostedModel
from aiag.models.settings import Settings

__all__ = ["open_hosted"]


def open_hosted(settings: Settings) -> Backend:
    """Checks the address. The key is read, and the SDK imported, on the first call."""
    return HostedModel(settings)
