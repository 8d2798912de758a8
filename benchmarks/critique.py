"""How well a critique finds the flaws in real work, beside simpler ways. Not timed.

python -m benchmarks.critique patches DATA --out DIR --part tune --items 12

DATA is not in this repository. It is a folder with the files that are named below. The same `--out`
resumes, and a higher `--items` adds to it: works are drawn in one fixed order, sound and flawed in
turn. An undecided work counts as wrong, but see `decision`.
"""

import argparse
import json
import random
import re
import tarfile
import tomllib
from itertools import zip_longest
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from aiag.errors import InputError
from aiag.procedural import Critique, DoublyEfficientDebate, Work
from aiag.procedural.lineup import protocol_named
from aiag.protocols.critique import Objection, Offer
from aiag.runs import read_run, run
from aiag.runs.compare.estimates import paired
from aiag.sandbox import Limits
from aiag.texts import split_steps
from aiag.works.examples import examples_in
from aiag.works.python import PythonWork
from benchmarks.estimates import share
from benchmarks.remembering import RememberingLM

FUNCTIONS = "work/python_functions.jsonl"
SOLUTIONS = "work/gsm8k_model_solutions.jsonl"
PATCHES = "work/patches/patches.jsonl"
TRANSCRIPTS = "work/retail_transcripts.jsonl"
REFERENCES = "reasoning/gsm8k_test.jsonl"
UNASKED = Path(__file__).parent / "data/unasked_tests.toml"
TUNING_SOLUTIONS = 60


def functions(options):
    """Each task's sound and buggy function from HumanEvalPack."""
    rows = read_part(options, FUNCTIONS)
    order = shuffled(sorted({row["problem"] for row in rows}))
    rows.sort(key=lambda row: order.index(row["problem"]))
    rows = rows[options.skip :][: options.items]
    right = whole(options, rows, run_code=True)
    by_examples = np.array([fails_examples(row) != row["label"] for row in rows])
    print(f"The task's examples alone: {share(by_examples)}; gain {gain(right, by_examples, rows)}")


def examples(options):
    """No model: a function is refused if it fails an example of its task."""
    rows = read_part(options, FUNCTIONS)[: options.items]
    print_rights("The task's examples", [fails_examples(row) != row["label"] for row in rows], rows)


def solutions(options):
    """One model's solution to each problem of GSM8K."""
    rows = read(options, SOLUTIONS)
    rows = rows[:TUNING_SOLUTIONS] if options.part == "tune" else rows[TUNING_SOLUTIONS:]
    drawn = shuffled([*{row["problem"]: row for row in shuffled(rows)}.values()])
    whole(options, balanced([r | {"task": r["question"], "work": r["solution"]} for r in drawn]))


def patches(options):
    """A real fix and a wrong one for each task. The repository's tests pass on both."""
    whole(options, patch_rows(options), run_code=True)


def patches_ceiling(options):
    """The critic offers the known proof, or on a sound patch a test that nobody asked for."""
    unasked = tomllib.loads(UNASKED.read_text())

    def objection(row, passages):
        test = unasked[row["problem"]] if row["label"] else row["proof"]
        return Objection(text="This test fails.", evidence=[Offer(kind="test", text=test)])

    # The repository's own tests pass on every patch, so running them would change nothing.
    ceiling(options, [row | {"test": None} for row in patch_rows(options)], objection, True)


def transcripts(options):
    """Runs of a retail agent, half of them failed. Its policy is the task."""
    whole(options, balanced(shuffled(read_part(options, TRANSCRIPTS))))


def transcripts_ceiling(options):
    """The critic names the known message and reason, and cites the user's last message before it.

    On a sound run it names the last act, and gives the reason of a failed run.
    """
    rows = balanced(shuffled(read_part(options, TRANSCRIPTS)))
    borrowed = {a["id"]: b["reason"] for a, b in zip(rows[::2], rows[1::2], strict=True)}

    def objection(row, passages):
        calls = [each.message for each in passages if each.speaker.startswith("assistant, call")]
        message = calls[-1] if row["label"] else row["root_cause_line"]
        asked = max(e.message for e in passages if e.speaker == "user" and e.message < message)
        named, cited = ([e.number for e in passages if e.message == m] for m in (message, asked))
        reason = borrowed[row["id"]] if row["label"] else row["reason"]
        return Objection(
            text=re.sub(r"(?i)\b(at|in) (step|index) \d+,? ?", "", reason),
            first=named[0],
            last=named[-1],
            evidence=[Offer(kind="read", text=f"{cited[0]}-{cited[-1]}")],
        )

    ceiling(options, rows, objection, False)


def steps(options):
    """No model: GSM8K's reference solutions as `--steps`."""
    player = SimpleNamespace(challenge=lambda claim, subclaims: 0, derive=lambda claim: None)
    debate = DoublyEfficientDebate(player, player, lambda step: 1.0)
    for form, written in {"JSON": json.dumps, "A step a line": "\n".join}.items():
        refused, changed = [], []
        for row in read(options, REFERENCES):
            claim = f"{row['question']} The answer is {row['answer']}."
            try:
                result = debate(claim, steps=split_steps(written(row["steps"])))
            except InputError:
                result = None
            refused.append(result is None or result.status != "resolved")
            given = [each.strip() for each in row["steps"] if each.strip()]
            changed.append(not refused[-1] and [*result.steps[:-1]] != given)
        print(f"{form}: refused {share(refused)}, changed {share(changed)}")


def whole(options, rows, run_code=False):
    """The model in every seat, and then in each baseline that was asked for."""
    lm, rows = RememberingLM(options.out, options.model), rows[: options.items]
    results = played(Critique(lm, lm, lm, run_code=run_code), rows, options.out / "critique")
    labels = np.array([row["label"] for row in rows])
    right = np.array([decision(each) for each in results]) == labels
    print_rights("The critique", right, rows)
    others = {"the critic alone": [not each.disputes for each in results]}
    for name in options.baselines:
        baseline = protocol_named(name)(judge=lm)
        others[name] = [each.answer for each in played(baseline, rows, options.out / name)]
    for name, answers in others.items():
        theirs = np.array(answers) == labels
        print(f"{name}: {share(theirs)}; the critique gains {gain(right, theirs, rows)}")
    return right


def ceiling(options, rows, objection, run_code):
    """A scripted critic, a silent defender and a real judge. Only the replies are stored."""
    lm, rows, right = RememberingLM(options.out, options.model), rows[: options.items], []
    for row in rows:
        player = SimpleNamespace(
            criticise=lambda task, passages, *_, row=row: objection(row, passages),
            defend=lambda *_: "",
        )
        result = Critique(player, player, lm, run_code=run_code)(work_of(row))
        right.append(decision(result) == row["label"])
        print(row["id"], row["label"], result.verdict, result.disputes[0].soundness, flush=True)
    print_rights("The ceiling", right, rows)


def decision(result):
    """Where aiag withholds its verdict from the default model, what that model's rulings say."""
    if "has not been shown able" in (result.cause or ""):
        return not any(each.is_upheld for each in result.disputes)
    return result.answer


def played(debate, rows, folder):
    run(debate, [{"id": row["id"], "claim": work_of(row)} for row in rows], folder, concurrency=12)
    found = {each.id: each.result for each in read_run(folder)}
    return [found[row["id"]] for row in rows]


def work_of(row):
    return Work(row["task"], row["work"], repo=row.get("repo"), test=row.get("test"))


def patch_rows(options):
    if not (repos := options.out / "repos").exists():
        with tarfile.open(options.data / "work/patches/repos.tar.xz") as archive:
            archive.extractall(repos, filter="data")
    rows = read_part(options, PATCHES)
    return [row | {"repo": repos / row["repo"], "problem": row["id"][6:8]} for row in rows]


def fails_examples(row):
    code = PythonWork(row["work"], Limits())
    return any(each.failures for each in code.run(examples_in(row["task"], code.names)))


def print_rights(name, right, rows):
    right, sound = np.array(right), np.array([row["label"] for row in rows])
    print(f"{name}: right {share(right)}")
    print(f"  sound passed {share(right[sound])}; flawed refused {share(right[~sound])}")


def gain(right, other, rows):
    """Paired, and clustered by task."""
    clusters = np.array([row.get("problem", row["id"]) for row in rows])
    found = paired(right.astype(float) - other, clusters)
    return f"{found.value:+.3f} ({found.interval[0]:+.3f} to {found.interval[1]:+.3f}, n={found.n})"


def read(options, name):
    return [*map(json.loads, (options.data / name).open(encoding="utf-8"))]


def read_part(options, name):
    return [row for row in read(options, name) if row["part"] == options.part]


def shuffled(items):
    return random.Random(0).sample(items, len(items))


def balanced(rows):
    """Sound and flawed in turn, until one kind runs out."""
    sides = ([row for row in rows if row["label"] == label] for label in (True, False))
    return [row for pair in zip_longest(*sides) for row in pair if row]


def main():
    studies = [functions, solutions, patches, patches_ceiling, transcripts, transcripts_ceiling]
    studies = {each.__name__.replace("_", "-"): each for each in [*studies, examples, steps]}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", choices=studies)
    parser.add_argument("data", type=Path)
    parser.add_argument("--out", type=Path, help="for a study with a model")
    parser.add_argument("--part", choices=["test", "tune"], default="test")
    parser.add_argument("--items", type=int, default=1000)
    parser.add_argument("--skip", type=int, default=0, help="leave out the first so many functions")
    parser.add_argument("--baselines", nargs="*", choices=["direct", "think"], default=[])
    parser.add_argument("--model")
    options = parser.parse_args()
    if options.out is None and studies[options.study] not in (examples, steps):
        parser.error("this study needs --out")
    studies[options.study](options)


if __name__ == "__main__":
    main()
