"""What changed in a folder since a git revision."""

import os
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from aiag.errors import InputError
from aiag.sandbox.git import run_git


@dataclass(frozen=True)
class Changes:
    """Paths start with `folder`. The working tree counts, whether it is committed or not."""

    folder: Path
    revision: str
    tracked: set[Path]
    """The files that the revision holds."""
    edited: set[Path]
    removed: set[Path]
    added: set[Path]

    @classmethod
    def since(cls, folder: Path, revision: str) -> Self:
        def paths(*arguments: str) -> set[Path]:
            names = _git(folder, revision, *arguments).split(b"\0")
            return {folder / os.fsdecode(name) for name in names if name}

        at_revision = "--name-only", "-z", "--end-of-options", revision, "--", "."
        tracked = paths("ls-tree", "-r", *at_revision)
        differing = paths("diff", "--relative", "--no-renames", *at_revision)
        untracked = paths("ls-files", "-z", "--others", "--exclude-standard")
        removed = {path for path in differing & tracked if not os.path.lexists(path)}
        edited = (differing & tracked) - removed
        return cls(folder, revision, tracked, edited, removed, (differing | untracked) - tracked)

    def old_text(self, path: Path) -> str:
        name = f"{self.revision}:./{path.relative_to(self.folder).as_posix()}"
        return _git(self.folder, self.revision, "show", name).decode("utf-8-sig", "replace")

    def undo_in(self, copy: Path) -> None:
        """Put a copy of the repository, whose root is `folder`, back to the revision."""
        for path in (copy / added.relative_to(self.folder) for added in self.added):
            if path.is_file() or path.is_symlink():
                path.unlink()
                while (path := path.parent) != copy and not any(path.iterdir()):
                    path.rmdir()
        names = [os.fsencode(path.relative_to(self.folder)) for path in self.edited | self.removed]
        with tempfile.TemporaryDirectory() as scratch:  # The user's own index stays untouched.
            index = f"{scratch}/index"
            _git(self.folder, self.revision, "read-tree", self.revision, GIT_INDEX_FILE=index)
            write = "checkout-index", "--force", "-z", "--stdin", f"--prefix={copy}/"
            _git(self.folder, self.revision, *write, GIT_INDEX_FILE=index, stdin=b"\0".join(names))


def repository_root(folder: Path) -> Path:
    """Return the root of the folder's repository, or the folder itself if it is in none."""
    folder = folder.resolve()
    return next((each for each in (folder, *folder.parents) if (each / ".git").exists()), folder)


def _git(
    folder: Path, revision: str, *arguments: str, stdin: bytes = b"", **variables: str
) -> bytes:
    try:
        return run_git(folder, *arguments, stdin=stdin, **variables)
    except InputError as error:
        raise InputError(
            f"git cannot read {folder} at '{revision}' ({error}). "
            "A shallow clone must fetch that revision first."
        ) from None
