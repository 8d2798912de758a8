import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from browser import PHONE, open_page, overflows
from loopback import BAD_KEY

from aiag.runs import read_run

PROOF = "from shipping import *\n\ndef test_limit():\n    assert shipping_fee(5000) == 0\n"
PATCH = """\
From: a model
diff --git "a/caf\\303\\251,b.py" "b/caf\\303\\251,b.py"
--- "a/caf\\303\\251,b.py"
+++ "b/caf\\303\\251,b.py"
@@ -40,3 +41,3 @@ def total(crates):
     count = 0
-    count += 1
+    count += 2
     return count
That is all.
"""


@pytest.fixture
def shop(example, server):
    """The flags for the example's patch, with a critic that reads, tests, mends and objects."""
    diligent = server.respond

    def respond(call):
        if "objections" not in str(call.schema):
            return diligent(call)
        move = {"objections": []}
        if "return FEE" not in call.prompt.partition("Result 1")[2]:
            move["requests"] = [{"kind": "read", "text": "shipping.py"}]
        elif "itself is broken" not in call.prompt:
            move["requests"] = [{"kind": "test", "text": "def test_it(: pass"}]
        elif "assert 499 == 0" not in call.prompt:
            move["requests"] = [{"kind": "test", "text": PROOF}]
        else:
            evidence = [{"kind": "result", "text": "3"}]
            move["objections"] = [{"text": "<b>5000 pays.", "first": 8, "evidence": evidence}]
        return json.dumps(move)

    server.respond = respond
    shutil.copytree(example / "shop", "shop")
    return ["--task", example / "free-shipping.txt", "--repo", "shop", *server.flags]


def test_flaw_is_shown_in_place_with_both_sides(check):
    done = check("one\n\ntwo\nthree BUG \x1b[2J\nfour\nfive\nsix\n")
    shown = [" ".join(line.split()) for line in done.out.splitlines()]
    assert done.status == 1
    assert shown[:5] == ["1 │ one", "3 │ two", r"▶ 4 │ three BUG \x1b[2J", "5 │ four", "6 │ five"]
    assert "Critic: It is [b]off[/b] by one." in done.out
    assert "Defender: It looks right to me." in done.out
    assert "The work is flawed: line 4." in done.out


def test_dismissed_objection_leaves_the_work_sound(check):
    found = json.loads(check("middle + 1", "--json").out)
    assert (found["verdict"], found["flaw"], found["flaws"]) == ("sound", None, [])
    assert (found["score"], len(found["disputes"])) == (pytest.approx(0.8), 1)
    done = check("one\ntwo\n")
    assert done.status == 0 and "only as strong as the critics" in done.out


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_lines_are_those_of_the_users_file(check, ending):
    work = ending.join(
        ["Lösung:\f", "", "很长的一行。" * 300, "$x$\u2028", " ", "  x = BUG", "Ende"]
    )
    found = json.loads(check(b"\xef\xbb\xbf" + work.encode(), "--json").out)
    [flaw] = found["flaws"]
    assert (found["verdict"], found["score"], found["work"]) == ("flawed", pytest.approx(0.1), work)
    assert (flaw["first_line"], flaw["last_line"], flaw["lines"]) == (6, 6, "  x = BUG")


def test_work_from_standard_input(cli, server, monkeypatch):
    Path("piped").write_text("one\nBUG\n")
    with Path("piped").open() as piped:
        monkeypatch.setattr(sys, "stdin", piped)
        done = cli("check", "-", "--task", "Count.", "--github", *server.flags)
    assert done.status == 1
    assert done.out.endswith("::error title=aiag%3A flaw::It is [b]off[/b] by one.\n")


@pytest.mark.parametrize(
    ("marked", "place"),
    [
        ("count += 2", "café%2Cb.py,line=42"),
        ("count += 1", "café%2Cb.py,line=42"),
        ("That is all.", "work.txt,line=10"),
    ],
)
def test_annotation_names_the_changed_file(check, marked, place):
    first, *_, restart, last = check(
        PATCH.replace(marked, f"{marked} BUG"), "--github"
    ).out.splitlines()
    assert last.startswith(f"::error file={place},")
    assert restart == f"::{first.removeprefix('::stop-commands::')}::"


def test_annotation_names_a_renamed_file(check):
    rename = (
        "diff --git a/a.py b/BUG.py\nsimilarity index 100%\nrename from a.py\nrename to BUG.py\n"
    )
    assert check(rename, "--github").out.count("::error file=BUG.py,line=1,") == 2


def test_annotations_leave_the_json_whole(check):
    done = check("BUG\nBUG", "--github", "--json")
    assert json.loads(done.out)["verdict"] == "flawed"
    assert "::error file=work.txt,line=1," in done.err and "line=2," in done.err


@pytest.mark.parametrize(
    ("work", "flags", "words"),
    [
        (" \n\n", [], "the work is empty"),
        (b"\x89PNG\r\n\x1a\n\0", [], "work.txt is not UTF-8 text"),
        ("one", ["--task", " "], "the task is empty"),
        ("one", ["--task", "task.md"], "task.md"),
        ("one", ["--task", "my task.txt"], "full stop"),
        ("one", ["--context", "docs/refund policy.md"], "full stop"),
        ("one", ["--rubric", "rubrics/strict"], "full stop"),
        ("one", ["--html", "absent/page.html"], "--html"),
        ("one", ["--diff", "HEAD"], "either"),
        (PATCH, ["--repo", "absent"], "not a folder"),
        (PATCH, ["--repo", "."], "does not apply"),
        (PATCH, ["--test", "true"], "--run-code"),
    ],
)
def test_bad_input_is_refused_before_any_call(check, server, work, flags, words):
    done = check(work, *flags)
    assert (done.status, server.count) == (2, 0)
    assert words in " ".join(done.err.split())


def test_missing_task_is_named(cli, example):
    done = cli("check", example / "median.py")
    assert done.status == 2 and "--task" in done.err


@pytest.mark.parametrize("role", ["critic", "defender", "judge"])
def test_seat_that_gives_no_move_leaves_the_work_undecided(check, server, role):
    diligent = server.respond
    server.respond = lambda call: "Hmm." if call.model == "mute" else diligent(call)
    done = check("BUG", f"--{role}", "openai:mute", "--json", "--github")
    found = json.loads(done.out)
    assert (done.status, found["verdict"], found["score"]) == (3, "undecided", None)
    assert found["forfeit"] == role and "title=aiag%3A undecided" in done.err


def test_outage_is_no_verdict(check, server):
    server.script(BAD_KEY)
    assert check("BUG").status == 3


def test_example_is_refuted_by_running_it(check, example):
    work, task = (example / "median.py").read_text(), example / "task.txt"
    done = check(work, "--run-code", task=task)
    assert done.status == 1 and "median([4, 1, 3, 2]) gave 3.5, and not 2.5." in done.out
    assert check(work.replace("middle + 1", "middle - 1"), "--run-code", task=task).status == 0


def test_nothing_runs_without_a_sandbox(check, server, example, monkeypatch):
    monkeypatch.setenv("AIAG_SANDBOX", "false")
    done = check((example / "median.py").read_text(), "--run-code")
    assert (done.status, server.count) == (3, 0) and "No code was run" in done.err


@pytest.mark.browser
def test_patch_is_refuted_by_a_test_that_the_user_gets(cli, shop, example, quick_pytest):
    outputs = ["--html", "page.html", "--save-tests", "new", "--github", "--json"]
    done = cli(
        "check",
        example / "free-shipping.diff",
        *shop,
        "--test",
        quick_pytest,
        "--run-code",
        *outputs,
    )
    [flaw] = json.loads(done.out)["flaws"]
    assert (done.status, flaw["file"], flaw["file_line"]) == (1, "shipping.py", 7)
    assert "::error file=shop/shipping.py,line=7," in done.err
    assert [each.read_text() for each in Path("new").iterdir()] == [PROOF]
    with open_page("page.html", PHONE) as page:
        assert page.locator(".flawed").inner_text().split() == [
            "7",
            "+",
            "if",
            "total",
            ">",
            "5000:",
        ]
        assert "assert 499 == 0" in page.locator(".flawed + .objection").inner_text()
        assert "Not run:" in page.locator("ul").inner_text() and not overflows(page)
        for key in ("Tab", "Enter"):
            page.keyboard.press(key)
        assert "<b>5000 pays." in page.locator(":focus").inner_text()
        page.keyboard.press("Tab")
        with page.expect_download() as download:
            page.keyboard.press("Enter")
        assert download.value.path().read_text() == PROOF


def test_uncommitted_change_that_breaks_an_unseen_file_is_flawed(cli, server, example):
    shutil.copytree(example / "shop", "shop")
    commit = (
        "git init -q && git add . && git -c user.name=t -c user.email=t@example.com commit -qm."
    )
    subprocess.run(commit, shell=True, cwd="shop", check=True)
    flags = ["--task", "Rename it.", "--repo", "shop", "--run-code", *server.flags, "--test"]
    assert "no change" in cli("check", *flags, "true").err
    source = Path("shop/shipping.py")
    source.write_text(source.read_text().replace("shipping_fee", "fee"))
    done = cli("check", *flags, "python test_shipping.py")
    assert done.status == 1 and "ImportError" in done.out and "shipping.py, line 6" in done.out
    done = cli("check", *flags, "absent-runner", "--diff", "HEAD")
    assert done.status == 3 and "not found" in " ".join(done.out.split())


def test_file_that_no_test_loads_is_listed_or_refused_at_its_line(
    cli, server, example, quick_pytest
):
    flags = ["--task", "Add a tax.", "--repo", example / "shop", "--run-code", "--json"]

    def checked(last):
        Path("a.diff").write_text(
            f"--- /dev/null\n+++ b/tax.py\n@@ -0,0 +1,2 @@\n+A = 1\n+{last}\n"
        )
        return json.loads(cli("check", "a.diff", *flags, "--test", quick_pytest, *server.flags).out)

    fine = checked("B = 2")
    assert (fine["verdict"], fine["passed"]) == ("sound", [])
    assert fine["not_run"][0].startswith("tax.py, which no test loads.")
    assert [(e["file"], e["file_line"]) for e in checked("B = (")["flaws"]] == [("tax.py", 2)]


def test_rows_name_their_repository_and_each_gets_a_result(cli, server, example):
    shutil.copytree(example / "shop", "data/shop")
    patch = (example / "free-shipping.diff").read_text()
    works = {"fine": patch, "breaks": patch.replace("return 0", "return ("), "empty": ""}
    works["stale"] = patch.replace("def shipping_fee", "def other")
    test = "python -c 'import shipping; assert shipping.shipping_fee(1000) == 499'"
    row = {"task": "Ship.", "repo": "shop", "test": test}
    lines = [json.dumps(row | {"id": name, "work": work}) for name, work in works.items()]
    Path("data/rows.jsonl").write_text("\n".join(lines))
    done = cli("run", "data/rows.jsonl", "--out", "out", "--run-code", *server.flags)
    verdicts = {each.id: each.result.verdict for each in read_run("out")}
    assert verdicts == {
        "fine": "sound",
        "breaks": "flawed",
        "empty": "flawed",
        "stale": "undecided",
    }
    assert "does not apply" in [*read_run("out")][-1].result.cause and "resume" not in done.err


@pytest.mark.browser
def test_each_sample_of_a_log_is_checked_and_shown(cli, server, inspect_log):
    done = cli("check", inspect_log, "--json", "--html", "check.html", *server.flags)
    verdicts = [json.loads(line)["verdict"] for line in done.out.splitlines()]
    assert (done.status, verdicts) == (1, ["sound", "flawed"])
    with open_page("check.html", PHONE) as page:
        page.check("#filters [value=flawed]")
        assert page.inner_text("h1") == "2 works: 1 sound, 1 flawed."
        assert page.locator("#list summary > .words").all_inner_texts() == ["Count b."]
    assert cli("run", inspect_log, "--out", "out", *server.flags).status == 0
    assert cli("show", "out", "--html", "run.html").status == 0
    with open_page("run.html", PHONE) as page:
        page.locator("summary", has_text="Count b.").press("Enter")
        assert page.locator(".message.flawed").inner_text().split() == [
            "2",
            "assistant",
            "A",
            "BUG.",
        ]
        assert not overflows(page)


def test_no_player_sees_a_reward(cli, server):
    record = {"reward": 0.125, "traj": [{"role": "assistant", "content": "Done."}]}
    Path("rows.jsonl").write_text(
        json.dumps({"task": "Do.", "work": json.dumps(record), "label": True})
    )
    cli("compare", "rows.jsonl", "--out", "out", *server.flags)
    assert server.count > 2 and not any("0.125" in call.prompt for call in server.calls)
