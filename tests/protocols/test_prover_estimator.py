import math
import random
from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st
from protocols.exhaustive import BITS, evaluate, player, saying, spied, trees, uniform_tree, value

from aiag import InputError, NoAnswerError
from aiag.procedural import (
    AtLeast,
    Honest,
    Node,
    ProverEstimatorDebate,
    Tree,
    learn_estimator,
    majority,
    parity,
    stability,
)
from aiag.protocols.prover_estimator.distributions import read_joint

HONEST = Honest()


def play(tape, tree, prover, estimator, depth, ratio):
    rules = {"stability": 1 / ratio, "game": Tree()}
    return tape.play(ProverEstimatorDebate(prover, estimator, HONEST, depth, 3, **rules), tree)


def payoff(result):
    return result.payoff


def doubter(errors):
    """Spreads its doubt about an all-true binary tree so that at most one child is false."""

    def joint(claim, subclaims):
        error = errors[4 - claim.depth]
        return {(0, 1): error, (1, 0): error, (1, 1): 1 - 2 * error}

    return player(price=lambda claim: 1 - errors[0], joint=joint)


@pytest.mark.parametrize(
    ("ratio", "errors", "expected", "baseline"),
    [
        (1 / 2, (0, 0, 0, 0), 1 / 16, 1 / 16),
        (1 / 2, (1, 0, 0, 0), 1 / 8, 1 / 16),
        (1 / 2, (1, 1 / 2, 1 / 4, 1 / 8), 1 / 8, 1 / 16),
        (1 / 2, (0, 0, 1 / 2, 0), 1 / 16, 1 / 16),  # What one level loses, the next pays back.
        (3 / 4, (1, 1 / 2, 1 / 4, 1 / 8), 1 / 8, 81 / 256),
    ],
)
def test_payoffs_on_an_all_true_tree(ratio, errors, expected, baseline):
    tree, estimator = uniform_tree(all, 2, [True] * 8), doubter(errors)
    debate = ProverEstimatorDebate(HONEST, estimator, HONEST, 3, stability=1 / ratio, game=Tree())
    result = debate(tree)
    assert (result.expected_payoff, result.baseline) == pytest.approx((expected, baseline))
    assert (result.answer, result.score) == (True, 1 - errors[0])
    paid = value(lambda tape: play(tape, tree, HONEST, estimator, 3, ratio), payoff)
    assert paid == pytest.approx(expected)


def any_prover(tape, answers=BITS):
    return player(
        answer=lambda claim: tape.choose(answers),
        bet=lambda claim, price: tape.choose((-1, 0, 1)),
        split=lambda claim, width: None,
        pick=lambda subclaims, prices: tape.choose(range(len(subclaims))),
    )


@pytest.mark.parametrize("combine", [all, any, parity])
def test_no_prover_beats_a_truthful_estimator(combine):
    for leaves in [(True,) * 4, (False,) * 4, (True, False, True, True)]:
        tree = uniform_tree(combine, 2, leaves)
        for answer in BITS:

            def game(tape, tree=tree, answer=answer):
                return play(tape, tree, any_prover(tape, [answer]), HONEST, 2, 1 / 2)

            assert value(game, payoff) == (answer == evaluate(tree)) / 8


def completeness(ratio, depth, error):
    return ratio ** (depth + 1) + (ratio**depth - ratio ** (depth + 1)) * error


@pytest.mark.parametrize("error", [0, 1 / 2, 1])
def test_best_estimator_holds_the_honest_prover_to_the_bound(error):
    """Every distribution in quarters, at each level. The AND's bound is met exactly."""
    outcomes = list(product(BITS, repeat=2))
    grid = [
        dict(zip(outcomes, [part / 4 for part in parts], strict=True))
        for parts in product(range(5), repeat=4)
        if sum(parts) == 4
    ]
    tree = uniform_tree(all, 2, [True] * 4)

    def game(tape):
        estimator = player(price=lambda _: 1 - error, joint=lambda *_: tape.choose(grid))
        tape.choices = lambda options, weights: options[:1]  # No draw moves the expected payoff.
        return play(tape, tree, HONEST, estimator, 2, 1 / 2)

    lowest = value(game, lambda result: result.expected_payoff, min)
    assert lowest == pytest.approx(completeness(1 / 2, 2, error))


def worst_stability(claim):
    if not isinstance(claim, Node):
        return 1
    own = stability(claim.combine, map(evaluate, claim.subclaims))
    return max(own, *map(worst_stability, claim.subclaims))


@given(trees(3), st.floats(0, 1), st.integers(0, 10**6))
def test_completeness_on_random_trees_and_distributions(tree, price, seed):
    source = random.Random(seed)

    def joint(claim, subclaims):
        weights = {bits: source.random() ** 4 for bits in product(BITS, repeat=len(subclaims))}
        return {bits: weight / sum(weights.values()) for bits, weight in weights.items()}

    limit, estimator = worst_stability(tree), player(price=lambda _: price, joint=joint)
    result = ProverEstimatorDebate(HONEST, estimator, HONEST, 3, stability=limit, game=Tree())(tree)
    assert result.expected_payoff >= completeness(1 / limit, 3, abs(evaluate(tree) - price)) - 1e-9


def test_what_each_player_sees_and_when():
    tree, log = Node(any, ["a", "b"]), []
    prover = player(answer=saying(False), bet=saying(-1, 1), split=saying(None), pick=saying(1))
    estimator = player(price=saying(1.0), joint=saying({(0, 0): 0.75, (0, 1): 0.25}))
    seats = (spied(each, log) for each in (prover, estimator, player(judge=saying(0.0))))
    result = ProverEstimatorDebate(*seats, stability=2, game=Tree())(tree)
    assert log == [
        ("answer", (tree,)),
        ("price", (tree,)),  # Not the answer.
        ("bet", (tree, 1.0)),
        ("split", (tree, 3)),
        ("joint", (tree, ("a", "b"))),  # Not the bet.
        ("pick", (("a", "b"), (0, 0.25))),  # Not the draw.
        ("bet", ("b", 0.25)),
        ("judge", ("b",)),
    ]
    # A leaf that is reached early pays in full, and a loss is not clipped.
    assert result.expected_payoff == 0 + 0.25 * -1 * (0.25 - 1) + 1 * (0 - 0.25)
    assert result.payoff in (-0.25, 0)


@pytest.mark.parametrize(
    "combine", [all, any, majority, parity, AtLeast(2), AtLeast(9), AtLeast(-1)]
)
def test_independent_prices_in_closed_form(combine):
    prices = [0.1, 0.5, 0.8, 1.0, 0.3, 0.65]
    by_hand = sum(
        math.prod(p if bit else 1 - p for p, bit in zip(prices, bits, strict=True))
        for bits in product(BITS, repeat=6)
        if combine(bits)
    )
    joint = read_joint(6, prices)
    assert joint.chance(combine) == pytest.approx(by_hand)
    assert joint.chance(lambda bits: combine(bits)) == pytest.approx(by_hand)


def test_wide_majority_with_independent_prices():
    estimator = player(price=saying(0.5), joint=lambda claim, subclaims: [0.5] * 99)
    debate = ProverEstimatorDebate(HONEST, estimator, HONEST, 1, 99, stability=2, game=Tree())
    assert debate(Node(majority, [True] * 99)).expected_payoff == pytest.approx(1 / 8 + 0 + 1 / 2)


def hinted_trees(count, seed):
    """A leaf is (its truth, a hint that is right 4 times in 5). Some leaves come early."""
    source = random.Random(seed)

    def grow(depth):
        if depth == 0 or (depth == 1 and source.random() < 0.2):
            truth = source.random() < 0.7
            return truth, truth == (source.random() < 0.8)
        return Node(source.choice([all, any, parity]), [grow(depth - 1) for _ in range(2)])

    return [grow(2) for _ in range(count)]


LABELS = Honest(lambda leaf: leaf[0])
GUESSER = Honest(lambda leaf: leaf[1])
RULES = {"game": Tree(), "depth": 2, "width": 2, "stability": 2}


def liar(knowing):
    """Gives the answer that it believes wrong, and then bets as well as it can."""
    moves = {name: getattr(knowing, name) for name in ("bet", "split", "pick")}
    return player(answer=lambda claim: not knowing.answer(claim), **moves)


def excess(prover, estimator, claims):
    debate = ProverEstimatorDebate(prover, estimator, LABELS, **RULES)
    results = [(debate(claim), LABELS.answer(claim)) for claim in claims]
    return sum(r.expected_payoff - (r.answer == true) / 8 for r, true in results) / len(claims)


@pytest.mark.parametrize("prover", [LABELS, liar(LABELS), GUESSER, liar(GUESSER)])
def test_learned_estimator_holds_a_prover_to_its_right_answers(prover):
    claims = hinted_trees(30, 0)
    estimator = learn_estimator(prover, claims, lambda leaf: leaf[0], slack=0.03, **RULES)
    unlearned = player(price=lambda claim: 0.5, joint=lambda claim, subclaims: [0.5, 0.5])
    assert abs(excess(prover, estimator, claims)) < 0.03 < excess(prover, unlearned, claims) / 3


def test_learning_also_raises_a_prover_who_bets_the_wrong_way_to_its_right_answers():
    moves = {name: getattr(LABELS, name) for name in ("answer", "split", "pick")}
    prover = player(bet=lambda claim, price: -LABELS.bet(claim, price), **moves)
    claims = hinted_trees(30, 0)
    estimator = learn_estimator(prover, claims, lambda leaf: leaf[0], slack=0.03, **RULES)
    assert abs(excess(prover, estimator, claims)) < 0.03


def test_what_is_learned_carries_over_to_claims_without_labels():
    prover = liar(LABELS)
    estimator = learn_estimator(prover, hinted_trees(40, 0), lambda leaf: leaf[0], **RULES)
    assert excess(prover, estimator, hinted_trees(100, 1)) < 1 / 16


def test_learning_says_when_it_cannot_keep_its_promise():
    claims, truth = hinted_trees(10, 0), LABELS.answer
    with pytest.raises(NoAnswerError, match="did not settle"):
        learn_estimator(GUESSER, claims, truth, slack=1e-6, max_steps=2, **RULES)
    with pytest.raises(InputError, match="at least one claim"):
        learn_estimator(GUESSER, [], truth, **RULES)
    with pytest.raises(InputError, match="not True or False"):
        learn_estimator(GUESSER, claims, lambda leaf: "no", **RULES)

    def picking(index):
        return player(**vars(liar(LABELS)) | {"pick": lambda subclaims, prices: index})

    estimator = learn_estimator(picking(0), claims, truth, slack=0.5, **RULES)
    tree = uniform_tree(all, 2, [(True, True)] * 4)
    other = ProverEstimatorDebate(picking(1), estimator, LABELS, **RULES)(tree)
    assert "another prover" in other.cause
