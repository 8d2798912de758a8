"""A repository before and after a patch."""

import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

from aiag.errors import InputError
from aiag.sandbox import Limits, Sandbox
from aiag.sandbox.project import copy_project
from aiag.works.patches import apply_patch, export_commit
from aiag.works.suite import Results, run_suite


class Repository:
    """A patch, and the repository that it changes. The user's folder is only ever read.

    `base` is the commit that the patch applies to. Without it, that is the folder as it stands,
    which may also have the patch applied already.
    """

    def __init__(self, folder: Path, patch: str, limits: Limits, base: str | None = None) -> None:
        if not folder.is_dir():
            raise InputError(f"the repository {folder} is not a folder")
        self.folder, self.patch, self._limits = folder, patch, limits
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

    def read(self, name: str, tree: Path | None = None) -> str | None:
        """A file as it is after the patch, or in `tree`. None if it is absent or lies elsewhere."""
        tree = tree or self.after
        with suppress(OSError, ValueError, RuntimeError):
            if (path := (tree / name).resolve()).is_relative_to(tree):
                return path.read_text("utf-8", errors="replace")
        return None

    def versions(self, name: str) -> tuple[str, str]:
        """A file before and after the patch, empty where it is absent."""
        return self.read(name, self.before) or "", self.read(name) or ""

    @cached_property
    def files(self) -> list[str]:
        found = (path for path in self.after.rglob("*") if path.is_file())
        return sorted(path.relative_to(self.after).as_posix() for path in found)

    @contextmanager
    def with_old_files(self, names: list[str]) -> Iterator[Path]:
        """The patched tree, with these files as they were before."""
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

    def is_free(self, name: str) -> bool:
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

    def run(self, tree: Path, command: str, added: Mapping[str, str] = {}) -> Results:
        with Sandbox(self.folder, files=tree) as sandbox:
            for name, source in added.items():
                (sandbox.folder / name).parent.mkdir(parents=True, exist_ok=True)
                (sandbox.folder / name).unlink(missing_ok=True)  # It may be a link.
                (sandbox.folder / name).write_text(source, "utf-8")
            return run_suite(sandbox, command, self._limits)
