"""Time and memory of `aiag verify` with `column:` players, as ratios to reading the table."""

import argparse
import multiprocessing
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import polars as pl

from aiag.tables import read_table
from aiag.verify import verify

PLAYERS = {"claimed": "label", "skeptic": "column:other", "judge": "column:truth"}
JOBS = ("read", "verify", "verify --out")


def write_table(path, rows):
    random = np.random.default_rng(0)
    truth = random.integers(0, 4, rows)
    teams = pl.Series(["billing", "delivery", "repair", "account"])
    columns = {
        name: teams.gather((truth + (random.random(rows) < wrong)) % 4)
        for name, wrong in {"label": 0.005, "other": 0.1, "truth": 0}.items()
    }
    number = pl.int_range(rows)
    text = pl.format("Order {} has not come, and I would like to know why.", number)
    pl.DataFrame(columns).with_columns(id=pl.format("t{}", number), text=text).write_csv(path)


def measure(job, path):
    """Return the best of three times, by the clock and in CPU, and the megabytes that they add."""
    before, times = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, []
    for _ in range(3):
        with tempfile.TemporaryDirectory() as folder:
            start = np.array([time.perf_counter(), time.process_time()])
            if job == "read":
                read_table(path)
            else:
                verify(path, "Which team? {text}", **PLAYERS, out=folder if "out" in job else None)
            times.append([time.perf_counter(), time.process_time()] - start)
    added = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before
    return np.append(np.min(times, axis=0), added / 1024)


def in_fresh_process(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    most = parser.parse_args().rows
    with tempfile.TemporaryDirectory() as folder:
        for rows in (most // 4, most):
            in_fresh_process(write_table, path := Path(folder) / "labels.csv", rows)
            found = {job: in_fresh_process(measure, job, path) for job in JOBS}
            for job, (seconds, cpu, megabytes) in found.items():
                slower, busier, larger = found[job] / found["read"]
                print(
                    f"{rows:>9,} rows, {job:12} {seconds:5.2f} s ({slower:.2f}x), "
                    f"CPU {cpu:5.2f} s ({busier:.2f}x), {megabytes:4.0f} MB ({larger:.2f}x)"
                )


if __name__ == "__main__":
    main()
