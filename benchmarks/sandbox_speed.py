"""The time of tests that take about a second, in the sandbox and bare.

python -m benchmarks.sandbox_speed

The sandbox's time includes copying a project of 300 files, and removing the copy.
"""

import statistics
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from aiag.sandbox import Sandbox

COMMAND = f"PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 {sys.executable} -B -m pytest -q"
TEST = "def test_sum():\n    assert sum(n * n for n in range(25_000_000))\n"


def bare(project):
    subprocess.run(COMMAND, shell=True, cwd=project, check=True, capture_output=True)


def sandboxed(project):
    with Sandbox(project) as sandbox:
        run = sandbox.run(COMMAND)
    if not run.ok:
        raise SystemExit(run.output)


def seconds(run, project):
    start = time.perf_counter()
    run(project)
    return time.perf_counter() - start


def main():
    with TemporaryDirectory() as name:
        project = Path(name)
        (project / "test_sum.py").write_text(TEST)
        for number in range(300):
            (project / f"module_{number}.py").write_text("x = 1\n" * 1_000)
        pairs = [(seconds(bare, project), seconds(sandboxed, project)) for _ in range(7)]
    ratios = sorted(inside / outside for outside, inside in pairs)
    print(f"Bare: median {statistics.median(each for each, _ in pairs):.2f} s")
    print(
        f"The sandbox takes {statistics.median(ratios):.2f} times as long "
        f"({ratios[0]:.2f} to {ratios[-1]:.2f}, {len(ratios)} pairs)"
    )


if __name__ == "__main__":
    main()
