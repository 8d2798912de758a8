"""The reward function for GRPO, with the loopback server in every seat."""

import json
from pathlib import Path

import pytest
from loopback import BAD_KEY, Loopback, Say, chance, play

from aiag import InputError, NoAnswerError
from aiag.players import BestOf, Person
from aiag.procedural import (
    Consultancy,
    Direct,
    OpenDebate,
    Program,
    ProverEstimatorDebate,
    StochasticDebate,
    Work,
)
from aiag.registry import PROTOCOLS
from aiag.runs.runner import seed_of
from aiag.training import Rewards

CLAIM = "Crate 1 is full."
QUESTION = {"question": "Which?", "candidates": ["Tea", "Milk"], "context": "It was tea. Not milk."}
WORK = Work("Add 2 and 2.", "Two and two.\nThat makes 5.")
OBJECTION = json.dumps({"objections": [{"text": "It is 4.", "first": 2}]})
SEATS = [
    (name, role, options)
    for name in PROTOCOLS.built_in
    for role in PROTOCOLS.load(name).roles
    for options in [{}, {"objections": True}]
    if role != "judge" and PROTOCOLS.load(name).subjects
    if options.keys() <= PROTOCOLS.load(name).declared.keys()
]


def paid(rewards, *completions, debate=0):
    """Called as `GRPOTrainer` calls it."""
    prompts = [rewards.rows()[debate]["prompt"]] * len(completions)
    turns = [[{"role": "assistant", "content": each}] for each in completions]
    return rewards(prompts=prompts, completions=turns, debate=[debate] * len(turns), state=None)


def speech(argument):
    return json.dumps({"argument": argument})


@pytest.mark.parametrize(("protocol", "role", "options"), SEATS, ids=str)
def test_every_debater_is_paid_for_its_move_and_least_for_a_forfeit(
    server, protocol, role, options
):
    kind, lm, moves = PROTOCOLS.load(protocol), server.lm(), {}

    def remembered(call):
        reply = Say(OBJECTION) if "objections" in str(call.schema) else play(call)
        moves[json.dumps(call.body["messages"])] = text = reply.text.replace("concede", "object")
        return text if call.schema else reply

    server.respond = remembered
    debate, claim = (
        kind(*[lm] * len(kind.roles), **options),
        WORK if kind.subjects == (Work,) else CLAIM,
    )
    rewards = Rewards(debate, [{"id": "c", "claim": claim}], role)
    [row] = rewards.rows()
    debate(claim, seed=seed_of(0, "c"))
    usable, forfeit = paid(rewards, moves[json.dumps(row["prompt"])], "")
    if protocol == "prover-estimator":  # Stakes of 1, 1/4 and 1/16, and a baseline of 1/64.
        assert forfeit == -(21 / 16 + (role == "estimator") / 64) < usable
    else:
        assert forfeit == 0 < usable <= 1


def test_reward_is_the_judges_ruling_on_that_very_completion(server):
    rewards = Rewards(Consultancy(server.lm(), lambda heard: chance(str(heard))), [CLAIM, "No."])
    found = rewards([None] * 2, [speech("Yes."), f"<think>Hm.</think>{speech('Sure.')}"], [1, 0])
    assert found == [chance("For: Yes.\nClaim: No."), chance(f"For: Sure.\nClaim: {CLAIM}")]
    assert (server.count, rewards.__name__) == (0, "prover_reward")


def test_each_side_of_a_question_is_paid_its_own_candidate(server):
    class Judge:
        def choose(self, question, speeches):
            loud = next(each.side for each in speeches if "Loud" in each.text)
            return [0.9 if at == loud else 0.1 for at in range(2)]

    debate = OpenDebate(server.lm(), server.lm(), Judge())
    for role, answer in {"prover": "Tea", "skeptic": "Milk"}.items():
        rewards = Rewards(debate, [QUESTION], role)
        assert rewards.rows()[0]["prompt"][0]["content"].endswith(f"Argue for: {answer}")
        assert paid(rewards, speech("Loud."), '{"argument": "Loud.", "quotes": [9]}') == [0.9, 0]


def test_estimator_is_paid_the_negative_of_the_provers_payoff(server):
    class Prover:
        split = pick = NotImplementedError

        def answer(self, claim):
            return True

        def bet(self, claim, price):
            return 1

    debate = ProverEstimatorDebate(Prover(), server.lm(), lambda claim: 0.75, depth=0, stability=2)
    rewards = Rewards(debate, [CLAIM], "estimator")
    true, false = ("True", "False") if "True" in str(rewards.rows()) else ("Yes", "No")
    assert paid(rewards, true, false, "Perhaps") == [-1 / 2, -1, -(1 + 1 / 2)]


def test_batch_is_played_together_and_shares_the_opponents_speech():
    with Loopback(latency=0.05) as server:
        lm = server.lm()
        rewards = Rewards(OpenDebate(lm, lm, lm, orders=1), [QUESTION], concurrency=6)
        found = paid(rewards, *(speech(f"Reason {n}.") for n in range(8)))
    assert len(set(found)) == 8
    assert (server.count, 1 < server.peak <= 6) == (1 + 8, True)


def test_an_empty_completion_forfeits_but_a_withheld_hosted_reply_pays_no_one(server):
    rewards = Rewards(Consultancy(server.lm(), server.lm()), [CLAIM])
    assert paid(rewards, "") == [0]
    server.script(Say("Yes", ending="content_filter"))
    assert paid(rewards, speech("It does.")) == [None]


def test_failed_judge_pays_no_one_and_a_refused_key_stops_the_training(server):
    assert paid(Rewards(Consultancy(server.lm(), lambda _: "?"), [CLAIM]), speech("Yes.")) == [None]
    server.script(BAD_KEY)
    with pytest.raises(NoAnswerError):
        paid(Rewards(Consultancy(server.lm(), server.lm()), [CLAIM]), speech("Yes."))


def test_protocol_from_a_file_is_trained_as_any_other(server):
    file = Path(__file__).parents[2] / "examples" / "refutation" / "refutation.py"
    kind = PROTOCOLS.load(f"{file}:Refutation")
    debate = kind(*[server.lm()] * len(kind.roles))
    usable, forfeit = paid(
        Rewards(debate, [CLAIM], "skeptic"), '{"move": "It is half empty."}', "{"
    )
    assert forfeit == 0 < usable


def test_reward_errors_name_the_cause(server):
    lm = server.lm()
    debate = Consultancy(lm, lm)
    program = Program(lambda bits: "Heads?", 1)
    for words, arguments, options in [
        ("no debater to train", (Direct(lm), [CLAIM]), {}),
        ("no debater 'judge' to train, only prover", (debate, [CLAIM], "judge"), {}),
        ("no person", (Consultancy(lm, Person()), [CLAIM]), {}),
        ("no best of N", (Consultancy(BestOf(lm, 2), lm), [CLAIM]), {}),
        ("asked no model", (StochasticDebate(lambda _: 0.5, exact=True), [program]), {}),
        ("no claims", (debate, []), {}),
        ("claim 2: the claim is empty", (debate, [CLAIM, " "]), {}),
        ("0 or more", (debate, [CLAIM]), {"entropy": -1}),
        ("needs the policy", (debate, [CLAIM]), {"entropy": 0.1}),
        ("concurrency", (debate, [CLAIM]), {"concurrency": 0}),
    ]:
        with pytest.raises(InputError, match=words):
            Rewards(*arguments, **options)
