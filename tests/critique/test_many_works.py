import json
from pathlib import Path

import pytest

from aiag.players import Panel
from aiag.procedural import Critique, Work
from aiag.runs import read_run, run


@pytest.fixture
def works(server):
    """Six sound and six flawed, of which the critic objects in vain to three and overlooks two."""
    ends = ["ok"] * 3 + ["ok: middle + 1"] * 3 + ["BUG"] * 4 + ["?"] * 2
    rows = [
        {"task": f"Count {n}.", "solution": f"  Crate {n}\r\n\n{end} ", "label": "ok" in end}
        for n, end in enumerate(ends)
    ]
    Path("works.jsonl").write_text("\n".join(map(json.dumps, rows)))
    return ["works.jsonl", "--column", "work=solution", *server.flags]


def test_a_comparison_sets_the_critique_beside_both_baselines_and_resumes(cli, server, works):
    found = json.loads(cli("compare", *works, "--out", "out", "--json").out)
    accuracy = {card["protocol"]: card["accuracy"] for card in found["protocols"]}
    del accuracy["critic"]  # These scripted players make no speeches.
    accuracy = {name: figure["value"] for name, figure in accuracy.items()}
    assert accuracy == pytest.approx({"direct": 1 / 2, "think": 1 / 2, "critique": 10 / 12})
    calls = server.count
    assert cli("compare", *works, "--out", "out").status == 0 and server.count == calls
    line = json.loads(cli("export", "out/critique").out.splitlines()[6])
    assert (line["work"], line["answer"], line["label"]) == ("  Crate 6\r\n\nBUG ", False, False)
    assert line["flaw"]["first_line"] == 3
    assert line["rewards"] == pytest.approx({"critic": 0.9, "defender": 0.1})
    assert "line 3" in cli("show", "out", "--id", line["id"]).out


@pytest.mark.parametrize("form", ["file", "renamed", "dicts"])
def test_a_rows_rubric_reaches_its_players(cli, server, form):
    rows = [{"task": "Greet.", "work": "Hi", "rubric": rubric} for rubric in ("In French.", None)]
    if form == "dicts":
        run(Critique(*[server.lm()] * 3), rows, "out")
    else:
        name = "notes" if form == "renamed" else "Rubric"
        Path("works.csv").write_text(f"task,work,{name}\nGreet.,Hi,In French.\nGreet.,Hi,\n")
        flags = ["--column", "rubric=notes"] if form == "renamed" else []
        assert cli("run", "works.csv", "--out", "out", *flags, *server.flags).status == 0
    stored = read_run("out")
    prompts = [stored.calls(each.id)[0].request.messages[0].content for each in stored]
    assert ["Rubric:" in each for each in prompts] == [True, False] and "French" in prompts[0]


def test_a_row_can_hold_a_transcript_as_a_list(cli, server):
    messages = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "BUG"}]
    Path("chats.jsonl").write_text(json.dumps({"task": "Greet.", "work": messages}))
    assert cli("run", "chats.jsonl", "--out", "out", *server.flags).status == 0
    [debated] = read_run("out")
    assert debated.result.flaw.lines == "[message 2] assistant: BUG"


def test_each_critic_reads_alone_and_is_an_agent_of_the_audit(cli, server, works):
    assert cli("run", *works, "--out", "out", "--critic", "openai:blind,openai:b").status == 0
    assert not any("off[/b]" in call.prompt for call in server.calls if call.model != "a")
    assert read_run("out").summary().accuracy.right == 10
    found = json.loads(cli("audit", "out", "--json").out)
    misses = [(pair["first"], pair["conditional_miss"]) for pair in found["pairs"]]
    assert misses == [("critic: openai:blind", pytest.approx(2 / 6)), ("critic 2: openai:b", 1)]


def test_a_critic_that_forfeits_cannot_make_a_work_sound_or_save_a_flawed_one(server):
    diligent, lm = server.respond, server.lm()
    server.respond = lambda call: "Hmm." if call.model == "mute" else diligent(call)
    critique = Critique([server.lm("mute"), lm], lm, lm)
    sound, flawed = (critique(Work("Count.", work)) for work in ("ok", "BUG"))
    assert (sound.verdict, flawed.verdict) == ("undecided", "flawed")
    assert flawed.scores == {"critic": None, "critic 2": pytest.approx(0.1)}


def test_a_panel_rules_by_its_majority(server):
    lm, work = server.lm(), Work("Count.", "BUG")
    result = Critique(lm, lm, Panel(lm, lambda _: 0.9, lambda _: 0.3))(work)
    assert (result.verdict, result.score) == ("flawed", 0.3)
    assert result.gates[0].statement == result.flaw.leaf


def test_a_certificate_gates_the_rulings(cli, check, works):
    judges = ["--judge", "openai:a,openai:b,openai:c"]
    cli("run", *works, "--out", "out", *judges)
    Path("truth.py").write_text("def judge(leaf): return 'BUG' not in str(leaf)")
    assert cli("leaves", "out", "--out", "l.csv", "--labeller", "truth.py:judge").status == 0
    assert cli("calibrate", "out", "--labels", "l.csv", "--labelled-by", "a script").status == 0
    gated = [*judges, "--certificate", "out/certificate.json", "--json", "--max-failure"]
    trusted, refused = (check("BUG", *gated, budget) for budget in (0.9, 0.1))
    assert (trusted.status, refused.status) == (1, 3)
    marks = [json.loads(done.out)["gates"][0]["mark"] for done in (trusted, refused)]
    assert marks == ["certified", "refused"]
    assert json.loads(check("ok", *gated, 0.9).out)["error_limit"] is None
