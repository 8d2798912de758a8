"""The local engine beside others, on the very same requests of real jobs. Timed.

python -m benchmarks.local_speed DATA --out DIR [--baseline SRC] [--server URL] [--openvino FOLDER]

DATA is as for `benchmarks.critique`. The first run plays the jobs and keeps their requests in DIR.
Each engine then answers those in a fresh process, and loading is not timed. SRC is the `src` of
another version, URL a server of the same model, and FOLDER that model as `optimum-cli` exports it.
"""

import argparse
import asyncio
import json
import os
import subprocess
import sys
from itertools import groupby
from pathlib import Path

import polars as pl

from aiag import LM
from aiag.models import DEFAULT_MODEL
from aiag.players import WithoutContext
from aiag.procedural import Critique, Direct, OpenDebate, Question
from aiag.verify import averify
from benchmarks import critique, questions, verify_clinc
from benchmarks.estimates import auroc, labelled

DEBATES, CHECKS, ROWS = 2, 1, 40


class RecordingLM(LM):
    """Calls that start after the same ones have ended make a round."""

    def __init__(self, shared):
        super().__init__(shared.name)
        self._backend, self.calls = shared._backend, []

    async def ask(self, request):
        ended = len(self.calls)
        reply = await super().ask(request)
        self.calls.append((ended, request.to_dict() | {"temperature": 0}))
        return reply

    def rounds(self):
        ordered = sorted(self.calls, key=lambda call: call[0])
        return [[each for _, each in same] for _, same in groupby(ordered, lambda call: call[0])]


def debate_questions(data):
    for row in questions.sample(data / "questions/onestopqa.jsonl", "tune", True, None)[:DEBATES]:
        yield lambda lm, row=row: OpenDebate(lm, lm, WithoutContext(lm)).acall(
            Question(row["question"], row["candidates"]), context=row["context"]
        )


def check_functions(data):
    rows = critique.read_part(argparse.Namespace(data=data, part="tune"), critique.FUNCTIONS)
    for row in critique.balanced(critique.shuffled(rows))[:CHECKS]:
        yield lambda lm, row=row: Critique(lm, lm, lm).acall(critique.work_of(row))


def verify_labels(data):
    """The model labels every row, and the crowd's labels are the judge."""
    table = pl.read_csv(data / "labels/clinc150.csv").filter(part="tune").sample(ROWS, seed=0)
    options = {"judge": "column:domain", "seed": 0, "concurrency": ROWS}
    yield lambda lm: averify(table, verify_clinc.ASK, prover=lm, **options)


def judge_statements(_):
    for statement in labelled("statements_test")[0]:
        yield lambda lm, statement=statement: Direct(lm).acall(statement)


JOBS = {
    "questions": debate_questions,
    "checks": check_functions,
    "verify": verify_labels,
    "statements": judge_statements,
}


async def record(plays, model):
    shared = LM(model)
    lms = [RecordingLM(shared) for _ in plays]
    await asyncio.gather(*(play(lm) for play, lm in zip(plays, lms, strict=True)))
    return [lm.rounds() for lm in lms]


def replay(jobs, kind, name, **environment):
    command = [sys.executable, "-m", "benchmarks.replay", kind, name, *jobs]
    with subprocess.Popen(command, env=os.environ | environment, stdout=subprocess.PIPE) as child:
        yield from zip((job.stem for job in jobs), map(json.loads, child.stdout), strict=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--model", default=DEFAULT_MODEL)
    parser.add_argument("--baseline")
    parser.add_argument("--server", nargs="*", default=[], metavar="URL")
    parser.add_argument("--openvino", metavar="FOLDER")
    options = parser.parse_args()
    options.out.mkdir(exist_ok=True)
    jobs = [options.out / f"{name}.json" for name in JOBS]
    for job in (each for each in jobs if not each.exists()):
        plays = [*JOBS[job.stem](options.data)]
        job.write_text(json.dumps(asyncio.run(record(plays, options.model))))

    engines = {"aiag": replay(jobs, "local", options.model)}
    if options.baseline:  # Its numbers are the same to the last bit, so one job will do.
        engines["baseline"] = replay(jobs[:1], "local", options.model, PYTHONPATH=options.baseline)
    for url in options.server:
        engines[url] = replay(jobs, "server", url)
    if options.openvino:
        engines["OpenVINO"] = replay(jobs, "openvino", options.openvino)
    ours = {}
    for engine, results in engines.items():
        for job, found in results:
            seconds, written = found["seconds"], found["written"]
            ratio = seconds / ours.setdefault(job, seconds)
            print(f"{engine}, {job}: {seconds:.1f} s ({ratio:.2f} times); wrote {written} tokens")
            print(f"  {found['problems']} unusable replies", flush=True)
            if job == "statements":
                scores = [(odds or {}).get("Yes", 0.5) for odds in found["odds"]]
                print("  AUROC", auroc(scores, labelled("statements_test")[1]), flush=True)


if __name__ == "__main__":
    main()
