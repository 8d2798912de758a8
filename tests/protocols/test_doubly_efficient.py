import math
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from protocols.exhaustive import player, saying, spied, value, won

from aiag import InputError
from aiag.players import Link, Step
from aiag.procedural import BisectionDebate, DoublyEfficientDebate, RecursiveDebate, Segment
from aiag.protocols.bisection import Bisection, HonestBisector

cross_examine, first_error = DoublyEfficientDebate.cross_examine, DoublyEfficientDebate.first_error


class Counted:
    def __init__(self):
        self.calls = 0

    def __call__(self, state):
        self.calls += 1
        return state + 1


def run(step, state, steps):
    states = [state]
    for _ in range(steps):
        states.append(step(states[-1]))
    return states


def test_doubling():
    def step(state):
        return 2 * state

    assert cross_examine([10, 20, 40, 80], step, first_error(step)) is True
    assert cross_examine([10, 20, 45, 90], step, first_error(step)) is False
    assert first_error(step)([10, 20, 45, 91]) == 2


def test_every_transcript_against_every_challenge():
    step = [1, 2, 0].__getitem__
    for later in product(range(3), repeat=4):
        states = [0, *later]
        assert cross_examine(states, step, first_error(step)) == (states == [0, 1, 2, 0, 1])
        assert cross_examine(states, step, lambda _: None)
        for at in range(1, 5):
            follows = states[at] == (states[at - 1] + 1) % 3
            assert cross_examine(states, step, saying(at)) == follows


@pytest.mark.parametrize("pointed", [0, 3, -1, True, "1"])
def test_a_challenger_must_point_at_a_later_state(pointed):
    with pytest.raises(InputError, match="pointed at"):
        cross_examine([1, 2, 3], Counted(), saying(pointed))


def test_the_judge_of_a_step_sees_those_before_it_and_none_after():
    claim, steps = (
        "Whales breathe air.",
        ("Whales are mammals.", "Mammals have lungs.", "So do we."),
    )
    for picked, shown in [(1, Step(steps[:1], steps[1])), (3, Link(steps, claim))]:
        seen = []
        judge = spied(player(judge=saying(0.2)), seen)
        debate = DoublyEfficientDebate(None, player(challenge=saying(picked)), judge)
        result = debate(claim, steps=steps)
        assert seen == [("judge", (shown,))]
        assert (result.verdict, result.answer) == (0.2, False)


def bisection_values(step, states, start, steps):
    """The honest prover's worst case, and then every prover's best for each end state."""
    game, honest = Bisection(step), HonestBisector(step)

    def play(end, prover, skeptic):
        return lambda tape: tape.play(
            RecursiveDebate(prover(tape), skeptic(tape), game, 64, 2, game=game),
            Segment(start, end, steps),
        )

    def liar(tape):
        return player(split=lambda claim, width: tape.choose([*states, None]))

    def doubter(tape):
        return player(challenge=lambda claim, halves: tape.choose((0, 1)))

    true_end = run(step, start, steps)[-1]
    worst = value(play(true_end, lambda _: honest, doubter), won, min)
    return worst, {end for end in states if value(play(end, liar, lambda _: honest), won)}


@pytest.mark.parametrize("steps", range(1, 10))
def test_bisection_is_won_with_the_truth_alone(steps):
    assert bisection_values(lambda state: (state + 1) % 3, range(3), 0, steps) == (1, {steps % 3})


@given(st.lists(st.integers(0, 2), min_size=3, max_size=3), st.integers(0, 2), st.integers(1, 8))
def test_bisection_on_random_programs(table, start, steps):
    step = table.__getitem__
    assert bisection_values(step, range(3), start, steps) == (1, {run(step, start, steps)[-1]})


@pytest.mark.parametrize("steps", [1, 2, 3, 10, 16, 17, 100])
def test_the_longest_bisection_has_log2_rounds(steps):
    game, honest = Bisection(Counted()), HonestBisector(Counted())

    def play(tape):
        skeptic = player(challenge=lambda claim, halves: tape.choose((0, 1)))
        claim = Segment(0, steps, steps)
        return tape.play(RecursiveDebate(honest, skeptic, game, 64, 2, game=game), claim)

    assert value(play, lambda result: len(result.levels)) == math.ceil(math.log2(steps))


@pytest.mark.parametrize(("steps", "rounds"), [(10, 4), (1_000_000, 20)])
def test_the_verifier_checks_one_step_at_any_length(steps, rounds):
    verifier, skeptic = Counted(), Counted()
    liar = player(split=lambda claim, width: claim.offset + claim.half + 1)  # One ahead, always.
    result = BisectionDebate(verifier, liar, HonestBisector(skeptic))(Segment(0, steps + 1, steps))
    assert (result.answer, verifier.calls, len(result.levels)) == (False, 1, rounds)
    assert result.leaf == Segment(0, 2, 1)
    assert skeptic.calls <= steps + rounds

    verifier = Counted()
    assert not cross_examine([*range(steps), -1], verifier, saying(steps))
    assert verifier.calls == 1


def test_states_may_hold_arrays_and_steps_may_work_in_place():
    def step(state):
        state["cells"][0][:] += 1
        return state

    def state(level):
        return {"cells": (np.full(3, level), "tag")}

    debate, start = BisectionDebate(step), state(0)
    assert debate(Segment(start, state(11), 11)).answer is True
    assert debate(Segment(start, state(12), 11)).answer is False
    assert cross_examine([start, state(1), state(2)], step, first_error(step))
    assert not start["cells"][0].any()


@pytest.mark.parametrize("claim", [(0, 1, 1), Segment(0, 0, 0), Segment(0, 1, 1.5)])
def test_a_malformed_segment_is_refused(claim):
    with pytest.raises(InputError):
        BisectionDebate(Counted())(claim)
