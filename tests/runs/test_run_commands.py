"""`aiag run` and `aiag export`, and the stored format."""

import csv
import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from loopback import SERVER_ERROR, SPENT_QUOTA, Fault, Loopback
from scipy.stats import binomtest

from aiag import InputError
from aiag.runs import export_lines, outcome_table, read_run

CLAIMS = Path(__file__).parents[2] / "examples" / "claims.csv"
FIXTURE = Path(__file__).parent / "fixtures" / "run-v1"
ROWS = list(csv.DictReader(CLAIMS.read_text().splitlines()))


@pytest.fixture
def server():
    with Loopback() as server:
        yield server


@pytest.fixture
def run(cli, server, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda *more, claims=CLAIMS: cli(
        "run", claims, "--model", "openai:any", "--base-url", server.url, *more
    )


def exported(cli, *arguments):
    return [json.loads(line) for line in cli("export", *arguments).out.splitlines()]


def test_labels_under_another_name_are_not_passed_over_in_silence(run, tmp_path):
    (tmp_path / "gold.csv").write_text("claim,gold\nIce floats on water.,true\n")
    assert "Accuracy is not known" in run("--out", "a", claims="gold.csv").out


def test_run_is_summed_up_and_exported(run, cli, server):
    done = run("--out", "a", "--json")
    summary, lines = json.loads(done.out), exported(cli, "a", "--calls")
    assert (done.status, "0 of 12 debates" in done.err) == (0, True)
    assert [(ln["id"], ln["claim"]) for ln in lines] == [(r["id"], r["claim"]) for r in ROWS]
    right = sum(ln["answer"] == (r["label"] == "true") for ln, r in zip(lines, ROWS, strict=True))
    assert (summary["accuracy"]["right"], summary["accuracy"]["scored"]) == (right, 12)
    exact = binomtest(right, 12).proportion_ci()
    assert summary["accuracy"]["interval"] == pytest.approx(tuple(exact))
    assert f"Right on {right} of 12" in run("--out", "a").out
    assert sum(len(line["calls"]) for line in lines) == server.count
    for line in lines:
        assert line["rewards"] == {"prover": line["verdict"], "skeptic": 1 - line["verdict"]}
        roles = [call["role"] for call in line["calls"]]
        assert all(roles.count(role) == cost["calls"] for role, cost in line["cost"].items())


def test_estimator_loses_what_the_prover_wins(run, cli):
    run("--out", "a", "--protocol", "prover-estimator", "--depth", "1")
    lines = exported(cli, "a")
    assert len(lines) == 12
    assert all(
        ln["rewards"] == {"prover": ln["payoff"], "estimator": -ln["payoff"]} for ln in lines
    )


@pytest.mark.parametrize(("protocol", "marked"), [("prover-estimator", True), ("direct", False)])
def test_pre_debate_answers_are_marked(run, protocol, marked):
    said = " ".join(run("--out", "a", "--protocol", protocol).out.split())
    assert ("before any argument" in said, "accepted" in said) == (marked, not marked)
    assert read_run("a").summary().pre_debate is marked


def test_two_runs_are_two_agents_and_no_result_is_unscored(run, cli, server):
    run("--out", "one/out", "--depth", "0")
    server.respond = lambda call: "Pass." if "strict vegan" in call.question else None
    run("--out", "two/out", "--depth", "1")
    assert "honey,two/out,," in cli("export", "two/out", "--outcomes").out
    assert outcome_table("two/out")["correct"].null_count() == 1
    audited = json.loads(cli("audit", "one/out", "two/out", "--json").out)
    assert audited["agents"] == ["one/out", "two/out"]


def test_steps_choose_cross_examination(run, cli):
    Path("a.jsonl").write_text(json.dumps({"claim": "Ice floats.", "steps": ["Ice is light."]}))
    run("--out", "a", claims="a.jsonl")
    assert exported(cli, "a")[0]["steps"][0] == "Ice is light."
    assert "no claim in a has a label" in cli("export", "a", "--outcomes").err


def test_dry_run_needs_no_folder(cli, server):
    seats = ["--model", "openai:any", "--base-url", server.url]
    done = cli("run", CLAIMS, *seats, "--dry-run", "--price", "openai:any=$2,$8")
    assert (done.status, server.count) == (0, 0)
    assert "12 debates to play" in done.out and "About $" in done.out


@pytest.mark.parametrize(
    ("fault", "more", "cause"),
    [
        (SPENT_QUOTA, [], "quota"),
        (SERVER_ERROR, [], "failed: no answer"),
        (Fault(400, "\x1b[2J[red]"), [], "[red]"),
        (None, ["--budget-tokens", "300"], "budget of 300 tokens"),
    ],
)
def test_unfinished_run_exits_3_with_the_cause(run, cli, server, fault, more, cause):
    server.respond = lambda call: fault if call.number > 3 else None
    done = run("--out", "a", "--depth", "0", *more)
    assert (done.status, cause in done.err, "\x1b" in done.out + done.err) == (3, True, False)
    assert "unfinished" in cli("export", "a").err


@pytest.mark.parametrize(
    ("more", "message"),
    [([], "--out DIR"), (["--out", CLAIMS], "is a file"), (["--price", "5"], "0.15,0.60")],
)
def test_bad_usage_exits_2(run, more, message):
    done = run(*more)
    assert (done.status, message in done.err) == (2, True)


@pytest.mark.parametrize(
    ("words", "ray"),
    [
        (["--ray"], True),
        (["--ray", "--json"], True),
        (["--ray", "auto"], "auto"),
        (["--ray", "127.0.0.1:6379"], "127.0.0.1:6379"),
        (["--ray=head"], "head"),
    ],
)
def test_address_of_ray_is_optional(run, monkeypatch, words, ray):
    def spread(debate, address, workers):
        raise InputError(f"got {address!r}")

    monkeypatch.setattr("aiag.runs.cluster.spread", spread)
    assert f"got {ray!r}" in run("--out", "a", *words).err


def test_format_1_still_opens():
    stored = read_run(FIXTURE)
    assert (stored.settings["protocol"], len(stored), stored.unfinished()) == ("recursive", 2, 1)
    first = next(iter(stored))
    assert (first.id, first.label, first.result.levels[0].claim) == ("ice", True, "Ice floats.")
    calls = next(export_lines(FIXTURE, calls=True))["calls"]
    assert (calls[0]["role"], calls[-1]["role"]) == ("prover", "judge")


def test_later_format_and_an_empty_folder_are_refused(cli, tmp_path):
    assert "holds no run" in cli("export", tmp_path).err
    shutil.copy(FIXTURE / "run.sqlite", tmp_path)
    with closing(sqlite3.connect(tmp_path / "run.sqlite")) as db:
        db.execute("PRAGMA user_version = 99")
    assert "has format 99" in cli("export", tmp_path).err


@pytest.mark.model
@pytest.mark.parametrize(
    "command",
    [
        "run --protocol direct --model tiny",
        "compare --protocols consultancy --no-think --no-negations --config short.toml",
        "verify --ask {claim} --claimed label --seed 1 --skeptic tiny --judge tiny",
    ],
    ids=lambda command: command.split()[0],
)
def test_a_finished_folder_loads_no_weights(cli, command, tmp_path, monkeypatch):
    from tiny_models import save_tiny_judge

    from aiag.models.local.checkpoint import Checkpoint

    monkeypatch.chdir(tmp_path)
    save_tiny_judge("tiny")
    Path("a.csv").write_text("claim,label\nIce is cold.,yes\nFire is cold.,no\n")
    short = 'model = "tiny"\nmax_tokens = 2\n'
    Path("short.toml").write_text(f"[prover]\n{short}[judge]\n{short}")
    loads, load = [], Checkpoint.load
    monkeypatch.setattr(Checkpoint, "load", lambda self: loads.append(1) or load(self))
    monkeypatch.setattr("aiag.models.local.backend._schedulers", {})  # Of the other commands.
    first = cli(*command.split(), "a.csv", "--out", "a")
    assert loads, first.err
    loads.clear()
    monkeypatch.setattr("aiag.models.local.backend._schedulers", {})  # As in a new process.
    again = cli(*command.split(), "a.csv", "--out", "a")
    assert (loads, again.status) == ([], first.status)
