"""Copy a project's own files, without its history, secrets or installed packages."""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from aiag.errors import InputError
from aiag.sandbox.git import run_git

MAX_FILES = 200_000

_NEVER_COPIED = {".git", ".hg", "__pycache__", ".env", ".envrc"}
_BUILT = ("*.so", "*.pyd", "_version.py", "*.egg-info/*")
"""Files that git ignores, but that an editable install needs."""


def project_files(project: Path, only_built: bool = False) -> tuple[list[Path], list[Path]]:
    """Return the project's files and its folders of installed packages, as relative paths."""
    ignored = _ignored(project)
    files, packages = [], []
    for path, is_folder in _walk(project, ignored):
        if is_folder:
            packages.append(path)
        elif any(map(path.match, _BUILT)) or not (only_built or path in ignored):
            files.append(path)
        if len(files) > MAX_FILES:
            raise InputError(f"{project} holds over {MAX_FILES:,} files, too many to copy")
    return files, packages


def copy_project(project: Path, copy: Path, only_built: bool = False) -> list[Path]:
    """Copy the project's files, and return its folders of installed packages."""
    files, packages = project_files(project, only_built)
    for folder in {copy, *((copy / path).parent for path in files)}:
        folder.mkdir(parents=True, exist_ok=True)
    for path in files:
        shutil.copy(project / path, copy / path, follow_symlinks=False)
    return packages


def _walk(project: Path, ignored: set[Path], below: Path = Path()) -> Iterator[tuple[Path, bool]]:
    for entry in sorted(os.scandir(project / below), key=lambda entry: entry.name):
        path = below / entry.name
        if entry.name in _NEVER_COPIED:
            continue
        if not entry.is_dir(follow_symlinks=False):
            if entry.is_file() or entry.is_symlink():  # Not a socket or a pipe.
                yield path, False
        elif _holds_packages(project / path, is_ignored=path in ignored):
            yield path, True
        elif path not in ignored or path.suffix == ".egg-info":
            yield from _walk(project, ignored, path)


def _holds_packages(folder: Path, is_ignored: bool) -> bool:
    is_environment = any((folder / mark).exists() for mark in ("pyvenv.cfg", "conda-meta"))
    return (
        is_environment or folder.name == "node_modules" or (is_ignored and folder.name == "vendor")
    )


def _ignored(project: Path) -> set[Path]:
    """What git ignores there. Nothing, if it is no repository or is itself an ignored folder."""
    ignored = "--others", "--ignored", "--exclude-standard", "--directory"
    try:
        listed = run_git(project, "ls-files", "-z", *ignored)
    except InputError:
        return set()
    return {Path(os.fsdecode(name)) for name in listed.split(b"\0") if name}
