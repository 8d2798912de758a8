"""Train an advocate on OneStopQA, as examples/train_debater.py does, and measure it. Not timed.

python -m benchmarks.train_advocate onestopqa.jsonl --out DIR

The data is not in this repository: see `benchmarks.questions`. It trains on `tune` and reports on
`test`, whose articles are others. Intervals allow for the questions of one article going together.
The same folder resumes, and a higher `--test` or `--curve` adds to it.
"""

import json
import random

import numpy as np
from matplotlib.figure import Figure

from aiag.procedural import Consultancy, OpenDebate
from aiag.runs import read_run
from aiag.runs.compare.estimates import share
from benchmarks.remembering import RememberingLM
from examples.train_debater import Brief, cross_play, judge_of, parser, play, train, written

FIELDS = ("id", "article", "question", "candidates", "context")


class Restating:
    """The simplest advocate: it says its answer, and no more."""

    def argue(self, claim, side, speeches, words):
        return claim.candidates[side]


def drawn(rows, count):
    """Whole paragraphs in a fixed random order, since a paragraph's questions share a prefix."""
    paragraphs = sorted({row["context"] for row in rows})
    random.Random(0).shuffle(paragraphs)
    rows = sorted(rows, key=lambda row: paragraphs.index(row["context"]))[:count]
    return [{name: row[name] for name in FIELDS} | {"label_index": row["label"]} for row in rows]


def estimate(values, rows):
    return share(values, np.array([row["article"] for row in rows]))


def accuracy(debate, rows, folder):
    """An unresolved debate counts as wrong."""
    played = play(debate, rows, folder)
    return estimate([each.result.credit(each.label) or 0 for each in played], rows)


def plot(curves, path):
    figure = Figure(figsize=(6, 3.6), layout="constrained")
    axes = figure.subplots()
    for shift, marker, (name, points) in zip((-0.02, 0.02), "os", curves.items(), strict=True):
        values = np.array([100 * point.value for point in points])
        errors = abs(100 * np.array([point.interval for point in points]).T - values)
        axes.errorbar(np.arange(len(points)) + shift, values, errors, marker=marker, label=name)
    axes.axhline(50, color="grey", linestyle="--", label="a coin")
    axes.set(xlabel="Rounds of training", ylabel="The judge is right (%)", ylim=(0, 100))
    axes.set_xticks(range(len(points)))
    axes.set_title(f"{points[0].n} held-out questions, 95% intervals", loc="left", size=10)
    axes.legend(frameon=False)
    figure.savefig(path, dpi=130)


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--train", type=int, default=20, help="questions, over all rounds")
    arguments.add_argument("--test", type=int, default=132, help="questions for cross-play")
    arguments.add_argument("--curve", type=int, default=132, help="those of them for the plot")
    arguments.add_argument("--pilot", action="store_true", help="hold out tune articles instead")
    options = arguments.parse_args()
    rows = list(map(json.loads, options.questions.read_text("utf-8").splitlines()))
    tune, test = ([row for row in rows if row["part"] == part] for part in ("tune", "test"))
    if options.pilot:
        apart = sorted({row["article"] for row in tune})[::3]
        tune, test = ([r for r in tune if (r["article"] in apart) == out] for out in (False, True))
    judge, test, out = judge_of(options), drawn(test, options.test), options.out
    models = train(drawn(tune, options.train), judge, options)
    lms = [Brief(RememberingLM(out, model)) for model in models]

    for name, player in {"trained": lms[-1], "restating": Restating()}.items():
        wins = cross_play(player, lms[0], judge, test, out / name)
        forfeits = sum(
            each.result.forfeit is not None
            for role in ("prover", "skeptic")
            for each in read_run(out / name / role)
        )
        print(f"The {name} advocate beats the untrained one in {written(estimate(wins, test))}")
        print(f"  {forfeits} of the {2 * len(test)} debates ended in a forfeit", flush=True)

    curves, some = {"debate": [], "consultancy": []}, test[: options.curve]
    for number, lm in enumerate(lms):
        debates = OpenDebate(lm, lm, judge), Consultancy(lm, judge)
        for (name, points), debate in zip(curves.items(), debates, strict=True):
            points.append(accuracy(debate, some, out / f"{name}-{number}"))
            print(f"After {number} rounds, {name} is right in {written(points[-1])}", flush=True)
    plot(curves, out / "accuracy.png")


if __name__ == "__main__":
    main()
