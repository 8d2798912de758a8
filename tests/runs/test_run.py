"""Storing, resuming and failing, against a loopback server."""

import asyncio
import json
import sqlite3
from contextlib import closing

import pytest
from loopback import BAD_KEY, SERVER_ERROR, SPENT_QUOTA, TOO_LONG, Loopback

from aiag import LM, InputError
from aiag.players import ModelPlayer, Panel, Person, Prompts
from aiag.procedural import RecursiveDebate
from aiag.procedural.lineup import Lineup, own_protocols
from aiag.runs import RunStoppedError, arun, export_lines, read_run, run
from aiag.subjects import Claim as Sentence

CLAIMS = [f"Crate {n} holds {n + 7} jars." for n in range(6)]


@pytest.fixture
def server():
    with Loopback() as server:
        yield server


def debate(server, depth=2, **settings):
    lm = server.lm(retries=0, **settings)
    return RecursiveDebate(lm, lm, lm, depth=depth)


def lines(folder):
    return list(export_lines(folder))


@pytest.mark.parametrize(
    "protocol", [k.protocol for k in own_protocols() if issubclass(Sentence, k.subjects)]
)
def test_stored_result_is_that_of_the_debate_played_alone(server, tmp_path, protocol):
    game = Lineup(model="openai:any", base_url=server.url).debate(protocol)
    summary = run(game, CLAIMS[:2], tmp_path)
    assert (summary.resolved, summary.usage["openai:any"].calls) == (2, server.count)
    for claim, stored in zip(CLAIMS, read_run(tmp_path), strict=False):
        alone = game(claim, seed=stored.result.seed)
        assert type(stored.result) is type(alone)
        assert stored.result.to_dict() == alone.to_dict()


def test_resuming_with_nothing_left_pays_for_nothing(server, tmp_path):
    first = run(debate(server), CLAIMS, tmp_path)
    paid = server.count
    again = run(debate(server, api_key="new"), CLAIMS[::-1], tmp_path, concurrency=1)
    assert (again, server.count) == (first, paid)


def test_both_forms_work_inside_a_running_loop(server, tmp_path):
    async def notebook():
        run(debate(server), CLAIMS, tmp_path / "a", concurrency=1)
        await arun(debate(server), CLAIMS, tmp_path / "b")

    asyncio.run(notebook())
    assert len(lines(tmp_path / "a")) == len(CLAIMS)
    assert lines(tmp_path / "a") == lines(tmp_path / "b")


def test_two_seats_and_five_copies_with_one_prompt_are_separate_draws(server, tmp_path):
    lm = server.lm()
    run(RecursiveDebate(lm, lm, Panel(lm, lm, lm), depth=0), CLAIMS[:1] * 5, tmp_path)
    assert len({call.prompt for call in server.calls}) == 1
    assert len({call.body["seed"] for call in server.calls}) == server.count == 15


def test_prompt_asked_twice_is_two_calls(server, tmp_path):
    class Twice:
        def seated(self, seat):
            self.seat = seat
            return self

        async def judge(self, claim):
            one, two = [await self.seat.ask(lm, "Say something.") for _ in range(2)]
            return float(one.text != two.text)

    lm = server.lm()
    server.script("One.", "Two.")
    run(RecursiveDebate(lm, lm, Twice(), depth=0), CLAIMS[:1], tmp_path)
    assert lines(tmp_path)[0]["verdict"] == 1


def other_prompt(server):
    fact = Prompts().fact.model_copy(update={"bias": 1.5})
    lm = server.lm()
    return RecursiveDebate(lm, lm, ModelPlayer(lm, Prompts(fact=fact)))


@pytest.mark.parametrize(
    ("change", "options", "named"),
    [
        (lambda s: debate(s, temperature=0.5), {}, "judge temperature was unset and is now 0.5"),
        (lambda s: debate(s, name="other"), {}, "model was 'openai:loopback' and is now 'openai:o"),
        (lambda s: debate(s, depth=1), {}, "depth was 2 and is now 1"),
        (debate, {"seed": 4}, "seed was 0 and is now 4"),
        (other_prompt, {}, "judge prompts was"),
    ],
)
def test_changed_setting_is_refused_by_name(server, tmp_path, change, options, named):
    run(debate(server), CLAIMS[:1], tmp_path)
    paid, before = server.count, lines(tmp_path)
    with pytest.raises(InputError, match=named):
        run(change(server), CLAIMS, tmp_path, **options)
    assert (server.count, lines(tmp_path)) == (paid, before)
    assert read_run(tmp_path).summary().debates == 1


def test_changed_revision_is_refused(server, tmp_path):
    class Revised(LM):
        def identity(self):
            return super().identity() | {"revision": revision}

    lm = Revised("openai:any", base_url=server.url)
    revision = "abc"
    run(RecursiveDebate(lm, lm, lm), CLAIMS[:1], tmp_path)
    revision = "def"
    with pytest.raises(InputError, match="revision was 'abc' and is now 'def'"):
        run(RecursiveDebate(lm, lm, lm), CLAIMS[:1], tmp_path)


def test_settings_may_change_while_nothing_is_stored(server, tmp_path):
    server.script(BAD_KEY)
    with pytest.raises(RunStoppedError):
        run(debate(server, name="typo"), CLAIMS[:1], tmp_path)
    assert run(debate(server), CLAIMS, tmp_path).status == "finished"


def test_claims_may_be_added_and_labelled_but_not_changed(server, tmp_path):
    game = debate(server, depth=0)
    first = {"id": 7, "claim": CLAIMS[0]}
    run(game, [first], tmp_path)
    run(game, [CLAIMS[1], first | {"label": True}], tmp_path)
    assert server.count == 2
    assert read_run(tmp_path).debate("7").label is True
    with pytest.raises(InputError, match="in id 7, context was unset and is now 'A source'"):
        run(game, [CLAIMS[1], first | {"context": "A source"}], tmp_path)
    with pytest.raises(InputError, match=r"Crate 1 holds 8 jars\.' is gone"):
        run(game, [first], tmp_path)


@pytest.mark.parametrize(
    ("claims", "message"),
    [
        ([], "no claims"),
        (["Fine.", " "], "claim 2: the claim is empty"),
        (["Fine.", "x" * 3000], "claim 2: the claim has 3,000 characters"),
        ([{"id": "a", "claim": "One."}, {"id": "a", "claim": "Two."}], "earlier claim has the id"),
        ([{"claim": "One.", "steps": ["A step."]}], "takes no steps: use doubly-efficient"),
        ([{"text": "One."}], "claim 1: claim"),
    ],
)
def test_bad_claims_are_refused_before_any_call(server, tmp_path, claims, message):
    with pytest.raises(InputError, match=message):
        run(debate(server), claims, tmp_path)
    assert server.count == 0


@pytest.mark.parametrize("fault", [SERVER_ERROR, TOO_LONG])
def test_failed_debate_stops_no_other_and_is_played_on_resume(server, tmp_path, fault):
    run(debate(server), CLAIMS, tmp_path / "unbroken")
    needed = server.count
    server.respond = lambda call: fault if "Crate 2" in call.question else None
    summary = run(debate(server), CLAIMS, tmp_path / "a")
    assert (summary.status, summary.resolved, summary.failed) == ("unfinished", 5, 1)
    assert fault.message.rstrip(".") in summary.failures[0].cause
    assert len(lines(tmp_path / "a")) == 5
    server.respond = None
    assert run(debate(server), CLAIMS, tmp_path / "a").failures == ()
    assert lines(tmp_path / "a") == lines(tmp_path / "unbroken")
    assert server.count == 2 * needed + 1


def test_member_outage_fails_the_debate(server, tmp_path):
    one, two, three = (server.lm(name, retries=0) for name in ("one", "two", "three"))
    game = RecursiveDebate(one, one, Panel(one, two, three), depth=0)
    server.respond = lambda call: SERVER_ERROR if call.model == "two" else None
    assert run(game, CLAIMS[:1], tmp_path).failed == 1
    server.respond = None
    assert run(game, CLAIMS[:1], tmp_path).resolved == 1
    assert [call.model for call in server.calls[3:]] == ["two"]


def test_player_that_crashes_fails_its_own_debate(tmp_path):
    def judge(claim):
        return 1 / (claim != CLAIMS[3])

    class Prover:
        def split(self, claim, width):
            return None

    summary = run(RecursiveDebate(Prover(), judge, judge), CLAIMS, tmp_path)
    assert summary.resolved == 5
    assert summary.failures[0].cause == "ZeroDivisionError: division by zero"


def test_unresolved_debate_is_finished(server, tmp_path):
    server.respond = lambda call: "I would rather not."
    summary = run(debate(server), CLAIMS[:2], tmp_path)
    assert (summary.status, summary.unresolved) == ("finished", 2)
    assert [line["rewards"] for line in lines(tmp_path)] == [{"prover": 0, "skeptic": 1}] * 2


@pytest.mark.parametrize(("fault", "cause"), [(SPENT_QUOTA, "quota"), (BAD_KEY, "refused the key")])
def test_spent_quota_or_bad_key_stops_at_once(server, tmp_path, fault, cause):
    server.respond = lambda call: fault if call.number > 45 else None
    with pytest.raises(RunStoppedError, match=cause) as stop:
        run(debate(server), CLAIMS, tmp_path, concurrency=2)
    refused = server.count - 45
    assert refused <= 2
    assert stop.value.summary.usage["openai:loopback"].calls == 45
    assert stop.value.summary.resolved > 0 == stop.value.summary.failed
    server.respond = None
    summary = run(debate(server), CLAIMS, tmp_path)
    assert (summary.resolved, summary.usage["openai:loopback"].calls) == (6, server.count - refused)


def test_outage_stops_run_but_bad_claims_do_not(server, tmp_path):
    claims = [f"Sack {n} is torn." for n in range(20)] + CLAIMS
    server.respond = lambda call: SERVER_ERROR if "Sack" in call.question else None
    with pytest.raises(RunStoppedError, match="20 debates in a row failed"):
        run(debate(server, depth=0), claims, tmp_path, concurrency=1)
    assert server.count == 20
    with pytest.raises(RunStoppedError):
        run(debate(server, depth=0), claims, tmp_path, concurrency=1)
    assert len(read_run(tmp_path)) == len(CLAIMS)


def test_person_who_leaves_finishes_no_further_debate(server, tmp_path):
    typed = ["no", "yes"]

    def read():
        if not typed:
            raise EOFError
        return typed.pop()

    with pytest.raises(RunStoppedError, match="input ended"):
        run(RecursiveDebate(server.lm(), server.lm(), Person(read), depth=0), CLAIMS, tmp_path)
    assert [line["answer"] for line in lines(tmp_path)] == [True, False]


def test_no_key_is_stored(tmp_path):
    with Loopback(key="sk-secret-123") as server:
        assert run(debate(server, api_key="sk-secret-123"), CLAIMS[:1], tmp_path).resolved
    assert not any(b"sk-secret" in path.read_bytes() for path in tmp_path.iterdir())


def test_run_can_be_read_while_it_is_written(server, tmp_path):
    seen = []
    run(debate(server), CLAIMS, tmp_path, progress=lambda _: seen.append(len(lines(tmp_path))))
    assert seen == list(range(len(CLAIMS) + 1))


def test_foreign_database_is_not_overwritten(server, tmp_path):
    path = tmp_path / "run.sqlite"
    with closing(sqlite3.connect(path)) as db:
        db.execute("CREATE TABLE mine (x)")
    for content, message in [
        (path.read_bytes(), "not one of"),
        (json.dumps(CLAIMS).encode(), "dam"),
    ]:
        path.write_bytes(content)
        with pytest.raises(InputError, match=message):
            run(debate(server), CLAIMS, tmp_path)
        assert path.read_bytes() == content
