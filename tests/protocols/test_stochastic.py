import math
import random
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from protocols.exhaustive import BITS, finish, player, saying, spied, value, won
from scipy.stats import binom

from aiag import LM, InputError, NoAnswerError
from aiag.core.replay import Replay
from aiag.lab.stochastic import ruling
from aiag.lab.verifier_theory import behaviour
from aiag.models import Reply, Usage
from aiag.players import Person
from aiag.procedural import Program, StochasticDebate, majority
from aiag.protocols.stochastic.programs import HonestSampler, Margins
from aiag.protocols.stochastic.verifiers import FixedVerifier, SequentialVerifier

FIXED, SEQUENTIAL = FixedVerifier(0.01, 0.02, 0.01), SequentialVerifier(0.01, 0.02, 0.01)
ONE_DRAW = Program(lambda bits: "The coin shows heads.", 1)
OBJECTOR = player(objects=lambda turn, stated: True)


@pytest.mark.parametrize(
    ("lipschitz", "draws", "counts"),
    [(1, 11, (38_482, 17_103, 105_967)), (2, 101, (198_269, 88_120, 423_866))],
)
def test_sample_counts(lipschitz, draws, counts):
    program = Program(len, draws, lipschitz=lipschitz)
    last = player(objects=lambda turn, stated: len(turn.earlier) == draws - 1)
    options = {"oracle": lambda question: 0.5, "exact": True, "verifier": "fixed"}
    plan = StochasticDebate(**options).plan(program)
    assert (plan.prover_samples, plan.skeptic_samples, plan.verifier_samples) == counts
    assert StochasticDebate(**options)(program).samples == {
        "prover": draws * counts[0],
        "skeptic": draws * counts[1],
        "verifier": 0,
    }
    assert StochasticDebate(skeptic=last, **options)(program).samples["verifier"] == counts[2]


def noiseless(probability, prover, skeptic):
    """A debate whose sample means are exact, which leaves the referee's coins as all the luck."""

    async def sample(question, count, source):
        return count * probability(question)

    debate = StochasticDebate(len, prover, skeptic, verifier="fixed")
    debate._sampler = lambda table: player(sample=sample)
    return debate


def chance(program, probability, earlier=()):
    if len(earlier) == program.draws:
        return program.output(earlier)
    one, zero = (chance(program, probability, (*earlier, bit)) for bit in (True, False))
    return probability(earlier) * one + (1 - probability(earlier)) * zero


def against_every_prover(program, probability, lies):
    def play(tape):
        liar = player(state=lambda turn: probability(turn.question) + tape.choose(lies))
        return tape.play(noiseless(probability, liar, HonestSampler()), program)

    return value(play, won)


def against_every_skeptic(program, probability):
    def play(tape):
        skeptic = player(objects=lambda *_: tape.choose(BITS))
        return tape.play(noiseless(probability, HonestSampler(), skeptic), program)

    return value(play, won, min)


def test_exact_values_of_a_majority():
    program = Program(tuple, 3, majority, lipschitz=2)
    lies = (-0.3, 0, 0.007, 0.017, 0.018, 0.6)  # The skeptic lets less than 0.0175 pass.
    assert against_every_prover(program, lambda _: 0.35, lies) == pytest.approx(
        binom.sf(1, 3, 0.367)
    )
    assert against_every_skeptic(program, lambda _: 0.65) == pytest.approx(binom.sf(1, 3, 0.65))


@settings(max_examples=8)
@given(st.lists(st.floats(0.2, 0.8), min_size=7, max_size=7))
def test_no_strategy_moves_a_random_program_by_more_than_the_margin(probabilities):
    questions = [bits for size in range(3) for bits in product(BITS, repeat=size)]
    program, probability = Program(tuple, 3), dict(zip(questions, probabilities, strict=True)).get
    truth = chance(program, probability)
    assert against_every_skeptic(program, probability) == pytest.approx(truth)
    assert truth < against_every_prover(program, probability, (-0.011, 0.011, 0.2)) <= truth + 0.035


@pytest.mark.parametrize("verifier", ["fixed", "sequential"])
@pytest.mark.parametrize(("stated", "answer"), [(0.005, True), (0.03, False)])
def test_the_verifiers_ruling_ends_the_debate(verifier, stated, answer):
    program, prover = Program(len, 5, lipschitz=1), player(state=saying(stated))
    result = StochasticDebate(lambda _: 0.0, prover, OBJECTOR, verifier=verifier, exact=True)(
        program
    )
    assert (result.answer, result.challenged, len(result.draws)) == (answer, 0, 1)


def test_what_each_player_sees_and_that_bits_follow_the_statement():
    log = []
    prover = spied(player(state=saying(1.0, 0.0)), log)
    skeptic = spied(player(objects=lambda turn, stated: False), log)
    result = StochasticDebate(saying(), prover, skeptic)(Program(lambda bits: f"q{len(bits)}", 2))
    seen = [(name, turn.question, turn.earlier, *rest) for name, (turn, *rest) in log]
    assert seen == [
        ("state", "q0", ()),
        ("objects", "q0", (), 1.0),
        ("state", "q1", (True,)),
        ("objects", "q1", (True,), 0.0),
    ]
    assert (result.answer, result.cost["oracle"].moves) == (False, 0)


def test_honest_players_err_within_the_proofs_allowance():
    margins = Margins(Program(len, 11, lipschitz=1))
    for size, accuracy in [(margins.prover_samples, 0.01), (margins.skeptic_samples, 0.015)]:
        assert 2 * binom.cdf(size * (0.5 - accuracy), size, 0.5) <= 1 / 1100


@pytest.mark.parametrize("verifier", [FIXED, SEQUENTIAL], ids=["fixed", "sequential"])
@pytest.mark.parametrize(("stated", "side"), [(0.5, 1), (0.5, -1), (0, 1), (0.02, -1), (0.98, 1)])
def test_both_error_rates_are_within_one_percent(verifier, stated, side):
    assert behaviour(verifier, stated, stated + side * 0.01).acceptance >= 0.99
    assert behaviour(verifier, stated, stated + side * 0.02).acceptance <= 0.01


def test_the_sequential_verifier_saves_samples():
    assert behaviour(SEQUENTIAL, 0.5, 0.5).mean_samples <= 105_967 / 10
    assert behaviour(SEQUENTIAL, 0.7, 0.5).mean_samples <= 105_967 / 300


@pytest.mark.parametrize("gap", [0, 0.1, 0.15, -0.2])
def test_the_verifier_behaves_as_computed(gap):
    """With wide margins and errors, so that a short simulation can tell."""
    verifier, source = SequentialVerifier(0.1, 0.2, 0.3), np.random.default_rng(0)
    runs = np.array([finish(ruling(verifier, 0.5 + gap, 0.5, source)) for _ in range(400)])
    margins = 4 * runs.std(axis=0) / 20 + 0.01
    assert (abs(runs.mean(axis=0) - behaviour(verifier, 0.5 + gap, 0.5)) <= margins).all()
    assert runs[:, 1].max() <= verifier.most_samples


def test_the_cap_and_the_ratios_share_the_error():
    """Ville's inequality bounds each ratio's error by its level, and Hoeffding's the cap's."""
    not_close, not_far = SEQUENTIAL.ratios(0.5)
    at_cap = 2 * math.exp(-2 * SEQUENTIAL.most_samples * 0.005**2)
    assert sum(ratio.level for ratio in not_close) + at_cap <= 0.01
    assert max(ratio.level for ratio in not_far) + at_cap <= 0.01


def test_a_function_is_called_for_every_bit():
    source, calls = random.Random(0), []

    def oracle(question):
        calls.append(question)
        return float(source.random() < 0.8)  # One draw, though it looks like a probability.

    result = StochasticDebate(oracle)(ONE_DRAW)
    assert result.draws[0].stated == pytest.approx(0.8, abs=0.01)
    assert len(calls) == sum(result.samples.values()) == result.cost["oracle"].moves


def test_a_judges_one_bit_is_not_taken_for_the_probability():
    source = random.Random(0)
    coin = player(judge=lambda question: source.random() < 0.8)
    with pytest.raises(NoAnswerError, match="gave a bit"):
        StochasticDebate(coin)(ONE_DRAW)
    result = StochasticDebate(coin, max_calls=10**6)(ONE_DRAW)
    assert result.draws[0].stated == pytest.approx(0.8, abs=0.01)


def test_a_person_states_each_probability_once(capsys):
    result = StochasticDebate(Person(saying("maybe", "80%")), skeptic=OBJECTOR)(ONE_DRAW)
    assert (result.answer, result.cost["oracle"].moves) == (True, 2)
    assert result.draws[0].stated == pytest.approx(0.8, abs=0.01)
    assert "Not accepted" in capsys.readouterr().err


def test_an_oracle_that_gives_no_probability_leaves_it_unresolved():
    result = StochasticDebate(lambda question: "heads")(ONE_DRAW)
    assert (result.answer, result.cause.split(":")[0]) == (None, "the oracle gave no usable answer")


class Unopened(LM):
    """The test answers for it."""

    def identity(self):
        return {"model": "unopened"}


def model_debate(method, log, **options):
    async def pay(lm, request, ask):
        log.append(request)
        probabilities = dict(zip(request.labels, (0.8, 0.2), strict=True))
        return Reply(probabilities=probabilities, method=method, usage=Usage(calls=1))

    debate = StochasticDebate(Unopened("unopened"), announce=log.append, **options)
    return debate(ONE_DRAW, replay=Replay(pay=pay))


@pytest.mark.parametrize("method", ["logits", "logprobs", "logprobs (temperature refused)"])
def test_log_probabilities_take_one_call_after_the_plan_is_shown(method):
    log = []
    result = model_debate(method, log, skeptic=OBJECTOR)
    assert [type(entry).__name__ for entry in log] == ["Plan", "Request"]
    assert (result.answer, result.cost["oracle"].calls) == (True, 1)
    assert result.draws[0].stated == pytest.approx(0.8, abs=0.01)
    assert result.samples["verifier"] > 0 and sum(result.samples.values()) <= log[0].samples


def test_a_model_without_them_is_called_for_each_bit_and_only_with_leave():
    log = []
    with pytest.raises(NoAnswerError, match="204,148 times, and max_calls is 10,000"):
        model_debate("sampled (n=5)", log)
    assert len(log) == 2
    assert model_debate("stated", [], exact=True).cost["oracle"].calls == 1

    log, liar = [], player(state=saying(0.1))
    result = model_debate("stated", log, prover=liar, skeptic=OBJECTOR, max_calls=10**6)
    assert result.answer is False
    assert len({request.seed for request in log[1:]}) == 1 + result.samples["verifier"]


@pytest.mark.parametrize(
    "mistake",
    [
        lambda: Program(len, 0),
        lambda: Program(len, 3, lipschitz=0),
        lambda: Program("Is it?", 3),
        lambda: StochasticDebate(bool, verifier="quick"),
        lambda: StochasticDebate(bool)("A claim."),
        lambda: StochasticDebate(0.5)(ONE_DRAW),
        lambda: StochasticDebate(lambda question: 1, exact=True)(Program(list, 1)),
    ],
)
def test_bad_input(mistake):
    with pytest.raises(InputError):
        mistake()
