import difflib
import shutil
import subprocess
import sys

import pytest

from aiag.errors import InputError
from aiag.sandbox import Limits
from aiag.works.patches import base_commit, changes_outside, git_diff
from aiag.works.repository import Repository, TestFile

FILES = {
    "prices.py": "def price(n):\n    return 2 * n\n",
    "test_cart.py": "from prices import price\n\ndef test_cost():\n    assert price(2) == 4\n"
    "\ndef test_old_failure():\n    assert False\n",
}
WRONG = {"prices.py": "def price(n):\n    return 3 * n\n"}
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
def patched(repo, quick_pytest):
    return lambda changes, test=quick_pytest: Repository(repo, patch_of(changes), test, Limits(60))


def git(repo, *arguments):
    author = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    return subprocess.check_output(["git", *author, *arguments], cwd=repo, text=True)


def test_only_a_test_that_the_patch_breaks_is_evidence(repo, patched):
    [failure] = patched(WRONG).run_tests().failures
    assert failure.is_conclusive and "assert 6 == 4" in failure.actual
    outcome = patched(RIGHT).run_tests()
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
def test_patch_cannot_hide_a_failure(repo, patched, cover):
    outcome = patched(WRONG | cover).run_tests()
    assert outcome.status == "failed" and "test_cost" in outcome.record


def test_tests_that_never_run_are_no_pass(repo, patched):
    assert patched(RIGHT, "absent-runner").run_tests().status == "not run"
    needy = {"prices.py": "import absent_package\n"}
    assert patched(needy, "python prices.py").run_tests().status == "not run"


@pytest.mark.parametrize("ending", ["-x", "&& false"])
def test_suite_that_stops_at_an_old_failure_is_no_pass(patched, quick_pytest, ending):
    assert patched(RIGHT, f"{quick_pytest} {ending}").run_tests().status == "not run"


def test_skipped_suite_is_no_pass(repo, patched):
    (repo / "test_cart.py").write_text("import pytest\ndef test_cost(): pytest.skip()\n")
    assert patched(WRONG).run_tests().status == "not run"


def test_failing_new_test_is_left_to_the_judge(patched):
    [failure] = patched({"test_new.py": "def test_new(): assert 0\n"}).run_tests().failures
    assert not failure.is_conclusive


def test_removed_test_is_raised(patched):
    changes = {"test_cart.py": FILES["test_cart.py"].replace("def test_cost", "def cost")}
    [failure] = patched(changes).run_tests().failures
    assert "test_cost" in failure.check and not failure.is_conclusive


def test_line_beyond_a_hunks_count_is_applied(repo):
    repository = Repository(repo, patch_of(WRONG) + "+price = abs\n", None, Limits())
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
        assert Repository(tmp_path, patch, command, Limits(60)).run_tests().status == status


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node")
def test_any_language(tmp_path):
    files = {"two.js": "exports.two = 2\n", "check.js": "process.exit(require('./two').two - 2)\n"}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    patch = patch_of({"two.js": "exports.two = 3\n"}, files)
    repository = Repository(tmp_path, patch, "node check.js", Limits(60))
    assert repository.run_tests().status == "failed"
    source = (
        "// file: t/new.js; run: node t/new.js\nrequire('assert').equal(require('../two').two, 2)"
    )
    [failure] = repository.run_new_test(TestFile.parse(source)).failures
    assert failure.note == "It passed before the patch."


@pytest.mark.parametrize(
    ("source", "status"),
    [
        ("from prices import *\ndef test_it(): assert price(1) == 2", "failed"),
        ("from prices import *\ndef test_it(): assert price(0) == 0", "passed"),
        ("def test_it(): assert price(1) == 2", "not run"),
        ("def test_it(: pass", "not run"),
        ("# file: prices.py\ndef test_it(): assert 0", "not run"),
        ("# file: ../test_out.py\ndef test_it(): assert 0", "not run"),
    ],
)
def test_new_test_counts_only_if_it_tried_the_work(repo, patched, source, status):
    assert patched(WRONG).run_new_test(TestFile.parse(source)).status == status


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
    repository = Repository(repo, saved(patch_of(WRONG)), None, Limits())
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
        repository = Repository(repo, patch, None, Limits(), base)
        assert (repository.before / "a.txt").read_text() == before
        assert (repository.read("a.txt"), repository.read("née.txt")) == (after, new)
    assert git(repo, "status", "--short") == status
