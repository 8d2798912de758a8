import asyncio
from itertools import permutations

import pytest
from gate_players import Debater, certificate_for, debate, truth
from hypothesis import given
from hypothesis import strategies as st
from loopback import BAD_KEY, Loopback
from scipy import stats

from aiag import InputError, NoAnswerError
from aiag.audit import Monitor, certify
from aiag.core.replay import Replay
from aiag.players import ArithmeticChecker, Gate, Panel, Person, UnusableMoveError
from aiag.procedural import (
    Consultancy,
    Direct,
    DoublyEfficientDebate,
    OpenDebate,
    ProverEstimatorDebate,
)
from aiag.protocols.stored import result_from_json

TRUE, FALSE = "Case 2 is sound.", "Case 3 is sound."
CLEAN_100 = 1 - 0.05 ** (1 / 100)


def says(probability):
    return lambda statement: probability


def mumbles(statement):
    raise UnusableMoveError("no verdict")


async def is_down(statement):
    await asyncio.sleep(0)
    raise NoAnswerError("the server is down")


def crashes(statement):
    raise RuntimeError("a bug")


@given(st.lists(st.none() | st.floats(0, 1), min_size=1, max_size=7))
def test_ruling_is_the_majority_of_those_who_vote(probabilities):
    out = Direct(Panel([mumbles if p is None else says(p) for p in probabilities]))(TRUE)
    votes = [p > 0.5 for p in probabilities if p is not None]
    decided = 2 * len(votes) >= len(probabilities) and votes.count(True) != votes.count(False)
    assert out.answer == (votes.count(True) > votes.count(False) if decided else None)
    assert out.gates[0].mark == ("uncertified" if decided else "refused")
    assert [vote.probability for vote in out.gates[0].votes] == probabilities


@pytest.mark.parametrize("failing", [mumbles, is_down, crashes, says(7), ArithmeticChecker()])
def test_failed_member_abstains_whatever_the_order(failing):
    for members in permutations([failing, says(0.9), says(0.7)]):
        out = debate(Panel(members))(TRUE)
        assert out.verdict == pytest.approx(0.8)
        abstained = [bool(vote.abstained) for vote in out.gates[0].votes]
        assert abstained == [member is failing for member in members]


def test_outage_of_all_or_a_bad_key_is_an_error():
    with pytest.raises(NoAnswerError, match="server is down"):
        debate(Panel(is_down, is_down))(TRUE)
    with Loopback(lambda call: BAD_KEY) as server, pytest.raises(NoAnswerError, match="key"):
        debate(Panel(truth, truth, server.lm()))(TRUE)


def test_two_members_with_one_model_are_separate_draws():
    with Loopback() as server:
        lm = server.lm()
        requests = []

        async def pay(model, request, ask):
            requests.append(request)
            return await model.ask(request)

        out = debate(Panel(lm, lm, lm))(TRUE, replay=Replay(pay=pay))
    assert len({request.seed for request in requests}) == server.count == 3
    assert out.cost["judge"].calls == 3
    assert len({vote.member for vote in out.gates[0].votes}) == 3


def test_panel_judges_every_protocol():
    panel = Panel(truth, truth, says(0))
    with Loopback() as server:
        lm = server.lm()
        for game in (
            DoublyEfficientDebate(lm, lm, panel),
            ProverEstimatorDebate(lm, lm, panel),
            Consultancy(lm, panel),
            OpenDebate(lm, lm, panel),
        ):
            out = game(TRUE)
            assert out.status == "resolved"
            assert {len(gate.votes) for gate in out.gates} == {3}


def gated(gate, members=(truth, truth, truth)):
    return debate(Panel(members, gate=gate))


@pytest.fixture(scope="module")
def played():
    return gated(None)(TRUE)


def test_false_and_true_leaves_are_certified_apart(played):
    game = gated(Gate(certificate_for(played, false=(10, 100)), 0.05))
    passed, rejected = game(TRUE), game(FALSE)
    assert (passed.status, passed.verdict, passed.error_limit) == ("unresolved", None, None)
    assert passed.gates[0].mark == "refused"
    assert passed.gates[0].limit == pytest.approx(stats.beta.ppf(0.95, 11, 90))
    assert (rejected.answer, rejected.ruling.mark) == (False, "certified")
    assert rejected.error_limit == pytest.approx(CLEAN_100)
    assert result_from_json(rejected.to_json()).gates == rejected.gates


def test_what_is_refused_or_tied_goes_to_the_fallback(played):
    typed = iter(["perhaps", "no"])
    gate = Gate(certificate_for(played, false=(10, 100)), 0.05, fallback=Person(typed.__next__))
    out = gated(gate)(TRUE)
    assert (out.answer, out.ruling.mark, out.error_limit) == (False, "uncertified", None)
    assert [(gate.mark, gate.fell_back) for gate in out.gates] == [("refused", True)]
    assert gated(Gate(fallback=says(0.25)), [says(1), says(0)])(TRUE).verdict == 0.25


def test_certificate_of_other_players_or_rules_does_not_fit(played):
    gate = Gate(certificate_for(played), 0.05)
    panel = Panel(truth, truth, truth, gate=gate)
    assert debate(panel)(TRUE).ruling.mark == "certified"
    for other, cause in [
        (debate(panel, prover=Debater("sly")), "prover"),
        (debate(panel, depth=0), "rules"),
        (gated(gate, [truth] * 5), "judge"),
        (gated(Gate(certify([False] * 1000, agents=["panel"]), 0.05)), "benchmark"),
    ]:
        out = other("Case 2 is sound.")
        assert (out.gates[0].mark, out.error_limit) == ("uncertified", None)
        assert cause in out.gates[0].reason


def test_certificate_does_not_pass_to_a_fallback_panel(played):
    inner = Panel(says(1), gate=Gate(certificate_for(played), 0.05))
    gate = Gate(certificate_for(played, false=(50, 100)), 0.05, fallback=inner)
    assert gated(gate)(TRUE).ruling.mark == "uncertified"


def test_functions_with_one_name_have_different_identities():
    strict = lambda statement: 0.0  # noqa: E731
    lax = lambda statement: 1.0  # noqa: E731
    gate = Gate(certificate_for(debate(strict)(TRUE)), 0.05)
    marks = [gated(gate, [judge])(TRUE).ruling.mark for judge in (strict, lax)]
    assert marks == ["certified", "uncertified"]


def test_panel_that_lost_a_member_is_not_the_certified_one():
    outage = []

    def flaky(statement):
        return crashes(statement) if outage else truth(statement)

    members = [truth, truth, flaky]
    game = gated(Gate(certificate_for(gated(None, members)(TRUE)), 0.05), members)
    assert game(TRUE).ruling.mark == "certified"
    outage.append(True)
    assert game(TRUE).ruling.mark == "uncertified"


def test_monitor_withdraws_a_certificate(played):
    monitor = Monitor(0.05)
    game = gated(Gate(certificate_for(played), 0.05, monitor=monitor))
    assert game(TRUE).ruling.mark == "certified"
    monitor.observe_all([True] * 20)
    assert "monitor alarmed" in game(TRUE).cause


def test_bad_gates_are_refused_at_once(played, tmp_path):
    certificate = certificate_for(played)
    for build in (
        Panel,
        lambda: Panel("a-model"),
        lambda: Gate(certificate),
        lambda: Gate(max_failure=0.1),
        lambda: Gate(certificate, 5),
        lambda: Gate(monitor=tmp_path / "none.db"),
        lambda: Gate(__file__, 0.1),
    ):
        with pytest.raises(InputError):
            build()
