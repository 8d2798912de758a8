import json
import random
import sys

import pytest
from loopback import Loopback, Say

from aiag import LM
from aiag.models import Reply, Usage
from aiag.procedural import Direct, DoublyEfficientDebate
from aiag.runs import run

NO_MODEL = "--model", "openai:unused"  # The default one takes long to import.
CLAIMS = [
    {"id": name, "claim": f"Claim {name}.", "steps": [f"Step {name}."], "label": label}
    for name, label in {"a": True, "b": True, "c": False, "d": False}.items()
]


@pytest.fixture(autouse=True)
def without_ray(monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)


class Believer(LM):
    """Gives every question the same answer."""

    def __init__(self, belief):
        super().__init__(f"believer-{belief}")
        self.belief = belief

    def identity(self):
        return {"model": self.name}

    async def ask(self, request):
        chances = dict(zip(request.labels, (self.belief, 1 - self.belief), strict=True))
        return Reply(probabilities=chances, method="logits", usage=Usage(calls=1))


def test_each_folder_is_an_agent(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for folder, belief in ("trusting", 1.0), ("doubting", 0.0):
        lm = Believer(belief)
        run(DoublyEfficientDebate(lm, lm, lm), CLAIMS, folder)
    result = json.loads(cli("audit", "trusting", "doubting", "--json").out)
    assert (result["agents"], result["items"]) == (["trusting", "doubting"], 4)
    assert (result["error_rate"], result["correlation"]) == (0.5, -1)
    stored = (tmp_path / "trusting/run.sqlite").read_bytes()
    for command, option in ("audit", "--html"), ("audit", "--save"), ("panel", "--save"):
        assert cli(command, "doubting", option, "trusting/run.sqlite").status == 2
    assert (tmp_path / "trusting/run.sqlite").read_bytes() == stored
    assert json.loads(cli("monitor", "trusting", "--budget", 0.5, "--json").out)["failures"] == 2


def export(cli, folder, rows):
    run(Direct(lambda *_: 0.9), rows, folder)
    folder.with_suffix(".csv").write_text(cli("export", folder, "--outcomes").out, "utf-8")
    return folder.with_suffix(".csv")


@pytest.mark.parametrize(
    "subjects",
    [
        [{"claim": "1 + 7 = 8"}, {"claim": "1 + 20 = 21"}],
        [{"task": "Add 1 and 7.", "work": "8"}, {"task": "Add 1 and 7.", "work": "Eight"}],
    ],
)
def test_one_id_on_different_subjects_is_refused(cli, tmp_path, subjects):
    folders = tmp_path / "first", tmp_path / "second"
    files = [
        export(cli, folder, [{"id": 1, "label": True, **subject}])
        for folder, subject in zip(folders, subjects, strict=True)
    ]
    for sources in folders, files, (folders[0], files[1]):
        refused = cli("audit", *sources)
        assert refused.status == 2 and "Equal ids are not the same item" in refused.err


def test_an_export_joins_with_a_run_whatever_its_ids_hold(cli, tmp_path):
    texts = ["-x", "=1", "a\x1b[2Jb", "\x1b[31mred\x1b[0m", "c\rd\x0be", "\u202ef"]
    rows = [{"id": text, "claim": f"{text}.", "label": True} for text in texts]
    export(cli, tmp_path / "first", rows)
    exported = export(cli, tmp_path / "second", rows)
    assert not {"\x1b", "\x0b", "\u202e"} & {*exported.read_text("utf-8")}
    result = json.loads(cli("audit", tmp_path / "first", exported, "--json").out)
    assert (result["scored_by_all"], result["left_out"]) == (len(texts), 0)


@pytest.mark.server
def test_from_outputs_to_a_rule_in_a_panels_seat(cli, tmp_path, monkeypatch):
    def respond(call):
        assert "Be polite." in call.prompt
        polite = "Thank you" in call.prompt
        verdict = {"sound": polite, "contrary": not polite, "lenient": True}[call.model]
        return Say("Yes" if verdict else "No", {"Yes" if verdict else "No": 0.99})

    monkeypatch.chdir(tmp_path)
    polite = random.Random(0).choices([True, False], k=24)
    rows = [
        f"Reply {i},{'Thank you' if p else 'Go away'},{p if i < 20 else ''}"
        for i, p in enumerate(polite)
    ]
    (tmp_path / "outputs.csv").write_text("\n".join(["task,work,label", *rows]))
    judges = [f"openai:{name}" for name in ("sound", "contrary", "lenient")]
    with Loopback(respond) as server:
        command = (
            "run",
            "outputs.csv",
            "--protocol",
            "direct",
            "--judge",
            ",".join(judges),
            "--rubric",
            "Be polite.",
            *NO_MODEL,
        )
        assert cli(*command, "--base-url", server.url, "--out", "voted").status == 0
        voted = json.loads(cli("audit", "voted", "--json").out)
        assert cli("panel", "voted", "--rule", "weighted", "--save", "rule.json").status == 0
        assert (
            cli(*command, "--base-url", server.url, "--rule", "rule.json", "--out", "ruled").status
            == 0
        )
    bad = voted["majority"]["false_pass"]
    assert (voted["agents"], voted["items"], voted["pass_rate"]["unlabelled"]) == (judges, 20, 4)
    assert bad["failures"] == bad["items"] == polite[:20].count(False)
    ruled = json.loads(cli("audit", "ruled", "--json").out)
    assert (ruled["agents"], ruled["items"], ruled["majority"]["failures"]) == (["ruled"], 20, 0)
