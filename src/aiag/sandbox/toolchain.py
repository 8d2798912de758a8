"""Find what a command needs to read: the system's programs, and the user's interpreters."""

import json
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path

PYTHON = "$(command -v python || command -v python3)"
"""The user's interpreter, as a shell command names it."""

_SYSTEM = ("usr", "bin", "sbin", "lib*", "nix/store")
_ETC = (
    *("alternatives", "ld.so.*", "passwd", "group", "hosts", "nsswitch.conf", "localtime"),
    *("os-release", "mime.types", "protocols", "services", "ssl/certs", "ssl/openssl.cnf"),
    *("fonts", "java*", "perl", "php", "python*", "R"),
)
_INTERPRETERS = ("python", "python3", "node", "ruby", "java", "go", "cargo")
_BESIDE_BIN = ("lib", "lib64", "libexec", "include", "pyvenv.cfg")
_INSTALLATION_MARKS = ("conda-meta", "jmods", "pkg/tool")  # Of conda, a JDK and Go.
_PACKAGE_CACHES = (".rustup", ".cargo/registry", "go/pkg/mod", ".m2/repository")


def search_path() -> str:
    """The user's PATH, and then aiag's own Python for a system that has no `python`."""
    folders = [*os.get_exec_path(), str(Path(sys.executable).parent)]
    return os.pathsep.join(dict.fromkeys(each for each in folders if Path(each).is_absolute()))


def readable_paths(command: str) -> set[Path]:
    """The system's folders, and those of the usual interpreters and the command's programs."""
    home, path = Path.home(), search_path()
    found = {each for name in _SYSTEM for each in Path("/").glob(name)}
    found |= {each for name in _ETC for each in Path("/etc").glob(name)}
    found |= {home / name for name in _PACKAGE_CACHES}
    for word in {*_INTERPRETERS, *re.findall(r"[\w./+-]+", command)}:
        is_program = "/" not in word or re.fullmatch(r"/.*/bin/[^/]+", word)  # Not any file.
        if is_program and (program := shutil.which(word, path=path)):
            found.update(_installation(Path(program).absolute()))
    return {each for each in found if os.path.exists(each) and not home.is_relative_to(each)}  # noqa: PTH110 (Path.exists raises where access is denied)


def _installation(program: Path) -> Iterator[Path]:
    """The program and its libraries, through every symbolic link."""
    folder, prefix = program.parent, program.parent.parent
    if folder.name not in ("bin", "shims", ".bin"):
        yield program
    elif folder.name != "bin" or any((prefix / mark).exists() for mark in _INSTALLATION_MARKS):
        yield prefix  # A version manager such as pyenv, node_modules, or a whole installation.
    else:
        yield from (folder, *(prefix / name for name in _BESIDE_BIN))
    if (prefix / "pyvenv.cfg").exists() and (folder / "python").exists():
        yield from _python_paths(folder / "python")
    elif folder.name in ("bin", "shims") and program.name in ("python", "python3"):
        yield from _python_paths(program)
    if program.is_symlink():
        yield from _installation(Path(os.path.normpath(folder / program.readlink())))


@cache
def _python_paths(python: Path) -> list[Path]:
    """Ask the interpreter where its packages are, since editable installs can be anywhere."""
    script = "import json, sys; print(json.dumps([sys.base_prefix + '/lib', *sys.path]))"
    asked = subprocess.run([python, "-E", "-c", script], cwd="/", capture_output=True, check=False)
    lines = asked.stdout.splitlines() if asked.returncode == 0 else []
    return [Path(each) for each in json.loads(lines[-1]) if each] if lines else []
