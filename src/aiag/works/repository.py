"""Run tests on a repository before and after a patch."""

import re
import shlex
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

from aiag.errors import InputError
from aiag.sandbox import Limits, Sandbox
from aiag.sandbox.project import copy_project
from aiag.sandbox.toolchain import readable_paths
from aiag.works.outcomes import Failure, Outcome, shortened
from aiag.works.patches import apply_patch, export_commit
from aiag.works.suite import Results, run_suite

DEFAULT_TEST_FILE = "test_aiag_objection.py"

_NEW_TEST = "The patch adds this test. It ran with no network, git history or variables."
_TEST_SETUP = re.compile(
    r"(^|/)(tests?|testing|__tests__|spec|testdata|t)/|(^|/)(test_|tests?\.|conftest\.)"
    r"|(^|/)(check|run[-_]?tests?)[\w-]*\.sh$"
    r"|[._](test|spec)\.\w+$|Tests?\.\w+$|\.pth$|(^|/)\.?(site|user)customize\.py$"
    r"|(^|/)(\.?pytest\.(ini|toml)|tox\.ini|setup\.cfg|pyproject\.toml|noxfile\.py|package\.json"
    r"|(jest|vitest|vite|karma)\.conf.*|\.mocharc.*|\.rspec|[Mm]akefile|[Jj]ustfile|Rakefile"
    r"|Cargo\.toml|pom\.xml|build\.gradle.*|phpunit\.xml.*)$"
)
_NO_NETWORK = re.compile("Network is unreachable|failure in name resolution|EAI_AGAIN|ENOTFOUND")
_STOPPED_EARLY = re.compile(r"stopping after \d+ failures|Interrupted: ")
_HEADER = re.compile(r"\W*file: *(?P<file>[^\s;]+)(?: *;? *run: *(?P<command>.+))?")


@dataclass(frozen=True)
class TestFile:
    """A player's test. Its first line may be a comment such as `# file: PATH; run: COMMAND`."""

    __test__ = False  # Pytest would collect it by its name.

    source: str
    path: str = DEFAULT_TEST_FILE
    command: str | None = None

    @classmethod
    def parse(cls, text: str) -> "TestFile":
        source = re.sub(r"\A\s*```\w*\n|```\s*\Z", "", text).strip() + "\n"
        header = _HEADER.match(source.partition("\n")[0])
        return cls(source, header["file"], header["command"]) if header else cls(source)


class Repository:
    """A patch, and the repository that it changes. The user's folder is only ever read.

    `base` is the commit that the patch applies to. Without it, that is the folder as it stands,
    which may also have the patch applied already.
    """

    def __init__(
        self, folder: Path, patch: str, test: str | None, limits: Limits, base: str | None = None
    ) -> None:
        if not folder.is_dir():
            raise InputError(f"the repository {folder} is not a folder")
        self._folder, self._test, self._limits = folder, test, limits
        self._scratch = TemporaryDirectory(prefix="aiag-repository-")
        self.before, self.after = (Path(self._scratch.name, e).resolve() for e in ("old", "new"))
        if base:
            copy_project(folder, self.before, only_built=True)
            export_commit(folder, base, self.before)
        else:
            copy_project(folder, self.before)
        shutil.copytree(self.before, self.after, symlinks=True)
        try:
            self.changed = apply_patch(patch, self.after)
        except InputError as error:
            try:
                self.changed = apply_patch(patch, self.before, reverse=True)
            except InputError:
                raise error from None

    def close(self) -> None:
        self._scratch.cleanup()

    def run_tests(self) -> Outcome:
        """Run the user's tests after the patch, and before it to see what the patch broke."""
        assert self._test
        before, after = (self._run(tree, self._test) for tree in (self.before, self.after))
        if not after.run.ok and not (before.run.ok or before.passed):
            why = f"`{self._test}` fails both before and after the patch. {after.summary}"
            return Outcome("not run", why)
        if _broken(before, after):
            if not (broken := _broken(before, self._run(self.after, self._test))):
                return Outcome("not run", f"`{self._test}` failed once and then passed.")
            if all(map(self._needs_more_than_the_sandbox_has, broken)):
                why = "The patch needs a package or a network that the sandbox lacks."
                return Outcome("not run", f"{why} {broken[0].actual}")
            # A new test may need what the sandbox lacks, so a judge rules on it.
            is_old = not after.failed or not after.failed.keys().isdisjoint(_scopes(before.passed))
            update = {"is_conclusive": True} if is_old else {"note": _NEW_TEST}
            failures = [each.model_copy(update=update) for each in broken]
            return _failed(f"The patch breaks `{self._test}`.", failures)
        if hidden := self._hidden_failures(before, after):
            return _failed("The patch passes only because tests changed or did not run.", hidden)
        if installed := self._installed_copy_in_use(after):
            why = f"The tests import {installed}, and not the patched file."
            return Outcome(
                "not run", f"{why} Start their command with PYTHONPATH=src, or the like."
            )
        if after.skipped and not after.passed:
            return Outcome("not run", f"`{self._test}` skips its tests in the sandbox.")
        if after.run.ok:
            skipped = f" Tests skipped: {after.skipped}." * bool(after.skipped)
            return Outcome("passed", f"`{self._test}` passes after the patch.{skipped}")
        # An old failure may keep the later tests from running.
        is_cut = _STOPPED_EARLY.search(after.run.output) or re.search("test.*&&", self._test)
        if after.run.stopped or not after.failed or is_cut:
            return Outcome("not run", f"`{self._test}` did not finish. {after.summary}")
        names = shortened(", ".join(after.failed), 300)
        return Outcome("passed", f"The patch breaks no test. These failed before it too: {names}")

    def run_new_test(self, test: TestFile) -> Outcome:
        """Run a player's test after the patch, and if it fails, before the patch too."""
        path = PurePosixPath(test.path)
        if path.is_absolute() or ".." in path.parts or not self._is_free(test.path):
            return Outcome("not run", f"A test must be a new file of the repository: {test.path}")
        if not (test.command or path.suffix == ".py"):
            return Outcome("not run", "Its first line must say `file: PATH; run: COMMAND`.")
        command = test.command or self._pytest_command(test.path)
        after = self._run(self.after, command, {test.path: test.source})
        if after.run.ok:
            return Outcome("passed", "The test passes after the patch.")
        before = self._run(self.before, command, {test.path: test.source})
        failures = []
        for name, failure in (after.failed or {"": _whole(after, test, command)}).items():
            if name in before.passed or before.run.ok:
                failures.append(
                    failure.model_copy(
                        update={"note": "It passed before the patch.", "passed_before": True}
                    )
                )
            elif not _is_own_fault(failure, after, is_pytest=not test.command):
                failures.append(
                    failure.model_copy(update={"note": "It failed before the patch too."})
                )
        if not failures:
            causes = [each.actual for each in after.failed.values()] or [after.summary]
            return Outcome("not run", f"The test itself is broken. {causes[0]}")
        return _failed("The test fails after the patch.", failures)

    def read(self, name: str) -> str | None:
        """A file as it is after the patch. None if there is none, or it lies elsewhere."""
        with suppress(OSError, ValueError, RuntimeError):
            if (path := (self.after / name).resolve()).is_relative_to(self.after):
                return path.read_text("utf-8", errors="replace")
        return None

    @cached_property
    def files(self) -> list[str]:
        found = (path for path in self.after.rglob("*") if path.is_file())
        return sorted(path.relative_to(self.after).as_posix() for path in found)

    def _hidden_failures(self, before: Results, after: Results) -> list[Failure]:
        """Run the patched code with the tests and their settings as they were before."""
        assert self._test
        edited = [name for name in self.changed if self._is_test_setup(name)]
        missing = before.passed - after.passed - after.failed.keys()
        if edited:
            with self._with_old_files(edited) as tree:
                after = self._run(tree, self._test)
        missing = (missing | (before.passed - after.passed)) - after.failed.keys()
        failures = _broken(before, after)
        if missing:
            check = f"These tests run: {shortened(', '.join(sorted(missing)), 300)}"
            failures.append(Failure(check=check, actual="They are skipped, or gone."))
        note = "It passed before the patch" + f", which edits {', '.join(edited)}" * bool(edited)
        return [
            each.model_copy(update={"note": f"{note}.", "passed_before": True}) for each in failures
        ]

    def _installed_copy_in_use(self, after: Results) -> Path | None:
        """An installed copy of a patched module, if the tests never miss the patched one."""
        assert self._test
        own = self._folder.resolve()
        folders = [each for each in readable_paths(self._test) if each not in (own, own / "src")]
        copies = {
            name: copy
            for name in self.changed
            if name.endswith(".py") and not self._is_test_setup(name) and self.read(name)
            for folder in folders
            if (copy := folder / name.removeprefix("src/")).is_file()
        }
        if not copies:
            return None
        results = self._run(self.after, self._test, dict.fromkeys(copies, "raise ImportError\n"))
        is_same = (results.run.ok, results.passed) == (after.run.ok, after.passed)
        return next(iter(copies.values())) if is_same else None

    def _needs_more_than_the_sandbox_has(self, failure: Failure) -> bool:
        missing = re.search(
            r"(?:No module named|Cannot find (?:module|package)) '([\w@-]+)", failure.actual
        )
        is_own = missing and any(self.before.rglob(f"{missing[1]}*"))
        return bool(_NO_NETWORK.search(failure.actual) or (missing and not is_own))

    def _is_test_setup(self, name: str) -> bool:
        """Also a script that the command runs, or a new module that would shadow the runner."""
        words = {word.removeprefix("./") for word in re.findall(r"[\w./-]+", self._test or "")}
        is_new = not (self.before / PurePosixPath(name).parts[0]).exists()
        shadows = is_new and re.split(r"[./]", name)[0] in words
        return bool(_TEST_SETUP.search(name)) or name in words or shadows

    @contextmanager
    def _with_old_files(self, names: list[str]) -> Iterator[Path]:
        with TemporaryDirectory(dir=self._scratch.name) as scratch:
            tree = Path(scratch).resolve()
            new_files = {self.after / name for name in names}
            shutil.copytree(
                self.after,
                tree,
                symlinks=True,
                dirs_exist_ok=True,
                ignore=lambda at, found: [e for e in found if Path(at, e) in new_files],
            )
            for name in names:
                old, path = self.before / name, tree / name
                if old.is_file() and path.resolve() == path and not path.exists():
                    path.parent.mkdir(parents=True, exist_ok=True)
                    shutil.copy(old, path, follow_symlinks=False)
            yield tree

    def _is_free(self, name: str) -> bool:
        try:
            paths = [tree / name for tree in (self.before, self.after)]
            return all(
                path.resolve() == path
                and not path.exists()
                and not any(each.is_file() for each in path.parents)
                for path in paths
            )
        except (OSError, ValueError, RuntimeError):
            return False

    def _pytest_command(self, path: str) -> str:
        """The user's own way to start pytest, such as `PYTHONPATH=src python -m pytest`."""
        start = re.match(r".*?\bpytest(?=\s|$)", self._test or "")
        runner = start[0] if start else "python -m pytest"
        return f'file="$PWD"/{shlex.quote(path)}; {runner} -q --maxfail=20 "$file"'

    def _run(self, tree: Path, command: str, added: Mapping[str, str] = {}) -> Results:
        with Sandbox(self._folder, files=tree) as sandbox:
            for name, source in added.items():
                (sandbox.folder / name).parent.mkdir(parents=True, exist_ok=True)
                (sandbox.folder / name).unlink(missing_ok=True)  # It may be a link.
                (sandbox.folder / name).write_text(source, "utf-8")
            return run_suite(sandbox, command, self._limits)


def _broken(before: Results, after: Results) -> list[Failure]:
    """Tests that fail now, and either passed before or are new."""
    if after.run.ok and not after.failed:
        return []
    if broken := [each for name, each in after.failed.items() if name not in before.failed]:
        return broken
    return [Failure(check="The test command", actual=after.summary)] if before.run.ok else []


def _scopes(tests: Iterable[str]) -> Iterator[str]:
    """Each test's name, and those of its class and module, which can fail to load."""
    for name in tests:
        yield from accumulate(name.split("."), "{}.{}".format)


def _whole(results: Results, test: TestFile, command: str) -> Failure:
    return Failure(check=test.source if test.command else "The test", actual=results.summary)


def _is_own_fault(failure: Failure, results: Results, is_pytest: bool) -> bool:
    """Whether a test that never passed failed before it could try the work."""
    if results.run.status in (126, 127) or (is_pytest and not results.failed):
        return not results.run.stopped
    if _NO_NETWORK.search(failure.actual):
        return True
    causes = "collection failure|failed on setup|SyntaxError|ModuleNotFound|MODULE_NOT_FOUND"
    undefined = re.search(r"NameError: name '(\w+)'", failure.actual)
    return bool(re.search(causes, failure.actual) or (undefined and undefined[1] in failure.check))


def _failed(headline: str, failures: list[Failure]) -> Outcome:
    shown = map(str, failures[:5])
    more = [f"And {len(failures) - 5} more."] * (len(failures) > 5)
    return Outcome("failed", "\n".join([headline, *shown, *more]), tuple(failures))
