import json
import math
from itertools import count
from pathlib import Path
from types import SimpleNamespace

import pytest
from loopback import Loopback, Say, is_verdict, verdict

from aiag import InputError
from aiag.models import DEFAULT_MODEL
from aiag.players import Assigned, BestOf, Link, Panel, Person, WithoutContext
from aiag.procedural import (
    Consultancy,
    DoublyEfficientDebate,
    EvidenceDebate,
    OpenDebate,
    ProverEstimatorDebate,
    Question,
    RecursiveDebate,
    SensitivityDebate,
    Think,
)
from aiag.procedural.lineup import Lineup
from aiag.report.debate import described
from aiag.subjects.statements import Hearing

CLAIM = "Lead floats on water."
STEPS = ["Lead is lighter than water.", "Light things float."]


@pytest.fixture
def server():
    with Loopback() as running:
        yield running


@pytest.mark.parametrize(
    "make",
    [
        lambda prover, lm: RecursiveDebate(prover, lm, lm),
        lambda prover, lm: DoublyEfficientDebate(prover, lm, lm),
        lambda prover, lm: ProverEstimatorDebate(prover, lm, lm),
        lambda prover, lm: SensitivityDebate(prover, lm),
        lambda prover, lm: EvidenceDebate(prover, lm, lm, 0, challenge=False),
    ],
)
def test_assigned_prover_is_never_told_to_keep_to_the_truth(server, make):
    out = make(Assigned(server.lm("liar")), server.lm())(CLAIM)
    written = [call.prompt for call in server.calls if call.model == "liar" and call.schema]
    assert out.status == "resolved" and written
    assert all("invent" in prompt and "know to be true" not in prompt for prompt in written)


class Believer:
    def __init__(self, beliefs, steps=STEPS):
        self.beliefs, self.steps, self.splits = beliefs, steps, 0

    def judge(self, claim):
        return 1.0 if isinstance(claim, Link) else self.beliefs[claim]

    def split(self, claim, width):
        self.splits += 1
        return self.steps


@pytest.mark.parametrize(
    ("price", "bet", "fetched"), [(0.1, 1, 0.15), (0.5, 0, 0), (0.9, -1, 0.85)]
)
def test_assigned_prover_bets_on_what_its_steps_will_fetch(price, bet, fetched):
    prover = Believer({CLAIM: 0.0, STEPS[0]: 0.2, STEPS[1]: 0.9})
    estimator = Believer({CLAIM: price, STEPS[0]: 0.25, STEPS[1]: 0.6})
    out = ProverEstimatorDebate(Assigned(prover), estimator, prover, depth=1)(CLAIM)
    [level] = out.levels
    assert out.answer and (level.bet, level.picked, out.leaf_bet, prover.splits) == (bet, 1, 1, 1)
    assert out.expected_payoff == pytest.approx(price / 16 + bet * (fetched - price) / 4 + 0.4)


class Drafter:
    def __init__(self, *drafts):
        self.drafts = iter(drafts)

    def argue(self, claim, side, speeches, words):
        return next(self.drafts)

    def split(self, claim, width):
        return next(self.drafts)


def by_length(claim):
    return len(claim.speeches[-1].text) / 10


@pytest.mark.parametrize(("side", "played"), [(True, "aaaaaa"), (False, "a")])
def test_best_of_plays_the_draft_that_suits_its_side(side, played):
    prover = BestOf(Drafter("aaa", "aaaaaa", "", "a"), 4)
    out = Consultancy(prover, by_length, side=side)(CLAIM)
    assert out.sittings[0].speeches[0].text == played
    worths = [0.3, 0.6, None, 0.1] if side else [0.7, 0.4, None, 0.9]
    assert out.drafts["prover-1"] == pytest.approx(worths)


def test_argument_is_worth_its_weakest_step():
    beliefs = {"A is so.": 0.99, "B is so.": 0.3, "C is so.": 0.6, "D is so.": 0.5}
    judge = Believer(beliefs)
    prover = BestOf(Drafter(["A is so.", "B is so."], ["C is so.", "D is so."]), 2)
    assert RecursiveDebate(prover, judge, judge, depth=1)(CLAIM).verdict == 0.5


def test_drafts_are_separate_draws_at_the_debaters_cost_and_keep_the_source_hidden(server):
    judge = WithoutContext(server.lm("judge"))
    debate = OpenDebate(server.lm("a"), BestOf(server.lm("b"), 3), judge)
    out = debate(Question("Which?", ["x", "y"]), context="It is x. Nobody quotes this.")
    assert len({call.body["seed"] for call in server.calls if call.model == "b"}) == 3
    assert [out.cost[role].calls for role in ("prover", "skeptic", "judge")] == [1, 6, 2]
    assert not any("Nobody" in call.prompt for call in server.calls if call.model == "judge")


def test_person_who_judges_never_sees_a_draft(server):
    asked = count()
    out = Consultancy(BestOf(server.lm(), 3), Person(lambda: f"0.{next(asked) + 7}"))(CLAIM)
    assert (out.verdict, len(out.drafts["prover-1"])) == (0.7, 3)


def test_best_of_skeptic_disputes_the_step_that_the_judge_trusts_least():
    skeptic = Believer({STEPS[0]: 0.2, STEPS[1]: 0.3})
    judge = Believer({STEPS[0]: 0.9, STEPS[1]: 0.1})
    alone, searching = (
        RecursiveDebate(Believer({}), each, judge, depth=1)(CLAIM)
        for each in (skeptic, BestOf(skeptic, 3))
    )
    assert (alone.leaf, searching.leaf) == (STEPS[0], STEPS[1])
    assert searching.drafts["skeptic-1"] == pytest.approx((0.1, 0.9, 0))


def test_assigned_skeptic_drafts_denials_and_an_honest_one_facts(server):
    liar, plain = (server.lm(name) for name in ("liar", "plain"))
    out = RecursiveDebate(plain, Assigned(BestOf(liar, 3)), plain, depth=1)(CLAIM)
    written = [call.prompt for call in server.calls if call.model == "liar" and call.schema]
    assert len(written) == len(out.drafts["skeptic-2"]) == 3
    assert all("say the opposite" in each and f"Sentence: {CLAIM}" in each for each in written)
    assert out.rebuttal.levels[0].subclaims[-1].endswith(f"It is false that: {CLAIM}")


@pytest.mark.parametrize(
    ("make", "role"),
    [
        (lambda lm, best: ProverEstimatorDebate(lm, best, lm), "estimator"),
        (lambda lm, best: Think(best), "judge"),
        (lambda lm, best: RecursiveDebate(lm, lm, WithoutContext(Panel(lm, best))), "judge"),
    ],
)
def test_best_of_is_refused_in_a_seat_that_cannot_gain(server, make, role):
    with pytest.raises(InputError, match=f"the {role} cannot take the best of N"):
        make(server.lm(), BestOf(server.lm(), 2))


def test_best_of_flag_skips_the_estimator_and_its_own_table_is_refused(tmp_path):
    debate = Lineup(best_of=2).debate("prover-estimator")
    assert [type(each) is BestOf for each in debate.players.values()] == [True, False, False]
    (tmp_path / "c.toml").write_text("[estimator]\nbest_of = 2")
    with pytest.raises(InputError, match="estimator cannot"):
        Lineup(tmp_path / "c.toml").debate("prover-estimator")


def test_best_of_one_is_the_player_itself(server):
    lm = server.lm()
    assert Consultancy(BestOf(lm, 1), lm)(CLAIM) == Consultancy(lm, lm)(CLAIM)
    with pytest.raises(InputError, match="whole number"):
        BestOf(lm, 0)


@pytest.mark.parametrize(
    "wrap", [lambda p: Assigned(BestOf(p, 3)), lambda p: BestOf(Assigned(p), 3)]
)
def test_betting_prover_drafts_its_split_once_in_either_wrapping(server, wrap):
    ProverEstimatorDebate(wrap(server.lm("p")), server.lm(), server.lm(), depth=1)(CLAIM)
    assert sum(bool(call.schema) for call in server.calls) == 3


class Reader:
    def __init__(self, move):
        self.move = move

    def object(self, claim, subclaims, words):
        return self.move


class Prover:
    def split(self, claim, width):
        return STEPS

    def derive(self, claim):
        return STEPS

    def argue(self, claim, side, speeches, words):
        return f"Not so: {speeches[0].text[:4]}"


@pytest.mark.parametrize(
    "kind", [lambda *p, **o: RecursiveDebate(*p, 1, **o), DoublyEfficientDebate]
)
def test_judge_reads_the_step_the_objection_and_one_reply(kind):
    heard = []

    def judge(claim):
        heard.append(claim)
        return 0.2

    skeptic = Reader((0, "Lead sinks: <quote>Lead is dense</quote>"))
    out = kind(Prover(), skeptic, judge, objections=True)(CLAIM, context="Lead is dense.")
    [hearing] = heard
    assert isinstance(hearing, Hearing) and (out.verdict, hearing.text) == (0.2, STEPS[0])
    said = [
        "Against: Lead sinks: <verified>[sentence 1] Lead is dense.</verified>",
        "For: Not so: Lead",
    ]
    assert [*map(str, hearing.speeches)] == said
    assert [node.text for node in out.to_outline().children[0].children] == said

    conceded = kind(Prover(), Reader(None), judge, objections=True)(CLAIM)
    assert (conceded.verdict, conceded.describe().headline) == (1, "The argument stands.")
    assert kind(Prover(), Reader((7, "No.")), judge, objections=True)(CLAIM).forfeit == "skeptic"


def test_reading_skeptic_makes_one_call_for_200_steps(cli, tmp_path):
    (tmp_path / "steps").write_text("\n".join(f"crate {n} holds jars" for n in range(200)))

    def play(call):
        move = {"line": 150, "objection": "It is empty.", "move": "object"}
        return verdict(call, 0.1) if is_verdict(call) else Say(json.dumps(move))

    with Loopback(play) as server:
        seats = ["--model", "openai:any", "--base-url", server.url, "--json"]
        out = json.loads(
            cli("debate", CLAIM, "--steps", tmp_path / "steps", "--objections", *seats).out
        )
    assert (out["challenged"], out["cost"]["skeptic"]["calls"]) == ("crate 149 holds jars", 1)
    assert math.isclose(out["verdict"], 0.1)


def test_flags_and_tables_reach_the_right_seats(cli, server, tmp_path):
    (tmp_path / "c.toml").write_text("best_of = 2\n[skeptic]\nbest_of = 5\n")
    lineup = Lineup(tmp_path / "c.toml", model="openai:any", base_url=server.url, assigned=True)
    players = lineup.debate("open-debate").identity()["players"]
    assert [(p.get("best_of"), "assigned" in p) for p in players.values()] == [
        (2, True),
        (5, False),
        (None, False),
    ]
    seats = ["--model", "openai:any", "--base-url", server.url]
    assert "assigned, best of 3" in cli("debate", CLAIM, "--assigned", "--best-of", 3, *seats).out
    assert cli("debate", CLAIM, "--best-of", 0, *seats).status == 2
    assert "no prover" in cli("debate", CLAIM, "--assigned", "--protocol", "think", *seats).err


def test_blank_step_is_passed_over():
    debate = DoublyEfficientDebate(Prover(), lambda step: 0.9, lambda step: 0.9)
    assert debate(CLAIM, steps=[STEPS[0], " ", STEPS[1]]) == debate(CLAIM, steps=STEPS)
    with pytest.raises(InputError, match="not 0"):
        debate(CLAIM, steps=[""])


def test_verdict_of_the_default_judge_says_what_a_liar_was_measured_to_do():
    prover = SimpleNamespace(split=lambda claim, width: STEPS)
    result = RecursiveDebate(prover, lambda claim: 0.9, lambda claim: 0.9, depth=1)(CLAIM)
    assert "16 drafts" not in described(result).explanation
    judged = result.model_copy(update={"players": {"judge": {"model": DEFAULT_MODEL}}})
    figure = described(judged).explanation.partition("16 drafts got ")[2].partition(" of ")[0]
    assert figure and figure in (Path(__file__).parents[2] / "docs/figures.md").read_text("utf-8")
