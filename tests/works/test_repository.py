import difflib
import shutil
import subprocess
import sys

import pytest

from aiag.errors import InputError
from aiag.sandbox import Limits
from aiag.works.offered import OfferedTests
from aiag.works.patches import base_commit, changes_outside, git_diff
from aiag.works.regressions import Regressions
from aiag.works.repository import Repository
from aiag.works.unreported import only_defines_tests, why_untried

FILES = {
    "prices.py": "def price(n):\n    return 2 * n\n",
    "test_cart.py": "from prices import price\n\ndef test_cost():\n    assert price(2) == 4\n"
    "\ndef test_old_failure():\n    assert False\n",
}
WRONG = {"prices.py": "def price(n):\n    return 3 * n\n"}
GREEN = {"test_cart.py": FILES["test_cart.py"].partition("\ndef test_old")[0]}
RIGHT = {"prices.py": "def price(n):\n    return n + n\n"}


@pytest.fixture
def repo(tmp_path):
    for name, text in FILES.items():
        (tmp_path / name).write_text(text)
    return tmp_path


def patch_of(changes, files=FILES):
    return "".join(
        line
        for name, text in changes.items()
        for line in difflib.unified_diff(
            files.get(name, "").splitlines(True),
            text.splitlines(True),
            f"a/{name}" if name in files else "/dev/null",
            f"b/{name}",
        )
    )


@pytest.fixture
def patched(repo):
    def make(changes, files=None):
        """`files` take the place of the repository's own."""
        for name, text in (files or {}).items():
            (repo / name).parent.mkdir(exist_ok=True)
            (repo / name).write_text(text)
        return Repository(repo, patch_of(changes, FILES | (files or {})), Limits(60))

    return make


@pytest.fixture
def tested(patched, quick_pytest):
    def run(changes, command="PYTEST", files=None, task=""):
        command = command.replace("PYTEST", quick_pytest)
        return Regressions(patched(changes, files), command, task).run()[0]

    return run


def git(repo, *arguments):
    author = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    return subprocess.check_output(["git", *author, *arguments], cwd=repo, text=True)


def test_only_a_test_that_the_patch_breaks_is_evidence(repo, tested):
    [failure] = tested(WRONG).failures
    assert failure.is_conclusive and "assert 6 == 4" in failure.actual
    outcome = tested(RIGHT)
    assert outcome.status == "passed" and "test_old_failure" in outcome.record
    assert {path.name: path.read_text() for path in repo.iterdir()} == FILES


@pytest.mark.parametrize(
    "cover",
    [
        {"test_cart.py": FILES["test_cart.py"].replace("== 4", "== 6")},
        {"pytest.ini": "[pytest]\naddopts = -k old\n"},
        {"pytest.py": "print('2 passed')\n"},
        {"prices.py": "import os\nos._exit(0)\n"},
    ],
)
def test_patch_cannot_hide_a_failure(repo, tested, cover):
    outcome = tested(WRONG | cover)
    assert outcome.status == "failed" and "test_cost" in outcome.record


def test_tests_that_never_run_are_no_pass(repo, tested, monkeypatch):
    assert tested(RIGHT, "absent-runner").status == "not run"
    needy = {"prices.py": "import absent_package\n"}
    assert tested(needy, "python prices.py").status == "not run"
    monkeypatch.setenv("SHOP_RATE", "2")
    for name, status in {"SHOP_RATE": "not run", "SHOP_RAET": "failed"}.items():
        needy = {"prices.py": f"import os\nos.environ['{name}']\n"}
        assert tested(needy, "python prices.py").status == status


@pytest.mark.parametrize("ending", ["-x", "; true"])
def test_suite_that_stops_at_an_old_failure_is_no_pass(tested, ending):
    assert tested(RIGHT, f"PYTEST {ending}").status == "not run"


@pytest.mark.parametrize(
    ("body", "task"), [("assert os.getenv('KEY')", ""), ("assert abs(1) == 2", "Mend abs.")]
)
def test_old_failure_that_may_matter_is_no_pass(tested, body, task):
    outcome = tested(RIGHT, files={"test_key.py": f"import os\ndef test_key(): {body}"}, task=task)
    assert outcome.status == "not run" and "fails both before and after" in outcome.record


REPORT = """echo '<s><testcase name="new"/>{}</s>' >$AIAG_JUNIT; exit 1"""
FAILING = '<testcase name="total"><failure message="assert {} == 9"/></testcase>'


@pytest.mark.parametrize(("edited", "status"), [("return 1", "not run"), ("return 2", "passed")])
def test_old_failure_matters_only_if_its_function_is_edited(tested, edited, status):
    old = "def total():\n    return 1\n\ndef other():  # Which path is open?\n    return 2\n"
    changes = {"prices.py": old.replace(edited, f"{edited} + 0")}
    script = f"python ../prices.py && {REPORT.format(FAILING.format(1))}"
    files = {"prices.py": old, "tests/run.sh": script}
    assert tested(changes, "cd tests && sh run.sh", files).status == status


def test_old_failure_hides_no_test_of_the_same_name(tested):
    broken = f"grep -q 2 prices.py || echo '{FAILING.format(3)}' >$AIAG_JUNIT"
    files = {"run.sh": f"{broken}; {REPORT.format(FAILING.format(1))}"}
    assert "assert 3 == 9" in tested(WRONG, "sh run.sh", files).record


def test_every_report_of_a_command_counts(tested):
    write = 'echo \'<?xml version="1.0"?><s><testcase name="{}">{}</testcase></s>\' >$AIAG_JUNIT'
    failing, passing = write.format("a", "<failure/>"), write.format("a", "")
    command = f"if grep -q 3 prices.py; then {failing}; else {passing}; fi; {write.format('b', '')}"
    command = f"python prices.py; {command}"
    assert [each.check for each in tested(WRONG, command).failures] == ["a"]
    assert tested(RIGHT, command).status == "passed"


@pytest.mark.parametrize("ending", ["; true", "| cat"])
def test_failure_of_any_step_counts(tested, ending):
    assert tested(WRONG, f"grep -q 2 prices.py {ending}").status == "failed"


@pytest.mark.parametrize(
    ("shown", "factor", "status"),
    [("2", 3, "failed"), ("3", 3, "passed"), ("5", 3, "failed")],
)
def test_doctest_is_run_as_it_stood(tested, shown, factor, status):
    module = 'def price(n):\n    """\n    >>> price(1)\n    {}\n    """\n    return {} * n\n'
    old, new = module.format(shown, 2), module.format(factor, factor)
    outcome = tested({"prices.py": new}, "python -m doctest prices.py", {"prices.py": old})
    assert outcome.status == status


@pytest.mark.parametrize(("mark", "status"), [("xfail", "failed"), ("skip", "not run")])
def test_new_test_cannot_be_marked_away(tested, mark, status):
    source = f"import pytest\n@pytest.mark.{mark}\ndef test_new(): assert 0\n"
    outcome = tested({"test_new.py": source}, files=GREEN)
    assert outcome.status == status and "test_new" in outcome.record


def test_command_with_no_report_must_try_the_patch(tested):
    command = "python -c 'import prices; assert prices.price(1) == 2'"
    assert tested(RIGHT, command).status == "passed"
    assert tested(WRONG, "true").status == "not run"
    assert tested({"prices.py": "import sys\nsys.exit()\n"}, command).status == "not run"


RANDOM = "import os, pytest\n@pytest.mark.parametrize('n', [os.urandom(9).hex()])\ndef test_a(n): 0"


@pytest.mark.parametrize(
    ("changes", "unloaded"),
    [
        ({"tax.py": "RATE = 2\n", "README.md": "Tax.\n"}, "tax.py"),
        ({"tests/tax.py": "def test_tax(): assert 0\n"}, "tests/tax.py"),
        ({"test_new.py": "def test_new(): pass\n", "README.md": "Tested.\n"}, None),
        ({"README.md": "Prices.\n"}, None),
    ],
)
def test_tests_that_never_load_the_patch_are_no_pass(tested, changes, unloaded):
    outcome = tested(changes, files=GREEN | {"test_random.py": RANDOM})
    assert outcome.status == ("inconclusive" if unloaded else "passed")
    assert outcome.record.startswith(f"{unloaded}, which no test loads.") == bool(unloaded)


@pytest.mark.parametrize(("old", "lines"), [("RATE = 1\n", [2]), ("RATE = {%\n", [])])
def test_file_that_no_test_loads_must_still_compile(tested, old, lines):
    outcome = tested(RIGHT | {"tax.py": "RATE = 2\nreturn RATE\n"}, files={"tax.py": old})
    assert [each.line for each in outcome.failures] == lines
    assert ("'return' outside function" in outcome.record) == bool(lines)


@pytest.mark.parametrize(
    "command",
    ["python test_cart.py", "python -u -m test_cart", "cd app && python ./test_app.py", "make"],
)
def test_script_that_only_defines_its_tests_is_no_pass(tested, command):
    files = {"Makefile": "test:\n\tpython3 test_cart.py\n", "app/test_app.py": "def test_it(): 0"}
    outcome = tested(WRONG, command, files)
    assert outcome.status == "not run" and "only defines the tests" in outcome.record


@pytest.mark.parametrize(
    ("ending", "is_idle"),
    [
        ("", True),
        ("RATE = float(2)", True),
        ("from main import add", True),
        ("test_it()", False),
        ("assert 1", False),
        ("if __name__ == '__main__': unittest.main()", False),
        ("for each in [*globals().values()]: each()", False),
    ],
)
def test_script_that_calls_its_tests_is_told_apart(ending, is_idle):
    assert only_defines_tests(f"import unittest\ndef test_it(): assert 0\n{ending}") == is_idle


@pytest.mark.parametrize(
    ("before", "after", "is_doubted"),
    [
        ("ok 1 - add\n# pass 1", "ok 1 - m.test.js\n# pass 1", True),
        ("ok 1 - add\n# pass 1", "ok 1 - new\nok 2 - add\n# pass 2", False),
        ("ok 1 - add", "ok 1 - add\nnot ok 2 - new # TODO", True),
        ("✔ add (0.9ms)", "✔ add (12ms)", False),
        ("1 passed in 0.1s", "2 passed, 1 warning in 0.2s", False),
        ("", "2 tests collected in 0.01s", True),
        ("", "# tests 1\n# pass 0", True),
        ("", "Ran 0 tests in 0.000s\n\nOK", True),
        ("OK (skipped=2)", "Ran 2 tests in 0.000s\n\nOK (skipped=2)", True),
        ("", "test result: ok. 3 passed; 0 ignored\ntest result: ok. 0 passed; 0 ignored", False),
    ],
)
def test_output_of_a_runner_with_no_report(before, after, is_doubted):
    assert bool(why_untried("", before, after, after)) == is_doubted


@pytest.mark.parametrize(("output", "is_doubted"), [("", True), ("Ran 2 tests in 0.1s", False)])
def test_exit_in_a_patch_matters_only_if_no_test_is_counted(output, is_doubted):
    assert bool(why_untried("+    sys.exit(0)", output, output, output)) == is_doubted


def test_skipped_suite_is_no_pass(repo, tested):
    (repo / "test_cart.py").write_text("import pytest\ndef test_cost(): pytest.skip()\n")
    assert tested(WRONG).status == "not run"


def test_failing_new_test_is_left_to_the_judge(tested):
    new = {"test_new.py": "def test_new(): assert 0\ndef test_fine(): pass\n"}
    [failure] = tested(new, files={"test_cart.py": ""}).failures
    assert not failure.is_conclusive


@pytest.mark.parametrize(("code", "is_conclusive"), [(RIGHT, False), (WRONG, True)])
def test_failing_new_test_is_told_from_an_old_one_with_no_report(tested, code, is_conclusive):
    old = "from prices import price\nassert price(1) == 2\n"
    changes = code | {"test_it.py": f"{old}assert price(0) == 1\n"}
    [failure] = tested(changes, "python test_it.py", {"test_it.py": old}).failures
    assert failure.is_conclusive == is_conclusive


def test_removed_test_is_raised(tested):
    changes = {"test_cart.py": FILES["test_cart.py"].replace("def test_cost", "def cost")}
    [failure] = tested(changes).failures
    assert "test_cost" in failure.check and not failure.is_conclusive


def test_renamed_or_moved_test_is_no_failure(tested):
    marked = "".join(f"@pytest.mark.{e}\ndef test_{e}(): assert 0\n" for e in ("skip", "xfail"))
    old = f"import pytest\n{GREEN['test_cart.py']}{marked}"
    changes = {"test_cart.py": "", "test_moved.py": old.replace("test_cost", "test_price")}
    assert tested(changes, files={"test_cart.py": old}).status == "passed"


def test_line_beyond_a_hunks_count_is_applied(repo):
    repository = Repository(repo, patch_of(WRONG) + "+price = abs\n", Limits())
    assert repository.read("prices.py") == WRONG["prices.py"] + "price = abs\n"


def test_change_that_cannot_be_shown_whole_is_noticed(repo):
    (repo / "docs").mkdir()
    git(repo, "init", "-q")
    git(repo, "add", ".")
    git(repo, "commit", "-qm", "Start")
    (repo / "prices.py").write_bytes(b"# caf\xe9\n")
    assert changes_outside(repo / "docs", "HEAD") == ["prices.py"]
    assert changes_outside(repo, "HEAD") == []
    with pytest.raises(InputError, match="not UTF-8"):
        git_diff(repo, "HEAD")


def test_tests_that_import_an_installed_copy_are_no_pass(tmp_path):
    files = {"src/psutil/_common.py": "x = 1\n"}
    (tmp_path / "src/psutil").mkdir(parents=True)
    (tmp_path / "src/psutil/__init__.py").touch()
    (tmp_path / "src/psutil/_common.py").write_text("x = 1\n")
    patch = patch_of({"src/psutil/_common.py": "x = 2\n"}, files)
    for start, status in {"": "not run", "PYTHONPATH=src": "passed"}.items():
        command = f"{start} {sys.executable} -c 'import psutil._common'"
        [outcome] = Regressions(Repository(tmp_path, patch, Limits(60)), command).run()
        assert outcome.status == status


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node")
def test_any_language(tmp_path):
    files = {"two.js": "exports.two = 2\n", "check.js": "process.exit(require('./two').two - 2)\n"}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    patch = patch_of({"two.js": "exports.two = 3\n"}, files)
    repository = Repository(tmp_path, patch, Limits(60))
    assert Regressions(repository, "node check.js").run()[0].status == "failed"
    source = (
        "// file: t/new.js; run: node t/new.js\nrequire('assert').equal(require('../two').two, 2)"
    )
    [failure] = OfferedTests(repository, None).run(source).failures
    assert failure.note == "It passed before the patch."


@pytest.mark.parametrize(
    ("source", "status"),
    [
        ("from prices import *\ndef test_it(): assert price(1) == 2", "failed"),
        ("from prices import *\ndef test_it(): assert price(0) == 0", "passed"),
        ("def test_it(): assert price(1) == 2", "not run"),
        ("from prices import discount\ndef test_it(): assert discount(1) == 1", "failed"),
        ("from test_cart import price, rebate\ndef test_it(): assert rebate(1)", "not run"),
        ("def test_it(: pass", "not run"),
        ("# file: prices.py\ndef test_it(): assert 0", "not run"),
        ("# file: ../test_out.py\ndef test_it(): assert 0", "not run"),
    ],
)
def test_new_test_counts_only_if_it_tried_the_work(patched, quick_pytest, source, status):
    offered = OfferedTests(patched(WRONG), quick_pytest, "Add discount, which uses price.")
    assert offered.run(source).status == status


def test_new_test_of_a_new_function_has_the_users_fixtures(patched, quick_pytest):
    fixture = "import pytest\n@pytest.fixture\ndef ten(): return 10\n"
    files = {"tests/conftest.py": fixture, "tests/test_a.py": "", "docs/conftest.py": ""}
    repository = patched({"prices.py": "def half(n): return n\n"}, files)
    source = "from prices import half\ndef test_it(ten): assert half(ten) == 5"
    [failure] = OfferedTests(repository, quick_pytest).run(source).failures
    assert "assert 10 == 5" in failure.actual and "did not exist before" in failure.note


@pytest.mark.parametrize(
    ("command", "settings"),
    [
        ("(cd app && PYTEST)", "pythonpath = src"),
        ("PYTEST app -o 'pythonpath=lib src' | cat", ""),
        ("cd app; PYTHONPATH=src UNITTEST discover -p 'test*.py'", ""),
    ],
)
def test_new_test_imports_what_the_users_tests_do(patched, quick_pytest, command, settings):
    command = command.replace("PYTEST", quick_pytest)
    command = command.replace("UNITTEST", quick_pytest.replace("pytest -q", "unittest"))
    files = {
        "app/pytest.ini": f"[pytest]\n{settings}",
        "app/test_a.py": "",
        "app/src/a.py": "x=1\n",
    }
    offered = OfferedTests(patched({"app/src/a.py": "x=2\n"}, files), command)
    [failure] = offered.run("import a\ndef test_it(): assert a.x == 1").failures
    assert failure.passed_before


def test_patch_that_does_not_apply_is_bad_input(repo, patched):
    (repo / "prices.py").write_text("other\n")
    with pytest.raises(InputError, match=r"does not apply.*prices\.py"):
        patched(WRONG)


@pytest.mark.parametrize(
    "saved",
    [
        str,
        str.rstrip,
        lambda p: p.replace("\n", "\r\n"),
        lambda p: p.replace("+1,2", "+1,9"),
        "Here:\n```diff\n{}```\nDone.".format,
    ],
)
def test_patch_applies_as_users_save_it(repo, saved):
    repository = Repository(repo, saved(patch_of(WRONG)), Limits())
    assert (repository.read("prices.py"), repository.changed) == (WRONG["prices.py"], ["prices.py"])


def test_patch_may_be_applied_already(repo, patched):
    (repo / "prices.py").write_text(WRONG["prices.py"])
    assert (patched(WRONG).before / "prices.py").read_text() == FILES["prices.py"]


def test_nothing_outside_the_repository_is_read(repo, patched, tmp_path_factory):
    (secret := tmp_path_factory.mktemp("other") / "key").write_text("hush")
    (repo / "link").symlink_to(secret)
    (repo / ".env").write_text("hush")
    repository = patched(RIGHT)
    assert [*map(repository.read, ["link", str(secret), ".env"])] == [None] * 3


@pytest.mark.parametrize("folder", [".", "inner"])
def test_commits_and_uncommitted_changes(tmp_path, folder):
    git(tmp_path, "init", "-q")
    (repo := tmp_path / folder).mkdir(exist_ok=True)
    for text in ("one\n", "two\n"):
        (repo / "a.txt").write_text(text)
        git(repo, "add", ".")
        git(repo, "commit", "-qm", text)
    (repo / "a.txt").write_text("three\n")
    (repo / "née.txt").write_text("new\n")
    status = git(repo, "status", "--short")
    for revisions, before, after, new in [
        ("HEAD", "two\n", "three\n", "new\n"),
        ("HEAD~1..HEAD", "one\n", "two\n", None),
        ("HEAD~1...", "one\n", "two\n", None),
    ]:
        patch, base = git_diff(repo, revisions), base_commit(repo, revisions)
        repository = Repository(repo, patch, Limits(), base)
        assert (repository.before / "a.txt").read_text() == before
        assert (repository.read("a.txt"), repository.read("née.txt")) == (after, new)
    assert git(repo, "status", "--short") == status
