"""Time and peak memory of auditing 1,000,000 items by 20 agents, against a tenth of that. Timed."""

import argparse
import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

from aiag.audit import audit

AGENTS, REPEATS = 20, 5


def write(path, items, shape):
    rng = np.random.default_rng(0)
    difficulty = rng.beta(0.5, 2.5, items)
    table = pl.DataFrame(
        {
            f"judge-{agent}": (rng.random(items) > difficulty).astype(np.int8)
            for agent in range(AGENTS)
        }
    ).with_columns(
        item=pl.format("item-{}", pl.int_range(items)),
        group=pl.format("group-{}", pl.int_range(items) % 10),
    )
    if shape == "long":
        table = table.unpivot(index=["item", "group"], variable_name="agent", value_name="correct")
    table.write_csv(path)


def measure(path):
    """Imports are left out of the time, since they would flatter the ratio."""
    audit([[1, 0], [0, 1]])
    start, cpu = time.perf_counter(), time.process_time()
    audit(path).to_json()
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    figures = {"wall": time.perf_counter() - start, "cpu": time.process_time() - cpu}
    print(json.dumps(figures | {"gb": peak * (1 if sys.platform == "darwin" else 1024) / 1e9}))


def in_own_process(*arguments):
    """A process's peak memory starts from its parent's, so this one must stay small."""
    command = [sys.executable, "-m", "benchmarks.audit_scale", *map(str, arguments)]
    return subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout


def median_run(path):
    """The run of median time, with the highest peak of any."""
    runs = [json.loads(in_own_process("--measure", path)) for _ in range(REPEATS)]
    runs.sort(key=lambda run: run["wall"])
    return runs[REPEATS // 2] | {"gb": max(run["gb"] for run in runs)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--items", type=int, default=1_000_000)
    parser.add_argument("--shapes", nargs="+", default=["wide", "long"])
    parser.add_argument("--write", help=argparse.SUPPRESS)
    parser.add_argument("--measure", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.write:
        return write(options.write, options.items, options.shapes[0])
    if options.measure:
        return measure(options.measure)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "outcomes.csv")
        for shape in options.shapes:
            runs = []
            for items in (options.items // 10, options.items):
                in_own_process("--write", path, "--items", items, "--shapes", shape)
                runs.append(median_run(path))
            tenth, full = runs
            print(
                f"{shape} CSV, {options.items:,} items: {full['gb']:.2f} GB, {full['wall']:.1f} s, "
                f"{full['wall'] / tenth['wall']:.1f} times a tenth ({tenth['wall']:.2f} s); "
                f"CPU {full['cpu']:.1f} s, {full['cpu'] / tenth['cpu']:.1f} times"
            )
    return None


if __name__ == "__main__":
    main()
