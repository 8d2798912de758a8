"""Run the user's tests before and after a patch, and say what that shows of the patch."""

import os
import re
import shlex
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import accumulate
from pathlib import Path, PurePosixPath

from aiag.sandbox.toolchain import PYTHON, readable_paths
from aiag.works import unreported
from aiag.works.doctests import with_old_doctests
from aiag.works.outcomes import Failure, Outcome, failed, shortened
from aiag.works.repository import Repository
from aiag.works.suite import NO_NETWORK, Results

_NEW_TEST = "The patch adds this test. It ran with no network, git history or variables."
_ASK_FOR_REPORT = "A JUnit report in $AIAG_JUNIT would show what ran."
_PROSE = (".md", ".rst", ".txt", ".adoc")
_TEST_SETUP = re.compile(
    r"(^|/)(tests?|testing|__tests__|spec|testdata|t)/|(^|/)(test_|tests?\.|conftest\.)"
    r"|(^|/)(check|run[-_]?tests?)[\w-]*\.sh$"
    r"|[._](test|spec)\.\w+$|Tests?\.\w+$|\.pth$|(^|/)\.?(site|user)customize\.py$"
    r"|(^|/)(\.?pytest\.(ini|toml)|tox\.ini|setup\.cfg|pyproject\.toml|noxfile\.py|package\.json"
    r"|(jest|vitest|vite|karma)\.conf.*|\.mocharc.*|\.rspec|[Mm]akefile|[Jj]ustfile|Rakefile"
    r"|Cargo\.toml|pom\.xml|build\.gradle.*|phpunit\.xml.*)$"
)
_STOPPED_EARLY = re.compile(r"stopping after \d+ failures|Interrupted: ")
_FAILED_ASSERTION = re.compile(r"(^|`: )(assert |AssertionError)")
_REACHES_OUT = re.compile(
    r"(?i)\b(environ|getenv|env|expanduser|pathlib|glob|getuid|getpass|locale|dotenv|subprocess"
    r"|socket|https?|urllib|requests|ImportError)\b"
    r"|\b(open|exists|home|path|which|system|connect|fetch)(\(|\.\w)"  # These are English too.
)


class Regressions:
    """`command` runs the repository's tests."""

    def __init__(self, repository: Repository, command: str, task: str = "") -> None:
        self._repo, self._command, self._task = repository, command, task

    def run(self) -> list[Outcome]:
        """A judge may dismiss a failure, so all else that stands against the patch comes too."""
        repo, command = self._repo, self._command
        before, after = (repo.run(tree, command) for tree in (repo.before, repo.after))
        if not any(each.run.ok or each.passed for each in (before, after)):
            why = f"`{command}` fails both before and after the patch. {after.summary}"
            return [Outcome("not run", why)]
        if broken := _broken(before, after):
            if not (broken := _broken(before, repo.run(repo.after, command))):
                return [Outcome("not run", f"`{command}` failed once and then passed.")]
            if all(map(self._needs_more_than_the_sandbox_has, broken)):
                why = "The patch needs a package, a variable or a network that the sandbox lacks."
                return [Outcome("not run", f"{why} {broken[0].actual}")]
        breaks = [failed(f"The patch breaks `{command}`.", _with(broken, is_conclusive=True))]
        if broken and after.failed.keys() & _scopes(before.passed):
            return breaks
        old = self._run_old_tests() or after
        if broken and not (after.failed or old.run.ok):  # No report says which test it was.
            return breaks
        outcomes = []
        broken += filter(None, map(after.expected_to_fail.get, _newly_skipped(before, after)))
        if broken:  # A new test may need what the sandbox lacks, so a judge rules on it.
            headline = "The patch fails a test that it adds."
            outcomes.append(failed(headline, _with(broken, note=_NEW_TEST)))
        if hidden := self._hidden_failures(before, after, old):
            headline = "The patch passes only because tests changed or did not run."
            outcomes.append(failed(headline, hidden))
        if invalid := [*self._syntax_errors(after)]:
            outcomes.append(failed("Python cannot compile a patched file.", invalid))
        if why_not := self._why_untried(before, after, old):
            outcomes.append(Outcome("not run", why_not))
        return outcomes or [self._credit(after)]

    def _credit(self, after: Results) -> Outcome:
        """What it is worth that no test broke: nothing, if none loads the patched files."""
        repo, command = self._repo, self._command
        record = f"`{command}` passes after the patch."
        if after.failed:
            record = f"The patch breaks no test. Failed before it too: {_listed(after.failed)}."
        record += f" Skipped before it too: {_listed(after.skipped)}." * bool(after.skipped)
        patched = [e for e in repo.changed if repo.read(e) is not None and not e.endswith(_PROSE)]
        code = [name for name in patched if not self._is_test_setup(name)] or patched
        has_run_tests = after.passed or unreported.says_tests_ran(after.run.output)
        if code and not self._ignores(code, after):
            return Outcome("passed", record)
        if not has_run_tests:
            why = f"`{command}` passes whatever the patched files hold."
            return Outcome("not run", f"{why} {_ASK_FOR_REPORT}")
        if code:
            return Outcome("inconclusive", f"{_listed(code)}, which no test loads. {record}")
        return Outcome("passed", record)

    def _syntax_errors(self, after: Results) -> Iterator[Failure]:
        """In files that no test loads. The user's Python confirms each, since ours may be older."""
        repo = self._repo
        for name in (each for each in repo.changed if each.endswith(".py")):
            old, new = map(_syntax_error, repo.versions(name))
            if new and not old:
                compiled = repo.run(repo.after, f"{PYTHON} -m py_compile ./{shlex.quote(name)}")
                if not compiled.run.ok and self._ignores([name], after):
                    check = f"{name} must be valid Python."
                    yield Failure(check=check, actual=compiled.summary, line=new.lineno)

    def _run_old_tests(self) -> Results | None:
        """Run the patched code with the tests and their settings as they were, if they differ."""
        repo, whole, modules = self._repo, [], {}
        for name in repo.changed:
            old, new = repo.versions(name)
            has_doctest = re.search(r"""(?m)^[ \t"']*>>> """, old)
            if has_doctest and name.endswith(".py") and not _TEST_SETUP.search(name):
                if (module := with_old_doctests(old, new)) != new:
                    modules[name] = module
            elif has_doctest or self._is_test_setup(name):
                whole.append(name)
        if not (whole or modules):
            return None
        with repo.with_old_files(whole) as tree:
            return repo.run(tree, self._command, modules)

    def _hidden_failures(self, before: Results, after: Results, old: Results) -> list[Failure]:
        """Old tests that fail or no longer run, though the patch's own suite does not show it."""
        broken = [each for each in _broken(before, old) if each not in after.failed.values()]
        gone: Counter[str] = Counter()
        # A test that was only renamed has run under its old name.
        for each in (old, after) if len(after.passed) < len(before.passed) else (old,):
            if not self._is_cut_short(each):
                gone |= _cases(before.passed) - _cases({*each.passed, *each.failed, *old.failed})
        if gone:
            check = f"These tests run: {_listed(gone)}"
            broken.append(Failure(check=check, actual="They are skipped, or gone."))
        unfixed = [e for n, e in old.failed.items() if n in before.failed and n not in after.failed]
        if after.run.ok and not (before.run.ok or old.run.ok or old.failed):
            unfixed = [Failure(check="The test command", actual=old.summary)]
        # If no expectation failed, it was the test that was broken.
        unfixed = [each for each in unfixed if re.search("(?i)assert|expected", each.actual)]
        return [
            *_with(broken, note="It passed as it stood before the patch.", passed_before=True),
            *_with(unfixed, note="It failed before too. The patch edits or removes the test."),
        ]

    def _why_untried(self, before: Results, after: Results, old: Results) -> str | None:
        """Why the tests may not have tried the patch."""
        if self._is_cut_short(after):
            return f"`{self._command}` did not finish. {after.summary}"
        for name in sorted(before.failed.keys() & after.failed.keys()):
            if not self._is_unrelated(name, before.failed[name], after.failed[name]):
                why = f"{name} fails both before and after the patch, so it may not have tried it."
                return f"{why} Mend it, or leave it out of the command. {after.failed[name].actual}"
        if after.skipped and not after.passed:
            return f"`{self._command}` skips its tests in the sandbox."
        if skipped := {*_newly_skipped(before, after)} - {*before.passed, *after.expected_to_fail}:
            return f"The patch adds tests that are skipped in the sandbox: {_listed(skipped)}."
        if installed := self._installed_copy_in_use(after):
            why = f"The tests import {installed}, and not the patched file."
            return f"{why} Start their command with PYTHONPATH=src, or the like."
        if edited := next(filter(self._edits_inline_test, self._repo.changed), None):
            return f"The patch edits a test inside {edited}, which cannot be run as it stood."
        return None if after.passed or after.failed else self._read_output(before, after, old)

    def _is_cut_short(self, results: Results) -> bool:
        """A failure may keep the later tests from running."""
        run, command = results.run, re.sub(r"\bcd \S+", "", self._command)
        has_steps = re.search(r"test.*(&&|;|\n).", command)
        stops = run.stopped or not results.failed or has_steps or _STOPPED_EARLY.search(run.output)
        return bool(stops) and not run.ok

    def _is_unrelated(self, name: str, before: Failure, after: Failure) -> bool:
        """Whether an old failure is neither the patch's concern nor the sandbox's doing.

        No test runs outside the sandbox, so that is known only of code that looks at nothing there.
        """
        repo = self._repo
        used = "|".join([re.escape(_function(name)), *re.findall(r"(\w+)\(", after.check)])
        # In a changed line, or above an indented one: the diff's other context is no concern.
        edit = rf"(?m)^[+-].*\b({used})\b|\b({used})\b.*\n([ +-]([ \t].*)?\n)*?[+-][ \t]+\S"
        is_named = re.search(rf"\b({used}|[Ff]ail\w*)\b", self._task) or re.search(edit, repo.patch)
        kinds = {".py", *(PurePosixPath(each).suffix for each in repo.changed)}
        code = (repo.read(each) or "" for each in repo.files if PurePosixPath(each).suffix in kinds)
        is_same = before.actual == after.actual and _FAILED_ASSERTION.search(after.actual)
        return bool(is_same) and not is_named and not any(map(_REACHES_OUT.search, code))

    def _edits_inline_test(self, name: str) -> bool:
        """Rust keeps tests in the file that they test."""
        (old, new), assertion = self._repo.versions(name), re.compile(r"\bassert\w*!.*")
        has_tests = name.endswith(".rs") and ("#[test]" in old or "```" in old)
        is_edited = has_tests and {*assertion.findall(old)} - {*assertion.findall(new)}
        return bool(is_edited) and not _TEST_SETUP.search(name)

    def _read_output(self, before: Results, after: Results, old: Results) -> str | None:
        """Why a command that wrote no report may have passed without trying the patch."""
        repo = self._repo
        # Old tests that fail print less, and are a matter for the judge.
        outputs = (each.run.output for each in (before, after, old if old.run.ok else before))
        if why := unreported.why_untried(repo.patch, *outputs):
            return f"`{self._command}` {why}. {_ASK_FOR_REPORT}"
        # `make` prints the commands that it runs.
        for name in unreported.scripts(f"{self._command}\n{after.run.output}", repo.files):
            if unreported.only_defines_tests(repo.read(name) or ""):
                return f"`{self._command}` only defines the tests in {name}: run them with pytest."
        return None

    def _ignores(self, files: Iterable[str], after: Results) -> bool:
        """Whether the tests give the same results with nonsense in these files."""
        nonsense = dict.fromkeys(files, ") not code (\n")
        # One more failure settles it, so pytest need not go on.
        stop_early = f'PYTEST_ADDOPTS="$PYTEST_ADDOPTS --maxfail={len(after.failed) + 1}"'
        results = self._repo.run(self._repo.after, f"{stop_early}\n{self._command}", nonsense)
        return (results.run.ok, _cases(results.passed)) == (after.run.ok, _cases(after.passed))

    def _installed_copy_in_use(self, after: Results) -> Path | None:
        """An installed copy of a patched module, if the tests never miss the patched one."""
        repo, own = self._repo, self._repo.folder.resolve()
        folders = [each for each in readable_paths(self._command) if each not in (own, own / "src")]
        copies = {
            name: copy
            for name in repo.changed
            if name.endswith(".py") and not self._is_test_setup(name) and repo.read(name)
            for folder in folders
            if (copy := folder / name.removeprefix("src/")).is_file()
        }
        return next(iter(copies.values())) if copies and self._ignores(copies, after) else None

    def _needs_more_than_the_sandbox_has(self, failure: Failure) -> bool:
        missing = re.search(
            r"(?:No module named|Cannot find (?:module|package)) '([\w@-]+)", failure.actual
        )
        is_own = missing and any(self._repo.before.rglob(f"{missing[1]}*"))
        is_unset = os.environ.keys() & re.findall(r"KeyError: '([A-Z]\w+)'", failure.actual)
        return bool(NO_NETWORK.search(failure.actual) or is_unset or (missing and not is_own))

    def _is_test_setup(self, name: str) -> bool:
        """Also a script that the command runs, or a new module that would shadow the runner."""
        words = {word.removeprefix("./") for word in re.findall(r"[\w./-]+", self._command)}
        is_new = not (self._repo.before / PurePosixPath(name).parts[0]).exists()
        shadows = is_new and re.split(r"[./]", name)[0] in words
        return bool(_TEST_SETUP.search(name)) or name in words or shadows


def _broken(before: Results, after: Results) -> list[Failure]:
    """Tests that fail now, and either passed before or are new."""
    if broken := [each for name, each in after.failed.items() if name not in before.failed]:
        return broken
    is_broken = before.run.ok and not after.run.ok
    return [Failure(check="The test command", actual=after.summary)] if is_broken else []


def _syntax_error(source: str) -> SyntaxError | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            compile(source, "", "exec", dont_inherit=True)
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        return error if isinstance(error, SyntaxError) else SyntaxError()
    return None


def _newly_skipped(before: Results, after: Results) -> list[str]:
    """Not those that only moved to another file or class, or have other parameters."""
    moved = {*map(_function, before.skipped - after.skipped)}
    return sorted(each for each in after.skipped - before.skipped if _function(each) not in moved)


def _function(test: str) -> str:
    return test.partition("[")[0].rpartition(".")[2]


def _with(failures: list[Failure], **fields: object) -> list[Failure]:
    return [each.model_copy(update=fields) for each in failures]


def _cases(tests: Iterable[str]) -> Counter[str]:
    """How many cases each test has. Their parameters may be random."""
    return Counter(name.partition("[")[0] for name in tests)


def _listed(tests: Iterable[str]) -> str:
    return shortened(", ".join(sorted(tests)), 300)


def _scopes(tests: Iterable[str]) -> Iterator[str]:
    """Each test's name, and those of its class and module, which can fail to load."""
    for name in tests:
        yield from accumulate(name.split("."), "{}.{}".format)
