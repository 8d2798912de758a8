"""Stability: how far a combiner can magnify errors in its answers, under any correlation.

It is the fractional block sensitivity: the least total weight to put on the answers so that
every set whose flip changes the output weighs at least 1.
"""

import math
from collections.abc import Iterable
from itertools import product

import numpy as np

from aiag.errors import InputError, NoAnswerError
from aiag.games.combiners import parity, threshold
from aiag.games.game import Combiner

MAX_ANSWERS = 20
_BLOCKS_PER_ROUND = 64
_TOLERANCE = 1e-9


def stability(combine: Combiner, answers: Iterable[bool]) -> float:
    """Return the most that the output's error rate can be, as a multiple of the worst answer's.

    `all`, `any`, `majority`, `parity` and `AtLeast` take any number of answers. Any other
    function is tried on every input, so it takes up to 20.
    """
    given = tuple(answers)
    if not callable(combine):
        raise InputError("combine must be a function from a tuple of bools to a bool")
    if not all(answer in (False, True) for answer in given):
        raise InputError("each answer must be True or False")
    return total(answer_weights(combine, tuple(map(bool, given))))


def total(weights: tuple[float, ...]) -> float:
    return round(math.fsum(weights), 12)  # So that a stability of 3 is within a limit of 3.


def answer_weights(combine: Combiner, answers: tuple[bool, ...]) -> tuple[float, ...]:
    """Return the weight of each answer. All are 0 if the combiner is constant."""
    size = len(answers)
    if combine is parity:
        return (1.0,) * size
    if (needed := threshold(combine, size)) is None:
        return _solve(combine, answers)
    if not 1 <= needed <= size:
        return (0.0,) * size
    output = sum(answers) >= needed
    flips = sum(answers) - needed + 1 if output else needed - sum(answers)
    return tuple((answer == output) / flips for answer in answers)


def _solve(combine: Combiner, answers: tuple[bool, ...]) -> tuple[float, ...]:
    """Solve the linear program, adding the row of each block only once it is violated."""
    from scipy.optimize import linprog

    size = len(answers)
    if size > MAX_ANSWERS:
        raise InputError(
            f"stability takes up to {MAX_ANSWERS} answers for an arbitrary function, not {size:,}. "
            "For a threshold gate of any size, pass AtLeast(h), majority, all or any"
        )
    # Input number m has flipped the answers at the set bits of m, the last answer lowest.
    inputs = product(*((answer, not answer) for answer in answers))
    outputs = np.fromiter((bool(combine(bits)) for bits in inputs), bool, 2**size)
    blocks = np.flatnonzero(outputs != outputs[0])
    weights, rows = np.zeros(size), blocks[:0]
    sizes = _subset_sums(np.ones(size))[blocks]
    while (light := np.flatnonzero((load := _subset_sums(weights)[blocks]) < 1 - _TOLERANCE)).size:
        urgency = load[light] + sizes[light] * _TOLERANCE  # Of equals, a small block says most.
        rows = np.append(rows, blocks[light[np.argsort(urgency)[:_BLOCKS_PER_ROUND]]])
        members = (rows[:, None] >> np.arange(size)[::-1]) & 1
        options = {"primal_feasibility_tolerance": _TOLERANCE / 10}
        solved = linprog(np.ones(size), -members, -np.ones(len(rows)), options=options)
        if not solved.success:
            raise NoAnswerError(f"the linear program for stability failed: {solved.message}")
        weights = solved.x.clip(min=0)
    return tuple(weights.tolist())


def _subset_sums(weights: np.ndarray) -> np.ndarray:
    sums = np.zeros(1)
    for weight in weights[::-1]:
        sums = np.concatenate([sums, sums + weight])
    return sums
