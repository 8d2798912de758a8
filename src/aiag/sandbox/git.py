"""Run git in a folder. This is outside the sandbox, so it must run none of the project's code."""

import os
import shutil
import subprocess
from pathlib import Path

from aiag.errors import InputError


def run_git(folder: Path, *arguments: str, stdin: bytes = b"", **variables: str) -> bytes:
    """Return what git printed, or raise `InputError` with its complaint."""
    if not shutil.which("git"):
        raise InputError("this needs git, which is not installed")
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder")
    # A git hook sets variables that would point these commands at another repository.
    own = {k: v for k, v in os.environ.items() if k not in ("GIT_DIR", "GIT_WORK_TREE")}
    done = subprocess.run(
        ["git", *arguments], cwd=folder, env=own | variables, input=stdin, capture_output=True
    )
    if done.returncode:
        raise InputError(" ".join(done.stderr.decode(errors="replace").splitlines()[:2]))
    return done.stdout
