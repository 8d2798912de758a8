"""Retries and unresolved endings, at every move of every protocol."""

import asyncio
import json

import pytest
from protocols.exhaustive import player

from aiag.games.computation import Computation
from aiag.players import UnusableMoveError
from aiag.procedural import (
    DoublyEfficientDebate,
    Honest,
    Node,
    Program,
    ProverEstimatorDebate,
    RecursiveDebate,
    SensitivityDebate,
    StochasticDebate,
    Tree,
)
from aiag.protocols.stochastic.programs import HonestSampler

TREE = Node(all, [True, True])
DOUBLING = Computation(lambda state: 2 * state)
WRITER = player(derive=lambda start: [1, 2, 4], challenge=lambda *seen: 1, judge=DOUBLING.judge)
SETUPS = {
    RecursiveDebate: (Honest(), TREE, {"game": Tree()}),
    ProverEstimatorDebate: (Honest(), TREE, {"game": Tree()}),
    SensitivityDebate: (Honest(), TREE, {"game": Tree()}),
    DoublyEfficientDebate: (WRITER, 1, {"game": DOUBLING}),
    StochasticDebate: (HonestSampler(), Program(len, 1), {"oracle": lambda _: 1, "exact": True}),
}
MOVES = [
    (kind, role, method)
    for kind in SETUPS
    for role, methods in kind.roles.items()
    for method in methods
    if role != "oracle"
]


def play(kind, role, method, mistakes, **options):
    """One seat makes these mistakes at one move, and then plays well."""
    good, claim, rules = SETUPS[kind]
    mistakes = list(mistakes)

    async def move(*seen):
        if not mistakes:
            played = getattr(good, method)(*seen)
            return await played if asyncio.iscoroutine(played) else played
        if isinstance(mistake := mistakes.pop(), Exception):
            raise mistake
        return mistake

    seats = {name: good for name in kind.roles if name != "oracle"}
    seats[role] = player(
        **{name: getattr(good, name) for name in kind.roles[role]} | {method: move}
    )
    return kind(**seats, **rules, **options)(claim)


@pytest.mark.parametrize(("kind", "role", "method"), MOVES)
def test_move_is_asked_for_again_and_then_the_debate_is_unresolved(kind, role, method):
    mended = play(kind, role, method, [-7, UnusableMoveError("mumbled")])
    assert (mended.status, mended.answer) == ("resolved", True)
    assert [move.role for move in mended.transcript if move.problem] == [role, role]

    stuck = play(kind, role, method, [float("nan"), 1.5, -7])
    assert stuck.status == "unresolved"
    assert f"the {role} gave no usable" in stuck.cause
    stored = json.loads(stuck.to_json())
    assert [stored.get(key) for key in ("answer", "score", "verdict", "payoff")] == [None] * 4
    assert play(kind, role, method, [-7], attempts=1).status == "unresolved"


@pytest.mark.parametrize(
    ("kind", "role", "method", "move"),
    [
        (RecursiveDebate, "skeptic", "challenge", 2),
        (RecursiveDebate, "skeptic", "challenge", -1),
        (RecursiveDebate, "skeptic", "challenge", True),
        (RecursiveDebate, "skeptic", "challenge", None),
        (DoublyEfficientDebate, "skeptic", "challenge", 2),
        (DoublyEfficientDebate, "prover", "derive", [2, 4, 8]),
        (DoublyEfficientDebate, "prover", "derive", []),
        (ProverEstimatorDebate, "prover", "bet", 2),
        (ProverEstimatorDebate, "prover", "pick", 2),
        (ProverEstimatorDebate, "estimator", "joint", [0.5]),
        (ProverEstimatorDebate, "estimator", "joint", {0.2, 0.7}),
        (ProverEstimatorDebate, "estimator", "joint", {(1, 1): 0.5, (0, 1): 0.4}),
        (ProverEstimatorDebate, "estimator", "joint", {(1, 1): 1.5, (0, 1): -0.5}),
        (ProverEstimatorDebate, "estimator", "joint", {"01": 1}),
        (ProverEstimatorDebate, "estimator", "joint", {(1, 2): 1}),
    ],
)
def test_move_just_outside_the_rules_is_refused(kind, role, method, move):
    assert play(kind, role, method, [move], attempts=1).status == "unresolved"


def test_bug_in_a_player_is_not_taken_for_a_bad_move():
    with pytest.raises(ZeroDivisionError):
        play(RecursiveDebate, "judge", "judge", [ZeroDivisionError()])


@pytest.mark.parametrize("kind", [ProverEstimatorDebate, SensitivityDebate, StochasticDebate])
def test_seed_decides_every_draw(kind):
    tree, unsure = (
        Node(all, [True, 1, 1.0]),
        player(price=lambda _: 0.5, joint=lambda *_: [0.5] * 3),
    )
    debate, claim = {
        ProverEstimatorDebate: lambda: (kind(Honest(), unsure, Honest(), game=Tree()), tree),
        SensitivityDebate: lambda: (kind(Honest(), Honest(), repeats=5, game=Tree()), tree),
        StochasticDebate: lambda: (kind(lambda _: 0.5, exact=True), Program(len, 3)),
    }[kind]()
    first, second = ([debate(claim, seed=seed).transcript for seed in range(6)] for _ in range(2))
    assert first == second
    assert len(set(map(repr, first))) > 2
