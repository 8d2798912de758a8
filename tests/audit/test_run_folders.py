import json

from aiag import LM
from aiag.models import Reply, Usage
from aiag.procedural import DoublyEfficientDebate
from aiag.runs import run

CLAIMS = [
    {"id": name, "claim": f"Claim {name}.", "steps": [f"Step {name}."], "label": label}
    for name, label in {"a": True, "b": True, "c": False, "d": False}.items()
]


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
