"""A person at the terminal, in any seat."""

from collections.abc import Callable
from typing import Any

from aiag.core.action import Ask
from aiag.core.player import Player
from aiag.core.seat import Seat
from aiag.core.terminal import Terminal


class Person(Player):
    """Questions go to standard error, and `read` gives each line that the person types."""

    def __init__(self, read: Callable[[], str] = input) -> None:
        self._read = read

    def can_play(self, ask: Ask, seat: Seat) -> bool:
        return ask.action.has_prompt

    def play(self, ask: Ask, seat: Seat) -> Any:
        return ask.action.ask_person(ask, Terminal(self._read, seat))
