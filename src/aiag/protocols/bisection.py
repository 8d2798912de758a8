"""Doubly-efficient debate by bisection, as users call it."""

from collections.abc import Callable
from typing import Any, Unpack

from aiag.errors import InputError
from aiag.games.bisection import Bisection
from aiag.players.honest import HonestBisector
from aiag.protocols.debate import Options
from aiag.protocols.recursive import MAX_DEPTH, RecursiveDebate


class BisectionDebate(RecursiveDebate):
    """Call it with a `Segment`. The judge checks one step, after at most ⌈log2 steps⌉ rounds.

    A seat left empty plays honestly, with `step`.
    """

    def __init__(
        self,
        step: Callable[[Any], Any],
        prover: Any = None,
        skeptic: Any = None,
        judge: Any = None,
        **options: Unpack[Options],
    ) -> None:
        if not callable(step):
            raise InputError("step must be a function from a state to the next")
        game, honest = Bisection(step), HonestBisector(step)
        options["game"] = game
        super().__init__(
            prover or honest, skeptic or honest, judge or game, MAX_DEPTH, 2, **options
        )
