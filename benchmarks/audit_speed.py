"""The full audit of a wide table of answers against judgecheck's point estimate. Timed.

Needs `pip install judgecheck`. The audit's time includes reading the file and every interval;
judgecheck's includes neither. Imports are outside both, and the whole command is shown apart.
"""

import argparse
import csv
import subprocess
import sys
import time
from pathlib import Path
from statistics import median

from judgecheck.independence import panel_independence

from aiag.audit import audit


def seconds(job, repeats):
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return median(times)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", type=Path, help="mmlu_pro_answers.csv")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    with options.table.open(newline="") as file:
        rows = list(csv.DictReader(file))
    truth = {row["item"]: row["truth"] for row in rows}
    agents = [name for name in rows[0] if name not in ("item", "group", "truth")]
    raters = {name: {row["item"]: row[name] for row in rows if row[name]} for name in agents}
    labels = sorted(set(truth.values()))
    command = [sys.executable, "-m", "aiag", "audit", str(options.table), "--json"]

    audit([[1, 0], [0, 1]])  # Loads what the audit imports on first use.
    baseline = seconds(lambda: panel_independence(raters, truth, labels), options.repeats)
    print(f"judgecheck, point estimate: {baseline:.2f} s")
    for name, job in {
        "aiag.audit.audit": lambda: audit(options.table),
        "aiag audit, with start-up": lambda: subprocess.run(
            command, capture_output=True, check=True
        ),
    }.items():
        ours = seconds(job, options.repeats)
        print(f"{name}: {ours:.2f} s, {baseline / ours:.1f} times as fast")


if __name__ == "__main__":
    main()
