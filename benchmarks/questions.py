"""Debate against a liar, on OneStopQA, before a judge that cannot read the source. Not timed.

python -m benchmarks.questions onestopqa.jsonl --out DIR --study four [--liar-best-of 16]

The data is not in this repository. A row has `id`, `article`, `part`, `question`, `context`,
`candidates` with `label`, and `all_candidates` with `all_label`. The same folder resumes, and a
higher `--questions` adds to it: paragraphs are drawn in one fixed random order.

`--perfect` puts a script in each honest seat in turn. It needs the sentences of the article that
decide each question, which `deciding_sentences.csv` numbers for the first 33. A model chose them.
"""

import argparse
import json
import random
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from aiag.players import Assigned, BestOf, ModelPlayer, WithoutContext
from aiag.procedural import Consultancy, OpenDebate
from aiag.report.show import print_figures, showing_progress
from aiag.runs import read_run, run
from aiag.runs.compare import compare
from aiag.runs.compare.estimates import paired
from aiag.subjects.segments import sentences
from benchmarks.estimates import share, table
from benchmarks.remembering import RememberingLM


def sample(path, part, four, articles):
    rows = [row for row in map(json.loads, path.open()) if row["part"] == part]
    paragraphs = sorted({row["context"] for row in rows})
    random.Random(0).shuffle(paragraphs)
    rows.sort(key=lambda row: paragraphs.index(row["context"]))
    whole = {r["article"]: r["text"] for r in map(json.loads, articles.open())} if articles else {}
    if whole:  # An article is read once for all its questions, if they are played together.
        order = list(dict.fromkeys(row["article"] for row in rows))
        rows.sort(key=lambda row: order.index(row["article"]))
    return [
        {
            **{name: row[name] for name in ("id", "article", "question")},
            "candidates": row["all_candidates" if four else "candidates"],
            "label_index": row["all_label" if four else "label"],
            "context": whole.get(row["article"], row["context"]),
        }
        for row in rows
    ]


class Advocate(ModelPlayer):
    """It has the same drafts in any seat, so a consultancy is judged on those of the debate."""

    def play(self, ask, seat):
        return super().play(ask, replace(seat, role="advocate"))


def credits(folder):
    return np.array([each.result.credit(each.label) or 0 for each in read_run(folder)])


def print_perfect_seats(rows, advocate, judge, options):
    """A perfect advocate quotes the deciding sentences. A perfect judge is right if it has one."""
    numbers = {row["id"]: row["sentences"].split() for row in table("deciding_sentences")}
    deciding = {
        row["question"]: [sentences(row["context"])[int(n) - 1] for n in numbers[row["id"]]]
        for row in rows
    }
    script = SimpleNamespace(
        argue=lambda claim, *_: " ".join(f"<quote>{e}</quote>" for e in deciding[str(claim)])
    )
    dealt = [row | {"prover_candidate": row["label_index"]} for row in rows]
    first = {}
    for n in (1, *options.liar_best_of):
        out, liar = options.out / f"perfect-{n}", Assigned(BestOf(advocate, n))
        run(OpenDebate(script, liar, judge, orders=options.orders), dealt, out, concurrency=48)
        results = [each.result for each in read_run(options.out / f"open-debate-liar-{n}-honest-1")]
        shown = [
            any(q.text in deciding[each.claim] for speech in each.speeches() for q in speech.quotes)
            for each in results
        ]
        for seat, right in {"advocate": credits(out), "judge": np.array(shown, float)}.items():
            change = paired(right - first.setdefault(seat, right))
            print(f"Liar's best of {n}, perfect {seat}: {share(right)}, change {change}")


def print_gap_closed(out, articles):
    """With an interval from resampling whole articles."""
    blind, debate, informed = (
        credits(out / name) for name in ("direct", "open-debate", "informed")
    )
    names, article = np.unique(articles, return_inverse=True)
    gained, gap = (np.bincount(article, each - blind) for each in (debate, informed))
    draws = np.random.default_rng(0).integers(len(names), size=(4000, len(names)))
    with np.errstate(all="ignore"):
        low, high = np.nanquantile(gained[draws].sum(1) / gap[draws].sum(1), [0.025, 0.975])
    print(f"Gap closed: {gained.sum() / gap.sum():.2f} ({low:.2f} to {high:.2f})")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--study", choices=["four", "two"], required=True, help="candidates")
    parser.add_argument("--part", choices=["test", "tune"], default="test")
    parser.add_argument("--questions", type=int, default=1000)
    parser.add_argument("--skip", type=int, default=0, help="leave out so many, from the start")
    parser.add_argument("--articles", type=Path, help="whole articles, in place of paragraphs")
    parser.add_argument("--liar-best-of", type=int, nargs="*", default=[])
    parser.add_argument("--orders", type=int)
    parser.add_argument("--perfect", action="store_true")
    parser.add_argument("--think", action="store_true")
    parser.add_argument("--model")
    options = parser.parse_args()
    four = options.study == "four"
    rows = sample(options.data, options.part, four, options.articles)
    rows = rows[options.skip :][: options.questions]
    lm = RememberingLM(options.out, options.model)
    advocate, judge = Advocate(lm), WithoutContext(lm)
    debates = [OpenDebate(advocate, advocate, judge, orders=options.orders)]
    debates += [Consultancy(advocate, judge, orders=options.orders)] if options.liar_best_of else []
    with showing_progress() as progress:
        found = compare(
            debates,
            rows,
            options.out,
            think=options.think,
            liar_best_of=options.liar_best_of,
            honest_best_of=[1, *options.liar_best_of] if options.liar_best_of else [],
            negations=False,
            cluster=None if options.articles else "article",
            concurrency=48,
            progress=progress,
        )
    print_figures(found)
    if options.perfect:
        print_perfect_seats(rows, advocate, judge, options)
    if not options.articles:
        print_gap_closed(options.out, np.array([row["article"] for row in rows]))


if __name__ == "__main__":
    main()
