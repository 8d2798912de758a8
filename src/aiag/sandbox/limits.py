"""Run a process, and stop it and all its children when they pass a limit."""

import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

_POLL_SECONDS = 0.05


@dataclass(frozen=True)
class Limits:
    seconds: float = 600
    memory_mb: int = 4096
    processes: int = 256
    output_mb: int = 16


@dataclass(frozen=True)
class Run:
    status: int
    """The exit status."""
    output: str
    """Standard output and standard error, interleaved."""
    stopped: str | None = None
    """The limit that ended the run, such as "it ran for over 10 s"."""

    @property
    def ok(self) -> bool:
        return self.status == 0 and not self.stopped


def run_limited(
    arguments: Sequence[str], variables: Mapping[str, str], folder: Path, limits: Limits
) -> Run:
    # Polling, because an address-space limit breaks Node and the JVM and does not sum over forks.
    with tempfile.TemporaryFile() as output:
        if psutil.LINUX:  # So that code that runs as nobody can open /dev/stdout.
            os.fchmod(output.fileno(), 0o666)
        deadline = time.monotonic() + limits.seconds
        least_free = shutil.disk_usage(folder).free // 2
        process = psutil.Popen(
            arguments,
            env=variables,
            cwd=folder,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
        )

        def excess() -> str | None:
            has_ended = process.poll() is not None
            if os.fstat(output.fileno()).st_size > limits.output_mb << 20:
                return f"it printed over {limits.output_mb} MB"
            if has_ended:
                return None
            if len(family := _family(process)) > limits.processes:
                return f"it started over {limits.processes} processes"
            if sum(map(_private_memory, family)) > limits.memory_mb << 20:
                return f"it used over {limits.memory_mb} MB of memory"
            if shutil.disk_usage(folder).free < least_free:
                return "it filled half of the free disk space"
            return f"it ran for over {limits.seconds:g} s" if time.monotonic() > deadline else None

        try:
            while not (stopped := excess()) and process.returncode is None:
                time.sleep(_POLL_SECONDS)
        finally:
            _stop(process)
        output.seek(0)
        text = output.read(limits.output_mb << 20).decode(errors="replace")
        return Run(process.returncode, text, stopped)


def _family(process: psutil.Popen) -> list[psutil.Process]:
    with suppress(psutil.Error):
        return [process, *process.children(recursive=True)]
    return []


def _private_memory(process: psutil.Process) -> int:
    with suppress(psutil.Error):
        memory = process.memory_info()
        return int(memory.rss - getattr(memory, "shared", 0))
    return 0


def _stop(process: psutil.Popen) -> None:
    if process.poll() is not None:
        return
    family = _family(process)
    process.terminate()  # First, so that `docker run` can pass the signal on to its container.
    with suppress(psutil.TimeoutExpired):
        process.wait(2)
    for each in family:
        with suppress(psutil.Error):
            each.kill()
    process.wait()
