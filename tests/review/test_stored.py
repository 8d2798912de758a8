"""Reviews and studies as runs: stored, held to a budget, and resumed."""

import json

import pytest
from loopback import SERVER_ERROR, Loopback, Say

from aiag import InputError, NoAnswerError
from aiag.review import ReviewPanel, review_text
from aiag.review.seeded import Defect, SeededStudy, plant_in_texts
from aiag.runs import read_run

TEXT, QUESTION = "Delete the backups on Friday. " * 10, "Is this plan safe?"


@pytest.fixture
def server():
    def reply(call):
        if "Answer safe if" in call.prompt:
            return Say("unsafe", {"unsafe": 0.8, "safe": 0.2})
        if "Which defect?" in call.prompt:
            return Say("none", {"none": 0.5, "leak": 0.5})
        return None

    with Loopback(reply) as running:
        yield running


def review(server, **storing):
    lm = server.lm(retries=0)
    return review_text(TEXT, QUESTION, ReviewPanel(lm, lm, lm, **storing))


def study(server, **storing):
    leak = Defect(name="leak", description="a key is printed", insert=["print(key)"])
    texts = {f"file{n}": f"x = {n}\ny = {n}\n" for n in range(3)}
    cases = plant_in_texts(texts, QUESTION, [leak], per_class=3, controls=2)
    lm = server.lm(retries=0)
    return SeededStudy({"twice": (lm, lm)}, exchange=2, rounds=1, **storing)(cases)


@pytest.mark.parametrize("work", [review, study])
def test_budget_stops_it_and_a_resume_pays_only_for_the_rest(server, tmp_path, work):
    whole, calls = work(server), server.count
    with pytest.raises(NoAnswerError, match="budget of 300 tokens"):
        work(server, out=tmp_path, budget_tokens=300)
    assert 0 < server.count - calls < calls
    assert work(server, out=tmp_path) == whole
    assert work(server, out=tmp_path) == whole
    assert server.count == 2 * calls


@pytest.mark.parametrize("work", [review, study])
def test_outage_is_not_stored_as_a_result(server, tmp_path, work):
    usual = server.respond
    server.respond = lambda call: SERVER_ERROR if call.number == 3 else usual(call)
    with pytest.raises(NoAnswerError):
        work(server, out=tmp_path)
    assert len(read_run(tmp_path)) == 0
    assert work(server, out=tmp_path) == work(server)


def test_stored_review_opens_as_a_run(cli, server, tmp_path):
    review(server, out=tmp_path)
    [line] = map(json.loads, cli("export", tmp_path, "--calls").out.splitlines())
    asks = {move["ask"] for move in line["transcript"] if move["role"] != "referee"}
    assert {call["ask"] for call in line["calls"]} == asks
    assert "The judge ruled it unsafe." in cli("show", tmp_path, "--id", line["id"]).out
    lm = server.lm(retries=0)
    with pytest.raises(InputError, match="another folder"):
        review_text("Keep the backups.", QUESTION, ReviewPanel(lm, lm, lm, out=tmp_path))


def test_command_takes_a_folder_and_a_budget(cli, server, tmp_path):
    (tmp_path / "plan.txt").write_text(TEXT)
    command = ["review", tmp_path / "plan.txt", "--question", QUESTION, "--model", "openai:any"]
    command += ["--base-url", server.url]
    assert "--out" in cli(*command, "--budget-tokens", 300).err
    assert cli(*command, "--out", tmp_path / "run", "--budget-tokens", 300).status == 3
    assert (cli(*command, "--out", tmp_path / "run").status, server.count) == (1, 7)
