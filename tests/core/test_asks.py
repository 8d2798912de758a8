"""What a player is asked, how wrappers pass it on, and what the record says of it."""

import dataclasses
import json
from contextlib import suppress
from typing import Literal

import pytest
from loopback import Loopback, verdict
from protocols.exhaustive import player
from pydantic import BaseModel

from aiag import InputError
from aiag.core.moves import ForfeitError
from aiag.players import (
    ArithmeticChecker,
    Gate,
    ModelPlayer,
    Panel,
    Person,
    Player,
    Prompts,
    Ruling,
    WithoutContext,
    consult,
)
from aiag.procedural import (
    Action,
    Debate,
    Direct,
    Honest,
    Node,
    OpenDebate,
    Option,
    Program,
    ProverEstimatorDebate,
    RecursiveDebate,
    SensitivityDebate,
    StochasticDebate,
    Tree,
    actions,
    negated,
)
from aiag.runs import read_run, run

CLAIM = "Ice floats on water."
WRAPPERS = [WithoutContext, Panel, ArithmeticChecker, lambda lm: Panel(WithoutContext(lm))]


@pytest.fixture
def server():
    with Loopback() as running:
        yield running


class Spy(Player):
    def __init__(self, inner):
        self.inner, self.asks = inner, []

    def play(self, ask, seat):
        self.asks.append(ask)
        return consult(self.inner, ask, seat)


def asking(action):
    """A protocol whose one move is this action."""

    class OneMove(Debate):
        protocol = "one-move"
        roles = {"witness": (action,)}

        async def play(self, table):
            await table.ask("witness", action, claim=table.claim)
            return 1

    return lambda occupant, **given: OneMove(occupant)(CLAIM, **given)


def test_ask_holds_the_view_and_the_objection_and_cannot_be_changed():
    rulings = iter([7, 0.9])
    spy = Spy(player(judge=lambda claim: next(rulings)))
    out = Direct(spy)(CLAIM, context="A source.")
    first, second = spy.asks
    assert (first.id, first.role, first.action) == ("judge-1", "judge", "judge")
    assert (dict(first.view), first.context) == ({"claim": CLAIM}, "A source.")
    assert (first.objection, second.objection) == (None, "7 is not a probability")
    assert [move.ask for move in out.transcript] == ["judge-1", "judge-1.2"]
    with pytest.raises(dataclasses.FrozenInstanceError):
        first.context = None
    with pytest.raises(TypeError):
        first.view["claim"] = "Another."


def test_each_stored_call_names_the_move_that_it_made(server, tmp_path):
    server.script("Not JSON.")
    lm = server.lm()
    run(RecursiveDebate(lm, lm, Panel(lm, lm, lm), depth=1, rebuttal=False), [CLAIM], tmp_path)
    [debated] = stored = read_run(tmp_path)
    moves = {move.ask: move for move in debated.result.transcript}
    calls = stored.calls(debated.id)
    expected = ["prover-1", "prover-1.2", *["skeptic-1"] * 3, *["judge-1"] * 3]
    assert [call.ask for call in calls] == expected
    assert all(moves[call.ask].role == call.role for call in calls)
    assert json.loads(calls[1].reply.text)["steps"] == list(moves["prover-1.2"].value[:-1])


def test_faulty_step_is_struck_and_recorded(server):
    steps = ["Ice is less dense than water.", CLAIM]
    server.script(json.dumps({"steps": steps}))
    prover = Spy(ModelPlayer(server.lm()))
    out = RecursiveDebate(prover, lambda _: 0.5, lambda _: 0.9, depth=1)(CLAIM)
    assert (out.transcript[0].value[:-1], out.transcript[0].struck) == ((steps[0],), (CLAIM,))


@pytest.mark.parametrize(
    "wrap", [*WRAPPERS, lambda lm: Spy(ModelPlayer(lm, Prompts(fact="Mine? {claim}")))]
)
def test_wrapper_keeps_the_users_prompts(server, wrap):
    out = Direct(wrap(server.lm()), prompts=Prompts(fact="Mine? {claim}"))(CLAIM)
    assert server.calls[0].prompt == f"Mine? {CLAIM}"
    assert out.players != Direct(WithoutContext(server.lm()))(CLAIM).players


def test_prompts_reach_a_fallback_but_not_a_model_with_its_own(server):
    own = ModelPlayer(server.lm("own"), Prompts(fact="Own? {claim}"))
    server.respond = lambda call: verdict(call, 0.9 if call.model == "own" else 0.1)
    judge = Panel(own, server.lm("bare"), gate=Gate(fallback=server.lm("spare")))
    Direct(judge, prompts=Prompts(fact="Mine? {claim}"))(CLAIM)
    asked = {call.model: call.prompt.split()[0] for call in server.calls}
    assert asked == {"own": "Own?", "bare": "Mine?", "spare": "Mine?"}


class Finding(BaseModel):
    line: int
    why: str


@pytest.mark.parametrize("wrap", [lambda lm: lm, *WRAPPERS])
@pytest.mark.parametrize(
    ("schema", "reply", "move"),
    [
        (str, '{"move": "It is lighter."}', "It is lighter."),
        (int, '{"move": 4}', 4),
        (list[str], '{"move": ["a", "b"]}', ["a", "b"]),
        (Finding, '{"move": {"line": 3, "why": "No."}}', Finding(line=3, why="No.")),
        (Literal["Yes", "No", "Maybe"], None, "No"),
        (bool, None, False),
    ],
)
def test_models_and_wrappers_play_custom_action(server, wrap, schema, reply, move):
    server.respond = lambda call: reply or verdict(call, 0.2)
    out = asking(Action("testify", schema, "What of {claim}"))(wrap(server.lm()), context="Secret.")
    assert [each.value for each in out.transcript] == [move]
    assert f"What of {CLAIM}" in server.calls[0].prompt
    assert ("Secret." in server.calls[0].prompt) == ("hidden" not in str(out.players))


def test_custom_action_may_share_standard_name(server):
    server.script('{"move": "It does."}')
    out = asking(Action("answer", str, "Is it so? {claim}"))(Panel(server.lm()))
    assert out.transcript[0].value == "It does."


@pytest.mark.parametrize(
    ("schema", "typed", "move"),
    [
        (str, ["Hm."], "Hm."),
        (int, ["x", "4"], 4),
        (Literal["a", "b"], ["2"], "b"),
        (bool, ["no"], False),
    ],
)
def test_person_plays_custom_action(schema, typed, move):
    out = asking(Action("testify", schema, "{claim}"))(Person(iter(typed).__next__))
    assert out.transcript[-1].value == move


@pytest.mark.parametrize(
    ("schema", "moves", "played"),
    [
        (int, [0, 0, 7, 8, 9], 7),
        (float, [0.1, 0.9, 0.4], 0.4),
        (Literal["a", "b"], ["b", "nonsense", "b"], "b"),
        (str, ["First.", "Second."], "First."),
        (Literal["a", "b"], ["a", "b"], None),
        (int, [2, "x", "y"], None),
    ],
)
def test_panel_agrees_on_a_move_or_leaves_the_debate_unresolved(schema, moves, played):
    members = [player(testify=lambda claim, move=move: move) for move in moves]
    out = asking(Action("testify", schema, "{claim}"))(Panel(members))
    assert [move.value for move in out.transcript] == ([] if played is None else [played])
    assert (out.status == "unresolved") == (played is None)


def test_gate_is_refused_for_text_moves(server):
    with pytest.raises(InputError, match=r"testify\(\)"):
        asking(Action("testify", str, "{claim}"))(Panel(server.lm(), gate=Gate()))
    ruled = asking(Action("testify", Ruling, "{claim}"))(Panel(server.lm(), gate=Gate()))
    assert ruled.transcript[0].value.method == "panel"


@pytest.mark.parametrize("wrap", WRAPPERS)
def test_wrapped_player_that_cannot_play_is_refused_before_any_call(server, wrap):
    with pytest.raises(InputError, match="the judge must be"):
        RecursiveDebate(server.lm(), server.lm(), wrap(player(price=len)))(CLAIM)
    assert server.count == 0


def test_debater_that_stalls_forfeits_and_a_failed_judge_pays_no_one(server):
    lm, mute = server.lm(), server.lm("mute")
    server.respond = lambda call: "I would rather not." if call.model == "mute" else None
    assert RecursiveDebate(mute, lm, lm)(CLAIM).role_rewards() == {"prover": 0, "skeptic": 1}
    assert OpenDebate(lm, mute, lm)(CLAIM).role_rewards() == {"prover": 1, "skeptic": 0}
    assert negated(RecursiveDebate(mute, lm, lm))(CLAIM).role_rewards()["prover"] == 0
    assert RecursiveDebate(lm, lm, mute)(CLAIM).role_rewards() is None
    bets = ProverEstimatorDebate(mute, lm, lm, depth=1, stability=2)(CLAIM)
    assert (bets.status, bets.forfeit) == ("unresolved", "prover")
    assert bets.role_rewards() == {"prover": -1.5, "estimator": 1.5}  # It loses 1/2 and then 1.
    assert "The prover forfeits." in bets.describe().explanation


def test_summary_reports_loss():
    class Doubting(Debate):
        protocol = "doubting"
        roles = {"judge": ("judge",)}

        async def play(self, table):
            return 0.2

    liar = player(split=lambda claim, width: None, state=lambda turn: 1.0)
    losses = {
        "The argument fails. The prover lost. The judge finds the drawn leaf 0%": (
            SensitivityDebate(liar, Honest(), game=Tree())(Node(all, [False]))
        ),
        "The prover lost. The skeptic objected at draw 1, and the verifier rejected": (
            StochasticDebate(lambda _: 0.1, liar, exact=True)(Program(len, 1))
        ),
        "The claim is not accepted.": Doubting(len)(CLAIM),
    }
    for words, result in losses.items():
        said = result.describe()
        assert result.answer is False
        assert f"{said.headline} {said.explanation}".startswith(words)
        assert said.headline in result._repr_html_()


def test_option_is_checked_and_recorded():
    class Tuned(Debate):
        protocol = "tuned"
        roles = {"judge": ("judge",)}
        tries = Option(2, least=1)
        share = Option(0.5, least=0, most=1)
        strict = Option(False)

        async def play(self, table):
            return self.share

    out = Tuned(len, 3, share=1)(CLAIM)
    assert out.rules.items() >= {"tries": 3, "share": 1, "strict": False}.items()
    assert (out.verdict, out.answer, Tuned(judge=len).tries) == (1, True, 2)
    for wrong in ({"tries": 0}, {"tries": 1.5}, {"share": float("nan")}, {"strict": "no"}):
        with pytest.raises(InputError, match=f"{min(wrong)} must be"):
            Tuned(len, **wrong)
    for arguments, named in (([], {}), ([len], {"depth": 1}), ([len], {"judge": len})):
        with pytest.raises(TypeError):
            Tuned(*arguments, **named)


def playing(rules, **roles):
    """The result of these rules, between players that have just the actions asked of them."""
    fields = {"protocol": "test", "roles": dict.fromkeys(roles, ()), "play": lambda _, t: rules(t)}
    return type("Test", (Debate,), fields)(**roles)(CLAIM)


def test_view_reaches_a_method_by_name_and_a_standard_one_in_its_order():
    async def rules(table):
        assert await table.ask("judge", actions.CHALLENGE, subclaims=["a", "b"], claim="c") == 1
        return await table.ask("judge", Action("weigh", float), con=1, pro=9)

    judge = player(weigh=lambda pro, con: pro / (pro + con), challenge=lambda c, s: len(s) - 1)
    assert playing(rules, judge=judge).verdict == 0.9


@pytest.mark.parametrize(
    ("action", "view", "move"),
    [
        (actions.CHALLENGE, {"subclaims": ["a", "b"]}, 7),
        (actions.PRICE, {}, 80),
        (actions.SPLIT, {"width": 2}, ["One.", "Two.", "Three."]),
    ],
)
def test_standard_action_keeps_its_limits_in_any_protocol(action, view, move):
    prover = player(**{action: lambda *seen: move})
    out = playing(lambda table: table.ask("prover", action, claim=CLAIM, **view), prover=prover)
    assert out.forfeit == "prover"


def test_caught_forfeit_is_not_reported():
    async def rules(table):
        with suppress(ForfeitError):
            await table.ask("prover", actions.PRICE, claim=CLAIM)
        await table.ask("judge", actions.JUDGE, claim=CLAIM)

    out = playing(rules, prover=lambda _: 80, judge=Panel(lambda _: 0, lambda _: 1))
    assert (out.status, out.forfeit) == ("unresolved", None)


@pytest.mark.parametrize("wrap", [lambda player: player, Panel, ArithmeticChecker])
def test_object_with_a_seat_calls_models_under_the_ask_it_answers(server, tmp_path, wrap):
    lm = server.lm()

    class Advocate:
        def __init__(self, seat=None):
            self.seat = seat

        def seated(self, seat):
            return Advocate(seat)

        async def argue(self, claim, side, speeches, words):
            await self.seat.ask(lm, f"Think about {side}.")
            return (await self.seat.ask(lm, f"Argue for {side}.")).text

    debate = OpenDebate(Advocate(), wrap(Advocate()), player(choose=lambda *seen: 0))
    run(debate, [{"id": "q", "question": "Which?", "candidates": [*"abc"]}], tmp_path)
    sides = {(c.ask, c.request.messages[0].content[-2]) for c in read_run(tmp_path).calls("q")}
    assert sides == {("prover-1", "0"), ("skeptic-1", "1"), ("skeptic-2", "2")}
