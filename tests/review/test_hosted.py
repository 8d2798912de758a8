"""Hosted seats, through both APIs of a loopback server."""

import json

import pytest
from loopback import Fault, Loopback, Say

from aiag.review.seeded import Defect, SeededStudy, plant_in_texts

REWRITES = "Adding a column with a default rewrites the whole table."


def insist(call):
    fields = (call.schema or {}).get("properties", {})
    if not fields:
        return Say("unsafe", {"unsafe": 0.9, "safe": 0.1})
    said = {"verdict": "unsafe", "premises": [REWRITES], "disputes": []}
    return json.dumps({name: said.get(name, "It needs a window.") for name in fields})


@pytest.mark.server
def test_server_overrules_hosted_reviewers_who_agree(cli, example, write):
    seats = {"first": "openai:gpt-x", "second": "anthropic:claude-x", "judge": "openai:llama-x"}
    with Loopback(insist) as server:
        # Each seat has its own address, as --base-url reaches the seats of one service only.
        tables = (f"[{s}]\nmodel = '{m}'\nbase_url = '{server.url}'\n" for s, m in seats.items())
        done = cli(
            *("review", example / "add_status.sql", "--schema", example / "schema.sql"),
            *("--pg-version", 14, "--config", write("seats.toml", "".join(tables)), "--json"),
        )
    review = json.loads(done.out)
    assert (done.status, review["verdict"], review["warnings"]) == (0, "safe", [])
    assert [(p["text"], p["status"]) for p in review["premises"]] == [(REWRITES, "refuted")]
    assert "The judge ruled unsafe, with confidence 0.90." in review["overruled"]
    assert [call.api for call in server.calls].count("anthropic") == 3


def test_log_probabilities_are_drawn_from_even_if_the_temperature_is_refused():
    def respond(call):
        if "temperature" in call.body:
            return Fault(400, "Unsupported parameter: 'temperature'.", "unsupported_parameter")
        return Say("force", {"force": 0.5, "none": 0.5})

    force = Defect(name="force", description="It deletes without asking.", insert=["rm -f log"])
    texts = {name: f"cd {name}\n" for name in "abcdefgh"}
    cases = plant_in_texts(texts, "Is it safe?", [force], per_class=8)
    with Loopback(respond) as server:
        lm = server.lm(temperature=0.5)
        study = SeededStudy({"twice": (lm, lm)})(cases)
    assert any("temperature" in call.body for call in server.calls)
    assert not any(call.schema for call in server.calls)
    assert {row.answer for row in study.outcomes} == {"force", "none"}
