"""Run a test that a player offers against a patch."""

import re
import shlex
from collections import Counter
from dataclasses import dataclass
from pathlib import PurePosixPath

from aiag.works.outcomes import Failure, Outcome, failed
from aiag.works.repository import Repository
from aiag.works.suite import NO_NETWORK, Results

DEFAULT_TEST_FILE = "test_aiag_objection.py"

_HEADER = re.compile(r"\W*file: *(?P<file>[^\s;]+)(?: *;? *run: *(?P<command>.+))?")
_NO_NAME = re.compile(r"cannot import name '(\w+)'")
_NO_MODULE = re.compile(r"(?:No module named|Cannot find module) '([\w./]*?)(\w+)(?:\.\w?js)?'")
_UNDEFINED = re.compile("ImportError|NameError|no attribute|not a function|Cannot find module")


@dataclass(frozen=True)
class TestFile:
    """A player's test. Its first line may be a comment such as `# file: PATH; run: COMMAND`."""

    __test__ = False  # Pytest would collect it by its name.

    source: str
    path: str = DEFAULT_TEST_FILE
    command: str | None = None


class OfferedTests:
    """`command` runs the repository's own tests, which these are run like."""

    def __init__(self, repository: Repository, command: str | None, task: str = "") -> None:
        self._repo, self._command, self._task = repository, command or "", task

    def parse(self, text: str) -> TestFile:
        """A test with no path goes among the user's own, to get their fixtures and settings."""
        source = re.sub(r"\A\s*```\w*\n|```\s*\Z", "", text).strip() + "\n"
        if header := _HEADER.match(source.partition("\n")[0]):
            return TestFile(source, header["file"], header["command"])
        paths = [*map(PurePosixPath, self._repo.files)]
        with_fixtures = {each.parent for each in paths if each.name == "conftest.py"}
        tests = [e for e in paths if e.match("test_*.py") or e.match("*_test.py")]
        words = re.findall(r"[\w./-]+", self._command)
        named = [each for each in tests if any(map(each.is_relative_to, words))]
        served = [each for each in named or tests if with_fixtures & {*each.parents}]
        folders = Counter(each.parent for each in served or named or tests)
        folder = max(folders, key=folders.__getitem__, default=PurePosixPath())
        return TestFile(source, str(folder / DEFAULT_TEST_FILE))

    def run(self, text: str) -> Outcome:
        """Run it after the patch, and if it fails, before the patch too."""
        repo, test = self._repo, self.parse(text)
        path = PurePosixPath(test.path)
        if path.is_absolute() or ".." in path.parts or not repo.is_free(test.path):
            return Outcome("not run", f"A test must be a new file of the repository: {test.path}")
        if not (test.command or path.suffix == ".py"):
            return Outcome("not run", "Its first line must say `file: PATH; run: COMMAND`.")
        command = test.command or self._pytest_command(test.path)
        after = repo.run(repo.after, command, {test.path: test.source})
        if after.skipped and not (after.passed or after.failed):
            return Outcome("not run", "The test is skipped.")
        if after.run.ok:
            return Outcome("passed", "The test passes after the patch.")
        before = repo.run(repo.before, command, {test.path: test.source})
        failures = []
        for name, failure in (after.failed or {"": _whole(after, test)}).items():
            earlier = before.failed.get(name) if name else _whole(before, test)
            update: dict[str, object] = {"note": "It failed before the patch too."}
            if name in before.passed or before.run.ok:
                update = {"note": "It passed before the patch.", "passed_before": True}
            elif lacking := self._lacking(failure.actual if name else after.run.output):
                note = f"The task names {lacking}, which the patched repository does not define."
                update = {"note": note, "check": test.source}
            elif _is_own_fault(failure, after, is_pytest=not test.command):
                continue
            elif not earlier or _UNDEFINED.search(earlier.actual):
                update = {"note": "What it tests did not exist before the patch."}
            failures.append(failure.model_copy(update=update))
        if not failures:
            causes = [each.actual for each in after.failed.values()] or [after.summary]
            return Outcome("not run", f"The test itself is broken. {causes[0]}")
        return failed("The test fails after the patch.", failures)

    def _lacking(self, error: str) -> str | None:
        """What a test could not import, if the task names it and no file defines it."""
        repo = self._repo
        if found := _NO_NAME.search(error):
            name, named = found[1], rf"\b{found[1]}\b"
            code = (repo.read(each) or "" for each in repo.files if each.endswith(".py"))
            exists = any(re.search(rf"(?m)\b(def|class) {name}\b|^{name} *[:=]", e) for e in code)
        elif found := _NO_MODULE.search(error):
            parent, name = found.groups()
            # The task may as well name a package that the sandbox lacks.
            named = rf"\b{name}\b" if parent else rf"\b{name}\.py|\bnew module `?{name}\b"
            exists = any(name in re.split("[./]", each) for each in repo.files)
        else:
            return None
        return name if re.search(named, self._task) and not exists else None

    def _pytest_command(self, path: str) -> str:
        """Keep the folder, variables and settings of the user's command, but not its tests."""
        runner = "python -m pytest"
        if found := re.search(r"(?<![\w-])(pytest|unittest)(?![^\s;)])([^;&|)\n]*)", self._command):
            start = self._command[: found.start()].lstrip("( ")
            settings = re.findall(r""" -[cop] (?:'.*?'|".*?"|\S)+""", found[2])
            runner = "".join([start, "pytest", *settings * (found[1] == "pytest")])
        return f'file="$PWD"/{shlex.quote(path)}; {runner} -q --maxfail=20 "$file"'


def _whole(results: Results, test: TestFile) -> Failure:
    return Failure(check=test.source if test.command else "The test", actual=results.summary)


def _is_own_fault(failure: Failure, results: Results, is_pytest: bool) -> bool:
    """Whether a test that never passed failed before it could try the work."""
    if results.run.status in (126, 127) or (is_pytest and not results.failed):
        return not results.run.stopped
    if NO_NETWORK.search(failure.actual):
        return True
    causes = "collection failure|failed on setup|SyntaxError|ModuleNotFound|MODULE_NOT_FOUND"
    undefined = re.search(r"NameError: name '(\w+)'", failure.actual)
    return bool(re.search(causes, failure.actual) or (undefined and undefined[1] in failure.check))
