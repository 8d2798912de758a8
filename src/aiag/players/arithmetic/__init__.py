"""An exact checker of arithmetic. It parses text, and never runs it."""

from aiag.players.arithmetic.checker import ArithmeticChecker

__all__ = ["ArithmeticChecker"]
