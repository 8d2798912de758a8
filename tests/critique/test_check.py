import json
import math
import re
import sys
from pathlib import Path

import pytest
from loopback import BAD_KEY, verdict

from aiag.players import ModelPlayer, Prompts
from aiag.procedural import Critique, Work

PATCH = """\
From: a model
diff --git a/first.sql b/first.sql
--- a/first.sql
+++ b/first.sql
@@ -1,2 +1,2 @@
--- a removed comment
+++ an added line
 SELECT 1;
diff --git a/src/a,b.py b/src/a,b.py
--- a/src/a,b.py
+++ b/src/a,b.py
@@ -3,1 +3,2 @@
 import os
+import re
@@ -40,3 +41,3 @@ def total(crates):
     count = 0
-    count += 1
+    count += 2
     return count
That is all.
"""


def test_a_flaw_is_shown_in_place_with_both_sides(check):
    done = check("one\n\ntwo\nthree BUG \x1b[2J\nfour\nfive\nsix\n")
    shown = [" ".join(line.split()) for line in done.out.splitlines()]
    assert done.status == 1
    assert shown[:5] == ["2 │", "3 │ two", r"▶ 4 │ three BUG \x1b[2J", "5 │ four", "6 │ five"]
    assert "Critic: It is [b]off[/b] by one." in done.out
    assert "Defender: It looks right to me." in done.out
    assert "The work is flawed: line 4." in done.out


def test_a_sound_work_exits_0_and_says_what_that_is_worth(check):
    done = check("one\ntwo\n")
    assert done.status == 0
    assert "only as strong as the critics" in done.out


def test_an_objection_that_the_judge_dismisses_leaves_the_work_sound(check):
    done = check("middle + 1", "--json")
    found = json.loads(done.out)
    assert (done.status, found["verdict"], found["flaw"]) == (0, "sound", None)
    assert (found["score"], len(found["disputes"])) == (pytest.approx(0.8), 1)


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_the_lines_are_those_of_the_users_file(check, ending):
    lines = [
        "Lösung:\f",
        "",
        "很长的一行。" * 300,
        r"$\frac{1}{2}$" + "\u2028",
        " ",
        "  x = BUG",
        "Ende",
    ]
    work = ending.join(lines)
    found = json.loads(check(b"\xef\xbb\xbf" + work.encode(), "--json").out)
    flaw = found["flaw"]
    assert (found["verdict"], found["score"], found["work"]) == ("flawed", pytest.approx(0.1), work)
    assert (flaw["first_line"], flaw["last_line"], flaw["lines"]) == (6, 6, "  x = BUG")
    assert (flaw["objection"], flaw["evidence"]) == ("It is [b]off[/b] by one.", [])


def test_the_work_can_come_from_standard_input(cli, server, monkeypatch):
    Path("piped").write_text("one\nBUG\n")
    with Path("piped").open() as piped:
        monkeypatch.setattr(sys, "stdin", piped)
        done = cli("check", "-", "--task", "Count.", "--github", *server.flags)
    assert done.status == 1
    assert done.out.endswith("::error title=aiag%3A flaw::It is [b]off[/b] by one.\n")


@pytest.mark.parametrize(
    ("marked", "place"),
    [
        ("count += 2", "src/a%2Cb.py,line=42"),
        ("count += 1", "src/a%2Cb.py,line=42"),
        ("import re", "src/a%2Cb.py,line=4"),
        ("SELECT 1;", "first.sql,line=2"),
        ("That is all.", "work.txt,line=20"),
    ],
)
def test_a_flaw_in_a_patch_is_annotated_on_the_file_that_it_changes(check, marked, place):
    first, *_, restart, last = check(
        PATCH.replace(marked, f"{marked} BUG"), "--github"
    ).out.splitlines()
    assert last.startswith(f"::error file={place},")
    assert restart == f"::{first.removeprefix('::stop-commands::')}::"


def test_annotations_leave_the_json_whole(check):
    done = check("BUG", "--github", "--json")
    assert json.loads(done.out)["verdict"] == "flawed"
    assert "::error file=work.txt,line=1," in done.err


@pytest.mark.parametrize(
    ("work", "task", "words"),
    [
        (" \n\n", "Count.", "the work is empty"),
        (b"\x89PNG\r\n\x1a\n\0", "Count.", "work.txt is not UTF-8 text"),
        ("one", " ", "the task is empty"),
        ("one", "task.md", "task.md: No such file"),
    ],
)
def test_bad_input_is_refused_before_any_call(check, server, work, task, words):
    done = check(work, task=task)
    assert (done.status, server.count) == (2, 0)
    assert words in done.err


def test_a_missing_task_is_named(cli, example):
    done = cli("check", example[0])
    assert done.status == 2 and "--task" in done.err


@pytest.mark.parametrize("role", ["critic", "defender", "judge"])
def test_a_seat_that_gives_no_move_leaves_the_work_undecided(check, server, role):
    diligent = server.respond
    server.respond = lambda call: "Hmm." if call.model == "mute" else diligent(call)
    done = check("BUG", f"--{role}", "openai:mute", "--json", "--github")
    found = json.loads(done.out)
    assert (done.status, found["verdict"], found["score"]) == (3, "undecided", None)
    assert found["forfeit"] == role and "title=aiag%3A undecided" in done.err


def test_an_outage_is_no_verdict(check, server):
    server.script(BAD_KEY)
    assert check("BUG").status == 3


def test_the_examples_bug_is_proved_by_running_it(check, server, example):
    pytest.importorskip("pydantic_monty")
    work, task = example[0].read_text(), example[1]
    done = check(work, "--run-code", task=task)
    assert done.status == 1
    assert "median([4, 1, 3, 2]) gave 3.5. The task says it must give 2.5." in done.out
    assert not any("tests" in str(call.schema) for call in server.calls)  # None is needed.
    server.calls.clear()
    assert check(work.replace("middle + 1", "middle - 1"), "--run-code", task=task).status == 0
    assert "def median" not in server.calls[0].prompt  # The tests come from the task alone.


@pytest.mark.parametrize(
    ("task", "guess", "passed"),
    [
        ("Write double(x). double(2) == 4", "double(3) == 7", "the task's own examples"),
        ("Write double(x).", "double(3) == 6", "the critic's tests"),
        ("Write double(x).", "double(3) == 7", None),
    ],
)
def test_the_judge_hears_what_the_work_passed(server, task, guess, passed):
    lm = server.lm()
    server.script(json.dumps({"tests": [guess]}))
    doubts = {"question": "Is the work correct? Answer Yes or No.\n{claim}"}
    judge = ModelPlayer(lm, Prompts(dispute=doubts, tested=doubts | {"bias": -math.log(9)}))
    result = Critique(lm, lm, judge, run_code=True)(Work(task, "def double(x): return 2 * x # BUG"))
    [dispute] = result.disputes
    assert (
        re.findall(r"run on (.*), and it gave the right", dispute.leaf) == [passed][: bool(passed)]
    )
    assert ("unchecked guess was 7" in dispute.leaf) == guess.endswith("7")
    assert result.score == pytest.approx(0.5 if passed else 0.1)


def test_with_no_sandbox_nothing_runs(check, server, example, monkeypatch):
    monkeypatch.setitem(sys.modules, "pydantic_monty", None)
    done = check(example[0].read_text(), "--run-code", task=example[1])
    assert (done.status, server.count) == (2, 0)
    assert "needs the 'sandbox' extra" in done.err
    assert check(example[0].read_text(), task=example[1]).status == 0


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ("very " * 31 + "thoro", "very very…"),
        ("very " * 31 + "thoro.", "very very…"),
        ("very " * 31 + "$10.8.", "very $10.8."),
        ("very " * 31 + "$110.8.", "very very…"),
        ("very " * 28 + "`much more thorough than that`.", "than that`."),
    ],
)
def test_a_sentence_that_ran_out_of_room_ends_at_a_whole_word(check, server, written, shown):
    diligent, reply = server.respond, json.dumps({"reply": written})
    server.respond = lambda call: reply if "Defend the" in call.prompt else diligent(call)
    assert json.loads(check("BUG", "--json").out)["flaw"]["reply"].endswith(shown)


def test_a_span_that_starts_on_a_header_is_annotated_on_the_changed_file(check, server):
    diligent, move = server.respond, json.dumps({"objection": "It is off.", "lines": [1, 5]})
    server.respond = lambda call: move if "objection" in str(call.schema) else diligent(call)
    patch = "--- a/x.py\n+++ b/x.py\n@@ -7 +7 @@\n-one\n+BUG\n"
    assert "::error file=x.py,line=7," in check(patch, "--github").out


def test_a_judge_that_overrules_a_failed_call_is_named(check, server, example):
    diligent = server.respond
    server.respond = lambda call: (
        verdict(call, 0.9) if "Is the work correct?" in call.prompt else diligent(call)
    )
    done = check(example[0].read_text(), "--run-code", task=example[1])
    assert done.status == 0 and "overruled checked evidence" in " ".join(done.out.split())
