"""Calibrate a panel of two local models and the arithmetic checker on real leaves.

python -m benchmarks.gate_real DIR [LABELS]

Plays 80 claims into DIR, writes DIR/leaves.csv, and calibrates on LABELS. The default labels,
data/gate_leaves.csv, are model-labelled. They match as long as the prover writes the same steps.
"""

import sys
from pathlib import Path

from aiag import LM
from aiag.players import ArithmeticChecker, Panel
from aiag.procedural import RecursiveDebate
from aiag.report.calibration import print_calibration
from aiag.runs import read_run, run
from aiag.runs.calibration import calibrate, leaves, read_labels, write_sheet
from benchmarks.estimates import labelled

BUDGET = 0.1


def main(folder, labels=Path(__file__).parent / "data" / "gate_leaves.csv"):
    larger = LM("HuggingFaceTB/SmolLM2-1.7B-Instruct")
    smaller = LM("HuggingFaceTB/SmolLM2-360M-Instruct")
    debate = RecursiveDebate(larger, larger, Panel(larger, smaller, ArithmeticChecker()), depth=1)
    claims = [*labelled("gate_claims")[0], *labelled("claims_test")[0]]
    claims += labelled("claims_tune")[0][: 80 - len(claims)]
    print(run(debate, claims, folder, concurrency=16))
    results = [debated.result for debated in read_run(folder)]
    with (folder / "leaves.csv").open("w") as file:
        write_sheet(file, leaves(results))
    calibration = calibrate(results, read_labels(labels), max_failure=BUDGET)
    calibration.certificate.save(folder / "certificate.json")
    print_calibration(calibration, folder / "certificate.json")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
