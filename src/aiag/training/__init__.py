"""Rewards and rows for TRL, which does the training."""

from aiag.training.forking import afork, fork
from aiag.training.rewards import Rewards
from aiag.training.rows import dpo_rows, kto_rows

__all__ = ["Rewards", "afork", "dpo_rows", "fork", "kto_rows"]
