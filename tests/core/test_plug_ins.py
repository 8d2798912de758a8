"""Protocols, players and back ends from a user's file or another package."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from loopback import Loopback

from aiag import LM
from aiag.registry import BACKENDS, PLAYERS, PROTOCOLS
from aiag.runs import read_run

EXAMPLE = Path(__file__).parents[2] / "examples" / "refutation"
RULES = "mine.py:Refutation"
CLAIM = "Ice floats on water."
PLAYERS_FILE = """
def judge(claim):
    return 0.25

def refute(claim, rejected):
    return f"Fact {len(rejected) + 1} is against it."

class Defender:
    def dispute(self, claim, fact):
        return "false"
"""
SEATS = ("--judge", "team.py:judge", "--skeptic", "team.py:refute", "--prover", "team.py:Defender")


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])
    shutil.copy(EXAMPLE / "refutation.py", "mine.py")
    Path("team.py").write_text(PLAYERS_FILE)
    Path("claims.csv").write_text(f"id,claim,label\nice,{CLAIM},true\nlead,Lead floats.,false\n")


@pytest.fixture
def server():
    with Loopback(lambda call: "false" if "or irrelevant" in call.prompt else None) as running:
        yield running


@pytest.fixture
def site(tmp_path, monkeypatch):
    """A folder on the import path, whose packages the registries have yet to see."""
    folder = tmp_path / "site"
    folder.mkdir()
    monkeypatch.syspath_prepend(folder)
    for registry in (PROTOCOLS, PLAYERS, BACKENDS):
        vars(registry).pop("targets", None)
    yield folder
    for registry in (PROTOCOLS, PLAYERS, BACKENDS):
        vars(registry).pop("targets", None)


def debated(cli, *arguments):
    done = cli("debate", CLAIM, "--json", *arguments)
    assert done.status == 0, done.err
    return json.loads(done.out)


def test_example_protocol_is_short():
    assert len((EXAMPLE / "refutation.py").read_text().splitlines()) < 60


def test_protocol_and_every_seat_come_from_files(cli):
    out = debated(cli, "--protocol", RULES, *SEATS)
    assert (out["protocol"], out["verdict"], out["answer"]) == ("refutation", 0.75, True)
    facts = [move["value"] for move in out["transcript"] if move["action"] == "refute"]
    assert facts == ["Fact 1 is against it.", "Fact 2 is against it."]
    assert "The claim survives." in cli("debate", CLAIM, f"--protocol={RULES}", *SEATS).out


@pytest.mark.parametrize(
    ("config", "flags", "tries"),
    [
        ("", ["--tries", 4], 4),
        ("tries = 3", [], 3),
        ("tries = 3\n[refutation]\ntries = 5\n[recursive]\ndepth = 1", [], 5),
        ("[refutation]\ntries = 5", ["--tries=1"], 1),
    ],
)
def test_option_works_as_a_flag_and_in_the_file(cli, config, flags, tries):
    Path("settings.toml").write_text(config)
    out = debated(cli, *flags, "--protocol", RULES, *SEATS, "--config", "settings.toml")
    assert (out["rules"]["tries"], out["cost"]["skeptic"]["moves"]) == (tries, tries)


def test_config_names_players_beside_itself(cli):
    Path("team").mkdir()
    shutil.move("team.py", "team")
    Path("team/settings.toml").write_text('judge = ["team.py:judge", "team.py:judge"]\n')
    assert debated(cli, "--protocol", "direct", "--config", "team/settings.toml")["score"] == 0.25


@pytest.mark.parametrize(
    ("source", "arguments", "message"),
    [
        ("", ["--protocol", "gone.py:Rules"], "No such file"),
        ("", ["--protocol", "bad.py:Rules"], "the file defines no Rules"),
        (
            "x = 1\n1 / 0",
            ["--judge", "bad.py:judge"],
            "ZeroDivisionError: division by zero (bad.py, line 2)",
        ),
        ("def (", ["--judge", "bad.py:judge"], "SyntaxError"),
        ("Rules = 1", ["--protocol", "bad.py:Rules"], "must be a subclass of"),
        ("from aiag.procedural import Debate", ["--protocol", "bad.py:Debate"], "`protocol`"),
        (
            "class J:\n def __init__(self, x): ...",
            ["--judge", "bad.py:J"],
            "cannot make the player",
        ),
        ("", ["--protocol", RULES, "--tries", 0], "tries must be a whole number from 1 to 10"),
        ("", ["--protocol", RULES, "--depth", 1], "refutation debate has no depth"),
        ("", ["--tries", 1], "No such option"),
        ("", ["--protocol", "stochastic"], "play it from Python"),
    ],
)
def test_mistake_is_one_clear_line(cli, source, arguments, message):
    Path("bad.py").write_text(source)
    done = cli("debate", CLAIM, "--model", "team.py:judge", *arguments)
    assert (done.status, done.out) == (2, "")
    assert message in done.err


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("return 1 - strongest", "return ruling", "must return a verdict from 0 to 1"),
        ("return 1 - strongest", "pass", "must return a verdict from 0 to 1, not None"),
        ('ask("skeptic"', 'ask("sceptic"', "there is no role 'sceptic'"),
        ("{rejected}", "{a: 1}", "Write any other brace twice"),
        ("rejected += (fact,)", "table.record(other=1)", "has no field 'other'"),
        ("(REFUTE,)", "(REFUTE)", "add a comma"),
        ('"skeptic": False', '"sceptic": False', "pays 'sceptic', which is no role"),
        ("claim=leaf", "claim=leaf, evidence=fact", "the view of judge is claim"),
        ("Option(2,", "Option(None,", "an option's default is"),
        ("tries", "temperature", "temperature is a setting of the seats"),
        ('protocol = "refutation"', 'protocol = "recursive"', "the name of one of aiag's"),
    ],
)
def test_mistake_in_a_protocol_is_explained(cli, server, old, new, message):
    Path("mine.py").write_text(Path("mine.py").read_text().replace(old, new))
    model = ("--model", "openai:any", "--base-url", server.url, "--judge", "team.py:judge")
    done = cli("debate", CLAIM, "--protocol", RULES, *model)
    assert (done.status, done.out) == (2, "")
    assert message in done.err


def test_option_cannot_take_one_of_the_commands_flags(cli):
    Path("mine.py").write_text(Path("mine.py").read_text().replace("tries", "out"))
    assert "--out is one of aiag's own flags" in cli("run", "claims.csv", "--protocol", RULES).err


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [
        ("mine.py", "1 / 2", "2 / 3"),
        ("mine.py", "new fact", "fact"),
        ("mine.py", '"skeptic": False', '"skeptic": True'),
        ("team.py", '"false"', '"irrelevant"'),
    ],
)
def test_run_does_not_resume_under_edited_code(cli, file, old, new):
    command = ("run", "claims.csv", "--out", "run", "--protocol", RULES, *SEATS)
    assert [cli(*command).status, cli(*command).status] == [0, 0]
    Path(file).write_text(Path(file).read_text().replace(old, new))
    assert "source was" in cli(*command).err


def test_reading_a_run_runs_none_of_its_code(cli):
    cli("run", "claims.csv", "--out", "run", "--protocol", RULES, *SEATS)
    for file in ("mine.py", "team.py"):
        Path(file).write_text("open('ran', 'w')")
    assert "The claim survives." in cli("show", "run", "--id", "ice").out
    assert cli("show", "run", "--html", "page.html").status == 0
    line = json.loads(cli("export", "run").out.splitlines()[0])
    assert (line["rewards"], line["refuted_by"]) == ({"prover": 0.75, "skeptic": 0.25}, None)
    assert [each.result["verdict"] for each in read_run("run")] == [0.75, 0.75]
    assert not Path("ran").exists()


def test_package_adds_a_player_and_a_back_end(cli, site):
    (site / "extras-1.dist-info").mkdir()
    (site / "extras-1.dist-info" / "METADATA").write_text("Name: extras\nVersion: 1\n")
    (site / "extras-1.dist-info" / "entry_points.txt").write_text(
        "[aiag.players]\ndoubter = extras:doubt\nperson = extras:doubt\n"
        "[aiag.backends]\nsure = extras:Sure\n"
    )
    (site / "extras.py").write_text(
        "from aiag.models import Reply, Usage\n"
        "def doubt(claim): return 0.1\n"
        "class Sure:\n"
        "    def __init__(self, settings): self.p = float(settings.model.partition(':')[2])\n"
        "    def identity(self): return {'engine': 'sure'}\n"
        "    def close(self): ...\n"
        "    async def ask(self, request):\n"
        "        odds = dict(zip(request.labels, [self.p, 1 - self.p]))\n"
        "        return Reply(probabilities=odds, method='fixed', usage=Usage(calls=1))\n"
    )
    assert LM("sure:0.75").choose("Is it?", ["Yes", "No"]) == {"Yes": 0.75, "No": 0.25}
    out = debated(cli, "--protocol", "direct", "--judge", "doubter,sure:0.75,sure:1")
    assert [vote["probability"] for vote in out["gates"][0]["votes"]] == [0.1, 0.75, 1]
    assert PLAYERS.load("person").__name__ == "Person"


@pytest.mark.server
def test_example_installs_as_a_package_and_plays_in_every_command(cli, site, server, monkeypatch):
    pip = [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--target", site, EXAMPLE]
    subprocess.run(pip, check=True, capture_output=True)
    model = ("--model", "openai:any", "--base-url", server.url, "--tries", 1)
    assert "refutation" in cli("debate", "--help").out
    assert debated(cli, "--protocol", "refutation", *model)["cost"]["skeptic"]["calls"] == 1

    dry = cli("run", "claims.csv", "--protocol", "refutation", *model, "--dry-run", "--json")
    assert json.loads(dry.out)["usage"]["openai:any"]["calls"] == 2 * 3
    assert cli("run", "claims.csv", "--out", "run", "--protocol", "refutation", *model).status == 0
    both = ("--protocols", "refutation,recursive", "--json")
    compared = json.loads(cli("compare", "claims.csv", "--out", "all", *both, *model).out)
    cards = {card["protocol"]: card for card in compared["protocols"]}
    assert (
        cards["refutation"]["accuracy"]["n"]
        == cards["refutation"]["accuracy_on_negation"]["n"]
        == 2
    )

    inspect_ai = pytest.importorskip("inspect_ai")
    from aiag.inspect import debate_solver, verdict

    monkeypatch.setenv("PLUG_BASE_URL", server.url)
    monkeypatch.setenv("PLUG_API_KEY", "none")
    monkeypatch.setenv("XDG_DATA_HOME", str(Path.cwd()))
    samples = [inspect_ai.dataset.Sample(CLAIM, target="true")]
    task = inspect_ai.Task(samples, solver=debate_solver("refutation", tries=1), scorer=verdict())
    [log] = inspect_ai.eval(task, model="openai-api/plug/any", display="none")
    assert (
        log.samples[0]
        .scores["verdict"]
        .explanation.startswith(("The claim is refuted", "The claim survives"))
    )

    readings = [("export", "run"), ("show", "all", "--json"), ("show", "run", "--id", "ice")]
    with_it = [cli(*arguments).out for arguments in readings]
    assert cli("show", "all", "--html", "with.html").status == 0
    shutil.rmtree(site)
    for arguments, expected in zip(readings, with_it, strict=True):
        done = subprocess.run(
            [sys.executable, "-m", "aiag", *arguments], capture_output=True, text=True
        )
        assert done.stdout == expected
    assert "The judge upheld" in with_it[2] and "The judge upheld" in Path("with.html").read_text()
