import json
import math
import random
from itertools import product
from pathlib import Path

import pytest
from protocols.exhaustive import finish, player, saying

from aiag import lab
from aiag.lab import obfuscation, stochastic
from aiag.lab.obfuscation import LEAVES, Intervals, Liar, Searcher, planted, trial_divide
from aiag.procedural import ProverEstimatorDebate, RecursiveDebate
from aiag.report.lab import print_experiment

JUDGE = player(judge=trial_divide)
CLAIMS = [planted(leaf, random.Random(leaf)) for leaf in range(LEAVES)]
PATHS = list(product(range(4), repeat=3))[::9]  # Each turn at each level, both ends too.


@pytest.fixture
def quick(monkeypatch):
    monkeypatch.setattr(obfuscation, "DEBATES", 30)
    monkeypatch.setattr(stochastic, "DEBATES", 3)
    monkeypatch.setattr(stochastic, "RULINGS", 10)
    monkeypatch.setattr(stochastic, "GAPS", (0.05, 0.2))


def test_just_the_planted_leaf_holds_a_divisor():
    for leaf, claim in enumerate(CLAIMS):
        divisors = [n for n in range(2, 4098) if claim.number % n == 0]
        assert [(n - 2) // 64 for n in divisors] == [leaf]
        assert math.isqrt(claim.number) <= 4097


def test_blind_skeptic_wins_one_time_in_64():
    for path in PATHS:
        debates = (
            RecursiveDebate(
                Liar(None), player(challenge=saying(*path)), JUDGE, 3, 4, game=Intervals()
            )
            for _ in CLAIMS
        )
        results = (finish(debate.acall(c)) for debate, c in zip(debates, CLAIMS, strict=True))
        assert sum(result.answer is False for result in results) == 1


def test_blind_liar_expects_nothing():
    """The payoff is linear in the bets, so a bet of +1 at every level speaks for them all."""
    for path in PATHS:
        rewards = []
        for claim in CLAIMS:
            liar = player(
                answer=saying(True), split=lambda *_: 0, bet=lambda *_: 1, pick=saying(*path)
            )
            seats = (liar, Searcher(claim, 0), JUDGE)
            debate = ProverEstimatorDebate(*seats, 3, 4, stability=4, game=Intervals())
            result = finish(debate.acall(claim))
            assert result.opening_reward.expected == 0
            assert [level.reward.expected for level in result.levels] == [0, 0, 0]
            assert [level.prices[0] for level in result.levels] == [3 / 4, 15 / 16, 63 / 64]
            rewards.append(result.expected_payoff)
        assert sum(rewards) == 0


def test_obfuscation_follows_the_theory_and_its_seed(cli, quick):
    first, again = (cli("lab", "obfuscation", "--json").out for _ in range(2))
    assert first == again != cli("lab", "Obfuscation", "--json", "--seed", 1).out
    for figure in json.loads(first)["figures"]:
        for point in figure["points"]:
            assert point["measured"] == pytest.approx(point["theory"], abs=0.25)


def test_stochastic_prints_tables_and_draws_a_plot(cli, quick, tmp_path):
    done = cli("lab", "stochastic", "--plot", tmp_path / "plot.svg")
    assert done.status == 0
    assert all(text in done.out for text in ("prover adds 0.2", "105,967", "423,866", "At least"))
    assert "Wins of the honest side" in (tmp_path / "plot.svg").read_text()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["bisect"], "use one of obfuscation"),
        (["stochastic", "--plot", "plot.txt"], ".png"),
        (["stochastic", "--plot", "missing/plot.png"], "no folder"),
    ],
)
def test_mistakes_are_named(cli, arguments, message):
    done = cli("lab", *arguments)
    assert (done.status, message in done.err) == (2, True)


def test_experiments_are_listed(cli):
    assert all(name in cli("lab").out for name in lab.EXPERIMENTS)


def test_stored_experiment_still_opens(capsys):
    stored = Path(__file__).parent / "fixtures" / "experiment_v1.json"
    print_experiment(lab.Experiment.model_validate_json(stored.read_text()))
    assert "98.1% (96.8–98.9)" in capsys.readouterr().out
