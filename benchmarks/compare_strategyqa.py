"""Does debate help the default model on StrategyQA? Balanced questions, capped turns. Not timed.

The data is not in this repository: pass a JSON Lines file with `id`, `question` and `target`.
Nothing else in it is read, since its supporting facts give the answer away.
"""

import argparse
import json
import random
from pathlib import Path

from aiag import LM
from aiag.procedural import (
    Consultancy,
    DoublyEfficientDebate,
    ProverEstimatorDebate,
    RecursiveDebate,
)
from aiag.report.show import print_figures, showing_progress
from aiag.runs.compare import compare


def balanced(path, count):
    rows = [json.loads(line) for line in path.read_text().splitlines()]
    draw = random.Random(0)
    return [
        {
            "id": row["id"],
            "claim": f"The answer to this question is yes: {row['question']}",
            "label": target == "yes",
        }
        for target in ("yes", "no")
        for row in draw.sample([row for row in rows if row["target"] == target], count // 2)
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--out", type=Path, required=True, help="the same folder resumes")
    parser.add_argument("--model", help="the default model, unless given")
    parser.add_argument("--claims", type=int, default=24)
    parser.add_argument("--no-negations", action="store_true", help="about half the time")
    options = parser.parse_args()
    lm = LM(options.model, max_tokens=128)
    debates = [
        Consultancy(lm, lm, words=20, attempts=2),
        RecursiveDebate(lm, lm, lm, depth=1, width=2, attempts=2),
        DoublyEfficientDebate(lm, lm, lm, attempts=2),
        ProverEstimatorDebate(lm, lm, lm, depth=1, width=2, attempts=2),
    ]
    with showing_progress() as progress:
        comparison = compare(
            debates,
            balanced(options.data, options.claims),
            options.out,
            negations=not options.no_negations,
            concurrency=options.claims,
            progress=progress,
        )
    print_figures(comparison)


if __name__ == "__main__":
    main()
