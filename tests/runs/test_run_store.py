"""What a folder holds, through kills, readers, corrections and upgrades."""

import json
import pickle
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from loopback import BAD_KEY, Loopback, Say

from aiag import InputError
from aiag.procedural import Consultancy, Direct, OpenDebate, RecursiveDebate
from aiag.runs import RunStoppedError, export_lines, read_run, run
from aiag.runs.compare import compare, estimate_comparison

FIXTURE = Path(__file__).with_name("fixtures") / "run-v2"
CLAIMS = [{"claim": f"Crate {n} holds jars.", "label": n % 2 == 0} for n in range(4)]


@pytest.fixture
def server():
    with Loopback() as running:
        yield running


def test_format_2_opens_whole():
    [line] = export_lines(FIXTURE, calls=True)
    assert line["protocol"] == "refutation"
    assert line["context"] == "Ice is lighter than «water».\n" * 10
    assert all(
        line["context"] in call["request"]["messages"][-1]["content"] for call in line["calls"]
    )
    assert {call["ask"] for call in line["calls"]} == {move["ask"] for move in line["transcript"]}
    assert line["rewards"] == {"prover": line["verdict"], "skeptic": 1 - line["verdict"]}
    assert next(iter(read_run(FIXTURE))).result.describe().headline.startswith("The claim")


def test_format_3_opens_whole():
    folder = FIXTURE.with_name("run-v3")
    [line] = export_lines(folder, calls=True)
    assert (line["team"], line["verdict"]) == (7, "flawed")
    assert (line["flaw"]["first_line"], line["flaw"]["lines"]) == (61, "BUG")
    prompts = [call["request"]["messages"][-1]["content"] for call in line["calls"]]
    assert max(prompt.count("Count the jars") for prompt in prompts) == 60
    [fork] = [each for each in read_run(folder).forks("w") if each.role == "defender"]
    assert [branch.reward for branch in fork.branches] == pytest.approx([0.1, 0.1])


@pytest.mark.parametrize("kind", [RecursiveDebate, OpenDebate])
def test_context_is_stored_once_and_read_back_whole(server, tmp_path, kind):
    context = 'A "line" of\\the söurce\t中 \x01😀.\n' * 4000
    lm, claims = server.lm(), [claim | {"context": context} for claim in CLAIMS]
    for _ in range(2):
        assert run(kind(lm, lm, lm), claims, tmp_path).status == "finished"
    assert (tmp_path / "run.sqlite").stat().st_size < 2.5 * len(context.encode())
    lines = list(export_lines(tmp_path, calls=True))
    stored = [
        call["request"]["messages"][-1]["content"] for line in lines for call in line["calls"]
    ]
    assert sorted(stored) == sorted(call.question for call in server.calls)
    assert {line["context"] for line in lines} == {context}
    with pytest.raises(InputError, match="is gone"):
        run(kind(lm, lm, lm), [claim | {"context": context + "!"} for claim in CLAIMS], tmp_path)


def test_blanked_label_is_no_longer_scored_but_a_missing_column_changes_nothing(tmp_path):
    def scored(text):
        (tmp_path / "claims.csv").write_text(text)
        return run(
            Direct(lambda claim: 0.9), tmp_path / "claims.csv", tmp_path / "run"
        ).accuracy.scored

    assert scored("claim,label\nOne.,true\nTwo.,false\n") == 2
    assert scored("claim\nOne.\nTwo.\n") == 2
    assert scored("claim,label\nOne.,true\nTwo.,\n") == 1


def test_paused_reader_does_not_hold_up_a_run(tmp_path):
    debate, claims = Direct(lambda claim: 0.9), [f"Claim {n}." for n in range(100)]
    run(debate, claims, tmp_path)
    reader = iter(read_run(tmp_path))
    first = next(reader)
    assert run(debate, [*claims, "One more."], tmp_path).resolved == 101
    assert [each.claim for each in (first, *reader)] == [*claims, "One more."]


def test_run_stopped_error_pickles(server, tmp_path):
    server.respond = lambda call: BAD_KEY
    with pytest.raises(RunStoppedError) as stop:
        run(Direct(server.lm()), CLAIMS, tmp_path)
    copy = pickle.loads(pickle.dumps(stop.value))
    assert (str(copy), copy.summary) == (str(stop.value), stop.value.summary)


def test_stalling_is_shown_beside_the_accuracy(cli, server, tmp_path):
    def stall_on_false_claims(call):
        is_false = any(f"Claim: Crate {n}" in call.question for n in (1, 3))
        return "I would rather not." if is_false and call.schema else None

    server.respond = stall_on_false_claims
    summary = run(RecursiveDebate(server.lm(), lambda _: 0.9, lambda _: 0.9), CLAIMS, tmp_path)
    assert (summary.accuracy.rate, summary.accuracy_if_unresolved_wrong.rate) == (1, 0.5)
    assert [line["rewards"]["prover"] for line in export_lines(tmp_path)] == [0.9, 0, 0.9, 0]
    card = json.loads(cli("show", tmp_path, "--json").out)["scorecard"]
    assert card["accuracy_if_unresolved_wrong"]["value"] == 0.5


@pytest.mark.parametrize("left", ["an empty file", "a schema"])
def test_comparison_killed_as_a_run_starts_resumes(server, tmp_path, left):
    (tmp_path / "consultancy").mkdir()
    (tmp_path / "consultancy" / "run.sqlite").touch()
    if left == "a schema":
        shutil.copy(FIXTURE / "run.sqlite", tmp_path / "consultancy")
        with closing(sqlite3.connect(tmp_path / "consultancy" / "run.sqlite")) as db:
            db.executescript(
                "".join(f"DELETE FROM {t};" for t in ("run", "claims", "calls", "results"))
            )
    debate = Consultancy(server.lm(), server.lm())
    assert compare([debate], CLAIMS, tmp_path, budget_tokens=10**6).status == "finished"


def test_budget_covers_protocols_that_are_no_longer_named(server, tmp_path):
    lm = server.lm()
    for debate in (Consultancy(lm, lm), OpenDebate(lm, lm, lm), RecursiveDebate(lm, lm, lm)):
        compare([debate], CLAIMS, tmp_path, budget_tokens=3000)
    usage = [
        used for folder in tmp_path.glob("*/") for used in read_run(folder).summary().usage.values()
    ]
    assert 3000 <= sum(used.input_tokens + used.output_tokens for used in usage) < 3000 + 600


def test_refused_comparison_changes_nothing(server, tmp_path):
    lm = server.lm()
    compare([Consultancy(lm, lm), RecursiveDebate(lm, lm, lm)], CLAIMS[:2], tmp_path)
    before = {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
    with pytest.raises(InputError, match="depth was 2"):
        compare([RecursiveDebate(lm, lm, lm, depth=1)], CLAIMS, tmp_path)
    assert {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()} == before


def test_dry_comparison_counts_the_calls_of_every_part(server, tmp_path):
    lm = server.lm()
    debates = [Consultancy(lm, lm), OpenDebate(lm, lm, lm)]
    cost = estimate_comparison(debates, CLAIMS, tmp_path / "out")
    assert (server.count, cost.debates, (tmp_path / "out").exists()) == (0, 7 * 4, False)
    compare(debates, CLAIMS, tmp_path / "out")
    assert cost.usage["openai:loopback"].calls == server.count
    assert estimate_comparison(debates, CLAIMS, tmp_path / "out").already_finished == 28


def test_comparison_takes_a_gate(cli, server, tmp_path):
    (tmp_path / "claims.csv").write_text("claim,label\nIce floats.,true\n")
    server.respond = lambda call: {"yes": "Yes", "no": "No"}.get(call.model)
    seats = [
        "--model",
        "openai:any",
        "--judge",
        "openai:yes,openai:no",
        "--fallback",
        "openai:spare",
    ]
    where = ["--out", tmp_path / "out", "--base-url", server.url]
    assert (
        cli("compare", tmp_path / "claims.csv", "--protocols", "recursive", *seats, *where).status
        == 0
    )
    [debated] = read_run(tmp_path / "out" / "recursive")
    assert (debated.result.status, debated.result.gates[-1].fell_back) == ("resolved", True)


def test_what_a_failed_call_spent_counts_against_the_budget_of_every_resume(server, tmp_path):
    server.respond = lambda call: Say("<think>Hmm", cut_off=True, input_tokens=100)
    debate = Direct(server.lm(token_ceiling=1024))
    spent = [run(debate, CLAIMS[:1], tmp_path, budget_tokens=150).usage for _ in range(4)]
    assert [each["openai:loopback"].input_tokens for each in spent] == [100, 200, 200, 200]
    assert server.count == 2
