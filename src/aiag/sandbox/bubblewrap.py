"""Find or fetch bubblewrap, and build its command line."""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path

from aiag import conda
from aiag.errors import InputError, NoAnswerError, require_extra

NOBODY = 65534

_ADVICE = (
    "Install bubblewrap (`apt install bubblewrap`) and allow user namespaces (on Ubuntu 24.04, "
    "`sysctl kernel.apparmor_restrict_unprivileged_userns=0`), or set AIAG_SANDBOX to a command "
    "that isolates, such as 'docker run --rm --init --network none -v {dir}:/work -w /work IMAGE'."
)
# The kernel's backstop for what could happen between two polls of the limits.
_BACKSTOP = ["prlimit", "--nproc=2048", f"--fsize={2 << 30}", "--core=0", "nice"]
# Root is exempt from the limit on processes, and owns the system's files.
_AS_NOBODY = ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]


def command_line(readable: Iterable[Path], writable: Mapping[Path, Path], cwd: Path) -> list[str]:
    """What to put before a command. `writable` maps a path inside to a folder outside."""
    return [_find(), *_options(readable, writable, cwd)]


def _options(readable: Iterable[Path], writable: Mapping[Path, Path], cwd: Path) -> list[str]:
    line = ["--die-with-parent", "--new-session", "--proc", "/proc", "--dev", "/dev"]
    line += [f"--unshare-{each}" for each in ("ipc", "pid", "net", "uts", "cgroup-try")]
    mounts = {path: ("--ro-bind", path) for path in readable}
    mounts |= {inside: ("--bind", outside) for inside, outside in writable.items()}
    for inside, (kind, outside) in sorted(mounts.items()):
        above = next((mounts[each][0] for each in inside.parents if each in mounts), None)
        if kind == above == "--ro-bind":
            continue
        for parent in reversed(inside.parents[:-1]):  # Or bubblewrap closes them to nobody.
            line += ["--dir", str(parent)] if above != "--ro-bind" else []
        line += [kind, str(outside), str(inside)]
    line += ["--remount-ro", "/dev", "--remount-ro", "/", "--chdir", str(cwd)]
    if os.geteuid():
        return [*line, "--unshare-user", *_BACKSTOP]
    rights = ["--cap-drop", "ALL", "--cap-add", "CAP_SETUID", "--cap-add", "CAP_SETGID"]
    return [*line, *rights, *_AS_NOBODY, "--inh-caps=-all", *_BACKSTOP]


@cache
def _find() -> str:
    """A bubblewrap that has been seen to start a sandbox here."""
    try:
        if sys.platform != "linux":
            raise NoAnswerError("bubblewrap runs only on Linux.")
        bwrap = shutil.which("bwrap") or _fetch()
        system = [path for name in ("usr", "bin", "lib*", "nix") for path in Path("/").glob(name)]
        line = [bwrap, *_options(system, {}, Path("/")), "true"]
        trial = subprocess.run(line, capture_output=True, text=True, check=False)
        if trial.returncode:
            raise NoAnswerError(f"{trial.stderr.strip()}.")
    except (InputError, NoAnswerError, OSError) as error:
        raise NoAnswerError(f"No sandbox starts, so no code was run: {error} {_ADVICE}") from None
    return bwrap


def _fetch() -> str:
    require_extra("sandbox", "Fetching bubblewrap", "rattler")
    prefix = conda.cache_root() / "bubblewrap"
    conda.fetch("bubblewrap", ["bubblewrap"], prefix, works=(prefix / "bin/bwrap").exists)
    return str(prefix / "bin/bwrap")
