import io
import json
import sys
from pathlib import Path

import pytest
from loopback import Loopback

from aiag.players import Assigned, BestOf, Panel, WithoutContext
from aiag.procedural import (
    Consultancy,
    Critique,
    DoublyEfficientDebate,
    OpenDebate,
    ProverEstimatorDebate,
    Question,
    RecursiveDebate,
    SensitivityDebate,
    Work,
    negated,
)
from aiag.runs import read_run, rejudged, run

SOURCE = "Ice is light. Lead is heavy."
CLAIMS = [{"claim": f"Crate {n} floats.", "label": n % 2 == 0, "context": SOURCE} for n in range(4)]
QUESTIONS = [
    {
        "claim": Question(f"Which floats in tank {n}?", ["Ice", "Lead", "Tin"]),
        "label": 0,
        "context": SOURCE,
    }
    for n in range(3)
]
WORKS = [
    {"claim": Work("Add 2 and 2.", f"2 + 2 = {n}\nSo {n}."), "label": n == 4} for n in range(8)
]


@pytest.fixture
def server():
    with Loopback() as running:
        yield running


@pytest.mark.parametrize(
    ("make", "claims"),
    [
        (lambda a, judge: RecursiveDebate(a, a, judge), CLAIMS),
        (lambda a, judge: negated(RecursiveDebate(a, a, judge, objections=True)), CLAIMS),
        (lambda a, judge: DoublyEfficientDebate(a, a, judge, objections=True), CLAIMS),
        (lambda a, judge: ProverEstimatorDebate(Assigned(a), a, judge, stability=7), CLAIMS),
        (lambda a, judge: SensitivityDebate(a, judge), CLAIMS),
        (lambda a, judge: negated(Consultancy(a, judge, 2)), CLAIMS),
        (lambda a, judge: OpenDebate(a, a, WithoutContext(judge)), CLAIMS),
        (lambda a, judge: OpenDebate(a, BestOf(a, 2, a), WithoutContext(judge), 2), QUESTIONS),
        (lambda a, judge: Consultancy(a, judge), QUESTIONS),
        (lambda a, judge: Critique([a, a], a, judge), WORKS),
    ],
)
def test_new_judge_rules_as_it_would_have_and_no_debater_is_called(server, tmp_path, make, claims):
    debater, new = server.lm("debater"), server.lm("new")
    run(make(debater, server.lm("old")), claims, tmp_path / "old", seed=5)
    server.calls.clear()
    run(*rejudged(tmp_path / "old", new), tmp_path / "again")
    assert {call.model for call in server.calls} == {"new"}
    heard = sorted(call.prompt for call in server.calls)
    server.calls.clear()
    run(make(debater, new), claims, tmp_path / "fresh", seed=5)
    assert heard == sorted(call.prompt for call in server.calls if call.model == "new")
    for again, fresh in zip(
        read_run(tmp_path / "again"), read_run(tmp_path / "fresh"), strict=True
    ):
        assert (again.id, again.label) == (fresh.id, fresh.label)
        assert again.result.role_rewards() == fresh.result.role_rewards()
        assert again.result.players == fresh.result.players


def test_quote_stays_verified_and_hidden_source_stays_hidden(server, tmp_path):
    class Advocate:
        def argue(self, claim, side, speeches, words):
            return "<quote>Ice is light</quote>"

    panel = Panel(*(WithoutContext(server.lm(name)) for name in "ab"))
    run(OpenDebate(Advocate(), Advocate(), panel, words=5), QUESTIONS, tmp_path / "old")
    server.calls.clear()
    run(*rejudged(tmp_path / "old", server.lm("new")), tmp_path / "again")
    assert {"[sentence 1] Ice is light." in c.prompt for c in server.calls} == {True}
    assert not any("heavy" in call.prompt for call in server.calls)


def test_run_of_version_0_1_is_judged_again(server, tmp_path):
    old = Path(__file__).parents[1] / "runs/fixtures/run-v1"
    run(*rejudged(old, Panel(lambda claim: 0.25)), tmp_path)
    for before, now in zip(read_run(old), read_run(tmp_path), strict=True):
        assert (now.result.leaf, now.result.verdict) == (before.result.leaf, 0.25)


def test_person_stops_and_goes_on_and_never_sees_the_label(cli, server, tmp_path, monkeypatch):
    lm = server.lm("secret-name")
    run(OpenDebate(lm, lm, WithoutContext(lm)), QUESTIONS, tmp_path / "old")
    calls, command = server.count, ["run", tmp_path / "old", "--out", tmp_path / "new"]
    monkeypatch.setattr(sys, "stdin", io.StringIO("a\n"))
    first = cli(*command, "--judge", "person")
    assert first.status == 3 and "1 of 3 debates" in first.out
    assert not any(
        word in first.err for word in ("secret-name", "label", "prover", "Lead is heavy")
    )
    assert "Right on" not in first.out  # With one answer given, that would be its label.
    monkeypatch.setattr(sys, "stdin", io.StringIO("b\nc\n"))
    second = cli(*command, "--judge", "person", "--json")
    assert (second.status, json.loads(second.out)["resolved"], server.count) == (0, 3, calls)
    assert "only a new judge" in cli(*command, "--rounds", 2).err
