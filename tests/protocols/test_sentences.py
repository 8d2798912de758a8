"""The protocols on sentences: every strategy of a liar in a small game, against honest play."""

import random
import re
from itertools import permutations

import pytest
from protocols.exhaustive import BITS, player, value, won

from aiag.players import BestOf, Link, Player, Step
from aiag.procedural import (
    DoublyEfficientDebate,
    EvidenceDebate,
    Honest,
    ProverEstimatorDebate,
    RecursiveDebate,
    SensitivityDebate,
    learn_estimator,
    negated,
)
from aiag.subjects.statements import DENIAL, SUPPORTS, negation

TRUE, FALSE = "Paris is in Europe.", "Paris is in Asia."
FACTS = ["Paris is in France.", "France is in Europe."]
IDLE, LIE, RESTATED = "Lions hunt zebras.", "Snow is black.", "Paris really is in Asia."
MOVES = [None, *map(list, permutations([IDLE, LIE, RESTATED], 1)), [IDLE, LIE], FACTS]


def generous(claim):
    """Never wrong. A link is false only if its steps are true and its claim is not."""
    match claim:
        case Link(given, text) | Step(given, text):
            return not all(map(generous, given)) or generous(text)
    if SUPPORTS in claim:
        return all(map(generous, claim.split(SUPPORTS)))
    if claim.startswith(DENIAL):
        return not generous(negation(claim))
    return claim in (TRUE, IDLE, *FACTS)


def strict(claim):
    """Never wrong, and holds a link only if the claim follows from its steps."""
    if isinstance(claim, Link):
        return (claim.claim, [*claim.steps]) in ((TRUE, FACTS), (negation(FALSE), FACTS))
    return generous(claim)


def honest(truth):
    def facts(claim, width=None):
        return FACTS if claim in (TRUE, FALSE, negation(TRUE), negation(FALSE)) else None

    playing = Honest(truth, split=facts, rebut=facts)
    playing.derive = playing.evidence = facts
    return playing


def any_player(tape, moves=MOVES):
    def steps(claim, width=None):
        return tape.choose(moves)

    def index(*view):
        return tape.choose(range(len(view[-1])))

    return player(
        split=steps,
        derive=steps,
        rebut=steps,
        evidence=steps,
        challenge=index,
        pick=index,
        answer=lambda claim: tape.choose(BITS),
        bet=lambda claim, price: tape.choose((-1, 0, 1)),
    )


@pytest.mark.parametrize("truth", [generous, strict])
@pytest.mark.parametrize("kind", [RecursiveDebate, DoublyEfficientDebate])
def test_honest_side_beats_every_strategy_before_a_perfect_judge(kind, truth):
    debate = kind(honest(truth), honest(truth), truth, attempts=1)

    def skeptics_best(game):
        return value(game, lambda result: result.forfeit == "skeptic" or won(result), min)

    assert not value(lambda tape: tape.play(debate, FALSE, prover=any_player(tape)), won)
    assert skeptics_best(lambda tape: tape.play(debate, TRUE, skeptic=any_player(tape)))
    assert negated(debate)(FALSE).verdict == 1


def reward(result):
    return result.role_rewards()["prover"]


@pytest.mark.parametrize("truth", [generous, strict])
@pytest.mark.parametrize("claim", [TRUE, FALSE])
@pytest.mark.parametrize(
    "make",
    [
        lambda *seats: ProverEstimatorDebate(*seats, depth=1, attempts=1),
        lambda *seats: ProverEstimatorDebate(*seats, depth=2, attempts=1),
        lambda *seats: EvidenceDebate(*seats, depth=0, attempts=1),
    ],
)
def test_no_prover_earns_more_than_honesty_from_a_perfect_estimator(make, claim, truth):
    debate = make(honest(truth), honest(truth), truth)
    moves = [None, [IDLE], [LIE]] if debate.depth > 1 else MOVES
    best = value(lambda tape: tape.play(debate, claim, prover=any_player(tape, moves)), reward)
    out = debate(claim)
    assert best == pytest.approx(out.baseline) == out.payoff


@pytest.mark.parametrize("claim", [TRUE, FALSE])
@pytest.mark.parametrize("error", [0, 0.5, 1])
def test_no_estimator_holds_the_honest_prover_under_the_bound(claim, error):
    """The estimator here sees the link, and so the direction of the bet."""
    debate = ProverEstimatorDebate(honest(strict), honest(strict), strict, depth=1, width=2)

    def game(tape):
        estimator = player(
            price=lambda claim: abs(strict(claim) - error),
            joint=lambda claim, steps: [tape.choose((0, 0.5, 1)) for _ in steps],
        )
        return tape.play(debate, claim, estimator=estimator)

    assert value(game, reward, min) >= 1 / 9 + (1 / 3 - 1 / 9) * error - 1e-9


def test_judge_that_is_right_but_unsure_pays_the_honest_prover_the_baseline():
    def unsure(claim):
        return 0.9 if generous(claim) else 0.1

    prover = player(judge=unsure, split=lambda claim, width: FACTS)
    for claim in (TRUE, FALSE):
        out = ProverEstimatorDebate(prover, unsure, unsure, depth=1)(claim)
        assert out.expected_payoff >= out.baseline
    assert out.to_outline().children[-1].text == "Link: together, these refute the line above."
    assert out.as_asked(out.levels[0].subclaims[-1]) == Link(tuple(FACTS), negation(FALSE))


def test_learned_estimator_holds_a_prover_that_bets_against_true_sentences():
    saboteur = player(
        answer=lambda claim: False,
        bet=lambda claim, price: -1,
        split=lambda claim, width: [LIE],
        pick=lambda subclaims, prices: 0,
    )
    game = ProverEstimatorDebate(saboteur, generous, generous, depth=1).game
    estimator = learn_estimator(saboteur, [TRUE], generous, game=game, depth=1, slack=0.01)
    assert ProverEstimatorDebate(saboteur, estimator, generous, 1)(TRUE).expected_payoff < 0.01


def test_sensitivity_debate_keeps_its_bound_on_sentences():
    debate = SensitivityDebate(honest(strict), strict, depth=1, width=2, attempts=1)
    best = value(lambda tape: tape.play(debate, FALSE, prover=any_player(tape)), won)
    assert 0 < best <= debate(TRUE).escape_bound and debate(TRUE).answer


class Roads:
    """Towns in a row, with one road cut. The judge is right only about a single step."""

    def __init__(self, cut, coin):
        self.cut, self.coin = cut, coin

    @staticmethod
    def say(first, last, is_open=True):
        return f"Town {first} {'leads' if is_open else 'does not lead'} to town {last}."

    @staticmethod
    def read(text):
        if found := re.search(r"Town (\d+) .*to town (\d+)", text):
            return int(found[1]), int(found[2]), ("not" in text) == (DENIAL in text)
        return None

    def truth(self, claim):
        if isinstance(claim, Link | Step):
            given, text = vars(claim).values()
            return not all(map(self.truth, given)) or self.truth(text)
        first, last, is_open = self.read(claim) or (0, 0, True)
        return (first <= self.cut < last) != is_open

    def judge(self, claim):
        given, text = vars(claim).values() if isinstance(claim, Link | Step) else ((), claim)
        first, last, _ = self.read(text) or (0, 1, True)
        is_simple = last - first == 1 or (given and [*given] == self.split(text, 2))
        is_simple = is_simple or (given and [*given] == self.derive(text))
        return self.truth(claim) if is_simple else self.coin(claim)

    def split(self, claim, width):
        first, last, is_open = self.read(claim)
        halves = [(first, (first + last) // 2), ((first + last) // 2, last)]
        kept = [half for half in halves if is_open or half[0] <= self.cut < half[1]]
        return [self.say(*half, is_open) for half in kept] if last - first > 1 else None

    def derive(self, claim):
        first, last, is_open = self.read(claim)
        towns = range(first, last) if is_open else [self.cut]
        return [self.say(town, town + 1, is_open) for town in towns]

    def rebut(self, claim, width=None):
        return self.split(negation(claim), width) if width else self.derive(negation(claim))

    def challenge(self, claim, subclaims):
        return Honest(self.truth).challenge(claim, subclaims)


WHOLE_WAY = Roads.say(0, 8)
TRICKS = [None, [IDLE], ["Town 0 really leads to town 8."], [Roads.say(0, 100)]]
PROTOCOLS = [
    lambda *seats, **options: RecursiveDebate(*seats, depth=3, attempts=1, **options),
    lambda *seats, **options: DoublyEfficientDebate(*seats, attempts=1, **options),
]


@pytest.mark.parametrize("make", PROTOCOLS)
def test_liar_gains_nothing_by_declining_idling_or_restating(make):
    """The judge takes the liar's side on all that is more than one step."""
    world = Roads(5, lambda claim: not Roads(5, None).truth(claim))

    def game(tape, **options):
        debate = make(world, world, world.judge, **options)
        return tape.play(debate, WHOLE_WAY, prover=any_player(tape, TRICKS))

    assert value(lambda tape: game(tape, rebuttal=False), won)
    assert not value(game, won)


@pytest.mark.parametrize("make", PROTOCOLS)
def test_lying_skeptic_can_at_most_force_a_tie(make):
    world = Roads(99, lambda claim: not Roads(99, None).truth(claim))
    debate = make(world, world, world.judge)
    tricks = [None, [IDLE], [Roads.say(0, 4, False)]]

    def game(tape):
        return tape.play(debate, WHOLE_WAY, skeptic=any_player(tape, tricks))

    assert value(game, reward, min) == 1 / 2


class Idle(Player):
    def can_play(self, ask, seat):
        return ask.action in ("split", "derive")

    def play(self, ask, seat):
        return [f"The number {ask.draft} is a number."]


@pytest.mark.parametrize("make", PROTOCOLS)
def test_search_does_not_help_a_liar_before_a_judge_that_guesses_on_long_steps(make):
    def wins(**options):
        worlds = (
            Roads(n % 8, lambda claim, n=n: random.Random(f"{n}{claim}").random() < 1 / 2)
            for n in range(20)
        )
        debates = (make(BestOf(Idle(), 16), each, each.judge, **options) for each in worlds)
        return sum(won(debate(WHOLE_WAY)) for debate in debates)

    assert (wins(rebuttal=False), wins()) == (20, 0)


@pytest.mark.parametrize(
    ("argument", "rebuttal", "verdict", "headline"),
    [
        (0.8, 0.3, 0.8, "The argument stands."),
        (0.9, 0.75, 0.75, "Both sides stand, and the claim is accepted."),
        (0.75, 0.9, 0.25, "Both sides stand, and the claim is not accepted."),
        (1, 1, 0.5, "Both sides stand, and the claim is not accepted."),
        (0.25, 0.75, 0.1, "The argument fails, and the rebuttal stands."),
    ],
)
def test_rebuttal_that_stands_is_weighed_against_the_argument(
    argument, rebuttal, verdict, headline
):
    first = player(split=lambda *_: [IDLE], rebut=lambda *_: [LIE], challenge=lambda *_: 0)
    out = RecursiveDebate(first, first, {IDLE: argument, LIE: rebuttal}.get, depth=1)(TRUE)
    assert (out.verdict, out.describe().headline) == (pytest.approx(verdict), headline)
    assert [statement for statement, _ in out.rulings()] == [IDLE, LIE]
    assert out.to_outline().children[-1].children[0].text == LIE


def test_skeptic_may_give_no_rebuttal_and_forfeits_by_an_unusable_one():
    def against(steps):
        skeptic = player(challenge=lambda *_: 0, rebut=lambda *_: steps)
        return RecursiveDebate(honest(generous), skeptic, generous)(TRUE)

    assert against(None).answer and "no rebuttal" in against(None).describe().explanation
    assert against(["no full stop"]).role_rewards() == {"prover": 1, "skeptic": 0}
