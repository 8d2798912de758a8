from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from protocols.exhaustive import (
    BITS,
    any_answers,
    evaluate,
    player,
    saying,
    spied,
    trees,
    truth_table,
    uniform_tree,
    value,
    won,
)
from scipy.optimize import linprog

from aiag import InputError
from aiag.procedural import (
    AtLeast,
    Denied,
    Honest,
    Node,
    SensitivityDebate,
    Tree,
    majority,
    parity,
    stability,
)

HONEST = Honest()


@pytest.mark.parametrize(
    ("combine", "true", "false", "expected"),
    [
        (all, 5, 0, 5),
        (all, 4, 1, 1),
        (all, 2, 3, 1),
        (parity, 2, 3, 5),
        (any, 0, 4, 4),
        (AtLeast(50), 66, 33, 66 / 17),
        (AtLeast(50), 30, 69, 69 / 20),
        (majority, 7, 0, 14 / 8),
        (majority, 10_001, 0, 20_002 / 10_002),
        (majority, 8, 0, 2),
        (majority, 9, 4, 3),
        (AtLeast(0), 2, 1, 0),
        (AtLeast(4), 2, 1, 0),
        (all, 0, 0, 0),
    ],
)
def test_stability_in_closed_form_and_by_linear_program(combine, true, false, expected):
    answers = [True] * true + [False] * false
    assert stability(combine, answers) == pytest.approx(expected)
    if len(answers) <= 20:
        assert stability(lambda bits: combine(bits), answers) == pytest.approx(expected)


@given(st.data(), st.integers(1, 7))
def test_stability_is_the_worst_case_over_all_correlations(data, size):
    """The dual: spread errors over the flipping sets, so that no one answer errs more than 1."""
    source = np.random.default_rng(data.draw(st.integers(0, 10**6)))
    combine = truth_table(source.random(2**size) < data.draw(st.sampled_from([0.03, 0.5])))
    answers = source.random(size) < 0.5
    blocks = [b for b in product(BITS, repeat=size) if combine(answers ^ b) != combine(answers)]
    worst = (
        -linprog(-np.ones(len(blocks)), np.transpose(blocks), np.ones(size)).fun if blocks else 0
    )
    assert stability(lambda bits: combine(np.array(bits)), answers) == pytest.approx(worst)


def test_stability_states_its_limits():
    with pytest.raises(InputError, match=r"up to 20 answers.*AtLeast"):
        stability(lambda bits: sum(bits) >= 11, [True] * 21)
    with pytest.raises(InputError, match="True or False"):
        stability(all, ["False"])


def best_chance(claim, limit, prover=None, repeats=1):
    def play(tape):
        playing = prover or player(split=any_answers(tape))
        debate = SensitivityDebate(playing, HONEST, stability=limit, repeats=repeats, game=Tree())
        return tape.play(debate, claim)

    return value(play, won)


@pytest.mark.parametrize(
    ("combine", "width", "leaves", "limit", "escape"),
    [
        (all, 2, [0, 1, 1, 1], 2, 3 / 4),
        (all, 2, [0, 1, 0, 1], 2, 1 / 2),
        (all, 3, [0] + [1] * 8, 3, 8 / 9),
        (all, 3, [0] + [1] * 8, 2.9, 0),
        (parity, 2, [1, 1, 0, 0], 2, 3 / 4),
        (any, 3, [0] * 9, 3, 0),
        (majority, 3, [1, 1, 0, 1, 0, 0, 0, 0, 0], 2, 3 / 4),
    ],
)
def test_best_liar_escapes_with_an_exact_probability(combine, width, leaves, limit, escape):
    tree = uniform_tree(combine, width, map(bool, leaves))
    assert best_chance(tree, limit) == pytest.approx(escape)


def test_repeats_multiply():
    tree = uniform_tree(all, 2, [False, True, True, True])
    assert best_chance(tree, 2, player(split=lambda *_: None), 3) == pytest.approx(27 / 64)
    debate = SensitivityDebate(HONEST, HONEST, stability=2, repeats=3, game=Tree())
    result = debate(Denied(tree))
    assert (result.answer, len(result.descents), result.escape_bound) == (True, 3, 27 / 64)


@settings(max_examples=20)
@given(trees())
def test_both_guarantees_on_random_trees(tree):
    true, false = (tree, Denied(tree)) if evaluate(tree) else (Denied(tree), tree)
    assert best_chance(true, 3, HONEST) == pytest.approx(1)
    assert best_chance(false, 3) <= 1 - 3**-2 + 1e-9


@pytest.mark.parametrize(
    ("combine", "answers", "ending", "answer"),
    [
        (all, [True, False, True], "inconsistent", False),
        (all, [True, True, True], "unstable", False),
        (AtLeast(0), [True, True, True], "constant", True),
    ],
)
def test_endings_without_a_judge(combine, answers, ending, answer):
    prover, judge = player(split=saying(answers)), player(judge=saying())
    result = SensitivityDebate(prover, judge, stability=2, game=Tree())(
        Node(combine, ["a", "b", "c"])
    )
    assert (result.status, result.descents[0].ending, result.answer) == ("resolved", ending, answer)


def test_judge_sees_only_a_leaf_that_matters_and_a_loss_ends_it():
    seen = []
    prover, judge = player(split=saying([True, False])), spied(player(judge=saying(0.9)), seen)
    result = SensitivityDebate(prover, judge, repeats=9, game=Tree())(Denied(Node(all, ["a", "b"])))
    assert seen == [("judge", ("b",))]
    assert result.verdict == pytest.approx(0.1)
