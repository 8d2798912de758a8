"""Half-finished runs and a certificate that the first release stored."""

import json
import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from aiag import LM, InputError
from aiag.migrations import RUN_VERSION
from aiag.models import Reply, Usage
from aiag.players import WithoutContext
from aiag.procedural import OpenDebate
from aiag.runs import export_lines, read_run, rejudged, result_from_json, run

STORED = Path(__file__).with_name("stored")
EXPORTED = json.loads(Path(__file__).with_name("exported.json").read_bytes())
"""What that release's `aiag export` gave for each run."""
SOURCE = "It was a hard winter. The pond froze from the top, and the fish lived on below."
CLAIMS = [
    {"id": "ice", "claim": "Ice floats on water.", "label": True, "context": SOURCE},
    {"id": "fish", "claim": "The fish all died.", "label": False, "context": SOURCE},
]


class Model(LM):
    """Has the identity of a model that played the stored runs."""

    def __init__(self, name, habit=None):
        super().__init__(name)
        self.habit = habit

    def identity(self):
        return {"model": self.name, "habit": self.habit}

    async def ask(self, request):
        text = json.dumps({"steps": ["Cork is light."], "argument": "Cork is light."})
        odds = dict(zip(request.labels, (0.9, 0.1), strict=False)) or None
        return Reply(text=text, probabilities=odds, method="logits", usage=Usage(calls=1))


class Unchanged(OpenDebate):
    """Stands for a protocol whose rules are still those of the stored run."""

    version = 1


Unchanged.declared.pop("quotes_only")


def open_debate(judge="c", kind=Unchanged):
    return kind(Model("a"), Model("b", "flaky"), WithoutContext(Model(judge)), 1)


def lost(stored, opened, path=""):
    """Yield each place where a stored value is gone or different."""
    if isinstance(stored, dict) and isinstance(opened, dict):
        # These are renamed by a migration, or were recorded only as a digest.
        for key in stored.keys() - {"format_version", "prompts", "ratio", "request", "ask"}:
            yield from lost(stored[key], opened.get(key, "gone"), f"{path}.{key}")
    elif isinstance(stored, list) and isinstance(opened, list) and len(stored) == len(opened):
        for index, pair in enumerate(zip(stored, opened, strict=True)):
            yield from lost(*pair, f"{path}[{index}]")
    elif stored != (pytest.approx(opened) if isinstance(opened, float) else opened):
        yield f"{path} was {stored!r} and is {opened!r}"


def contents(folder):
    with closing(sqlite3.connect(folder / "run.sqlite")) as db:
        return db.execute("PRAGMA user_version").fetchone()[0], [*db.iterdump()]


@pytest.fixture
def old(tmp_path):
    return shutil.copytree(STORED / "open-debate", tmp_path / "old")


@pytest.mark.parametrize("name", EXPORTED)
def test_folder_opens_whole_and_reading_leaves_it_unchanged(cli, tmp_path, name):
    folder = shutil.copytree(STORED / name, tmp_path / name)
    files = {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    for part, stored in EXPORTED[name].items():
        opened = [*export_lines(folder / part, calls=True)]
        for line in (*stored, *opened):
            line["calls"] = sorted(
                json.dumps(call["reply"], sort_keys=True) for call in line["calls"]
            )
        assert [*lost(stored, opened)] == []
    assert "Ice floats on water." in cli("show", folder, "--id", "ice").out
    assert {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()} == files


def test_read_only_folder_opens(old, monkeypatch):
    """Root can write anywhere, so SQLite is told what the file system would tell it."""
    connect = sqlite3.connect

    def read_only(path, **options):
        is_stored = Path(path).is_relative_to(old)
        return connect(f"file:{path}?mode=ro" if is_stored else f"file:{path}", uri=True, **options)

    monkeypatch.setattr(sqlite3, "connect", read_only)
    assert [each.id for each in read_run(old)] == ["ice"]


def test_run_resumes_and_keeps_its_results(old):
    [before] = export_lines(old, calls=True)
    assert run(open_debate(), CLAIMS, old, seed=1).resolved == 2
    assert next(export_lines(old, calls=True)) == before
    assert contents(old)[0] == RUN_VERSION


def test_run_with_other_players_is_refused_and_stays_as_it_was(old):
    before = contents(old)
    with pytest.raises(InputError, match="judge model was 'c' and is now 'other'"):
        run(open_debate("other"), CLAIMS, old, seed=1)
    with pytest.raises(InputError, match="The rules or prompts have changed"):
        run(open_debate(kind=OpenDebate), CLAIMS, old, seed=1)
    assert contents(old) == before


def test_killed_migration_loses_nothing(old):
    before = contents(old)
    program = (
        "import os, sys, aiag.migrations as m, aiag.runs as r, aiag.procedural as p\n"
        "m._name_every_setting = lambda *_: os.kill(os.getpid(), 9)\n"
        "r.run(p.Direct(len), ['A claim.'], sys.argv[1])"
    )
    assert subprocess.run([sys.executable, "-c", program, old]).returncode == -signal.SIGKILL
    assert contents(old) == before
    assert run(open_debate(), CLAIMS, old, seed=1).resolved == 2


@pytest.mark.parametrize("name", ["open-debate", "recursive"])
def test_run_is_judged_again_on_the_moves_that_it_stored(tmp_path, name):
    run(*rejudged(STORED / name, lambda claim: 0.25), tmp_path)
    [before], [again] = read_run(STORED / name), read_run(tmp_path)

    def debaters(result):
        moves = [m for m in result.transcript if m.role in ("prover", "skeptic")]
        return [(m.ask, m.as_played()) for m in moves]

    assert debaters(again.result) == debaters(before.result)
    assert again.result.verdict == 0.25


def test_result_of_a_later_version_is_refused():
    with pytest.raises(InputError, match="Upgrade aiag"):
        result_from_json('{"format_version": 99, "protocol": "direct"}')
