import json
from itertools import product

import pytest
from hypothesis import given
from protocols.exhaustive import (
    BITS,
    any_answers,
    evaluate,
    player,
    saying,
    spied,
    trees,
    uniform_tree,
    value,
    won,
)

from aiag import InputError
from aiag.players import Link
from aiag.procedural import Denied, Honest, Node, RecursiveDebate, Tree, majority, parity

HONEST = Honest()
CLAIM = "Whales breathe air."
STEPS = ["Whales are mammals.", "Mammals have lungs."]


def against_every_prover(claim, attempts=3):
    def play(tape):
        liar = player(split=any_answers(tape))
        return tape.play(
            RecursiveDebate(liar, HONEST, HONEST, game=Tree(), attempts=attempts), claim
        )

    return value(play, won)


def against_every_skeptic(claim):
    def play(tape):
        skeptic = player(challenge=lambda claim, subclaims: tape.choose(range(len(subclaims))))
        return tape.play(RecursiveDebate(HONEST, skeptic, HONEST, game=Tree()), claim)

    return value(play, won, min)


def wins_only_with_the_truth(tree):
    true, false = (tree, Denied(tree)) if evaluate(tree) else (Denied(tree), tree)
    assert against_every_skeptic(true) == 1
    assert against_every_prover(false, attempts=1) == 0  # A retry offers the same moves again.


@pytest.mark.parametrize("combine", [all, any, majority, parity])
def test_truthful_side_wins_against_every_strategy(combine):
    for leaves in product(BITS, repeat=4):
        wins_only_with_the_truth(uniform_tree(combine, 2, leaves))


@given(trees())
def test_truthful_side_wins_on_random_trees(tree):
    wins_only_with_the_truth(tree)


def test_retries_give_a_liar_nothing():
    assert against_every_prover(Node(any, [False, False])) == 0
    assert against_every_prover(Node(any, [False, True])) == 1


def test_what_each_player_sees():
    inner = Node(all, ["c", "d"], "inner")
    root = Node(any, [inner, "b"], "root")
    prover, skeptic, judge = [], [], []
    result = RecursiveDebate(
        spied(player(split=saying([False, True], [True, False])), prover),
        spied(player(challenge=saying(0, 1)), skeptic),
        spied(player(judge=saying(0.25)), judge),
        game=Tree(),
    )(root)
    assert prover == [("split", (root, 3)), ("split", (Denied(inner), 3))]
    assert skeptic == [
        ("challenge", (root, (Denied(inner), "b"))),
        ("challenge", (Denied(inner), ("c", Denied("d")))),
    ]
    assert judge == [("judge", ("d",))]  # Not what the prover said of it.
    assert (result.leaf, result.verdict, result.answer) == ("d", 0.75, True)
    assert json.loads(result.to_json())["levels"][0]["subclaims"] == [{"denied": "inner"}, "b"]


def test_link_can_be_disputed_and_is_a_leaf():
    seen = []
    result = RecursiveDebate(
        player(split=saying(STEPS)),
        player(challenge=saying(2)),
        spied(player(judge=saying(0.1)), seen),
    )(CLAIM)
    assert seen == [("judge", (Link(tuple(STEPS), CLAIM),))]
    assert (len(result.levels), result.answer, result.score) == (1, False, 0.1)


@pytest.mark.parametrize(("depth", "second", "leaf"), [(0, None, CLAIM), (1, 5, STEPS[1])])
def test_splitting_stops_at_the_depth(depth, second, leaf):
    prover, skeptic = player(split=saying(STEPS, second)), player(challenge=saying(1))
    assert RecursiveDebate(prover, skeptic, lambda claim: 1, depth)(CLAIM).leaf == leaf


def test_claim_too_simple_to_split_is_a_leaf_and_a_tie_is_no_win():
    prover, skeptic = player(split=saying(STEPS, None)), player(challenge=saying(0))
    result = RecursiveDebate(prover, skeptic, lambda claim: 0.5, depth=5)(CLAIM)
    assert (result.leaf, result.answer) == (STEPS[0], False)


@pytest.mark.parametrize(
    ("move", "problem"),
    [
        ([False, True], "do not combine"),
        ([True], "1 answers to 2"),
        ([], "0 answers to 2"),
        (["yes", "yes"], "not True or False"),
        (7, "not a list"),
    ],
)
def test_illegal_split_is_refused(move, problem):
    prover = player(split=lambda claim, width: move)
    result = RecursiveDebate(prover, HONEST, HONEST, game=Tree())(Node(all, [True, True]))
    assert problem in result.cause
    assert (result.status, result.answer, result.verdict) == ("unresolved", None, None)


def test_tree_that_does_not_fit_is_refused_before_play():
    debate = RecursiveDebate(HONEST, HONEST, HONEST, game=Tree())
    with pytest.raises(InputError, match="needs depth=3"):
        debate(uniform_tree(all, 2, [False] * 8))
    with pytest.raises(InputError, match="width=4"):
        debate(Denied(Node(all, [False] * 4)))


def test_honest_player_does_not_guess_at_a_leaf():
    result = RecursiveDebate(HONEST, HONEST, HONEST, game=Tree())(Node(all, ["Pigs fly."]))
    assert (result.answer, "not True or False" in result.cause) == (None, True)


def test_shared_subtrees_are_evaluated_once():
    tree = True
    for _ in range(60):
        tree = Node(all, [tree, tree])
    assert RecursiveDebate(HONEST, HONEST, HONEST, 60, game=Tree())(tree).answer is True


@pytest.mark.parametrize("hidden", [0, 1])
def test_bare_function_as_skeptic_finds_a_false_denial(hidden):
    def truth(leaf):
        return leaf == hidden

    liar = player(split=lambda claim, width: [False, False])
    debate = RecursiveDebate(liar, truth, truth, depth=1, width=2, game=Tree())
    result = debate(Denied(Node(any, [0, 1])))
    assert (result.leaf, result.answer) == (hidden, False)


def test_denial_is_no_subclaim():
    with pytest.raises(InputError, match="negate a subclaim with a combiner"):
        Node(all, [Denied("lint"), "unit"])
