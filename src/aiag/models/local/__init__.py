"""Models that run in this process, through transformers."""

from aiag.models.local.backend import LocalModel

__all__ = ["LocalModel"]
