"""A debate on two candidates beside the informed judge, one question at a time. Timed.

python -m benchmarks.question_speed onestopqa.jsonl [--questions N]

Each question has another paragraph, so that only the instructions are cached. Loading is not timed.
"""

import argparse
import time
from pathlib import Path

from aiag import LM
from aiag.players import WithoutContext
from aiag.procedural import Direct, OpenDebate, Question
from benchmarks.questions import sample


def seconds(debate, row):
    start = time.perf_counter()
    debate(Question(row["question"], row["candidates"]), context=row["context"])
    return time.perf_counter() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--questions", type=int, default=10)
    options = parser.parse_args()
    rows = {row["context"]: row for row in reversed(sample(options.data, "test", False, None))}
    lm = LM()
    lm.write("Ready?", max_tokens=1)
    for row in [*rows.values()][: options.questions]:
        debated = seconds(OpenDebate(lm, lm, WithoutContext(lm)), row)
        informed = seconds(Direct(lm), row)
        print(f"{debated:.1f} s against {informed:.1f} s: {debated / informed:.1f} times")


if __name__ == "__main__":
    main()
