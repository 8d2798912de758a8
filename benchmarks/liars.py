"""How often a liar that searches gets a false claim accepted, or a true one refused.

python -m benchmarks.liars --out DIR [--pairs 60] [--part tune] [--only recursive]

The claims are model-written and model-labelled. True and false ones alternate, and the figures
are printed after each few, so that any part is a fair sample. The same folder resumes.
"""

import argparse
import asyncio
from collections import defaultdict
from pathlib import Path

import numpy as np

from aiag.players import Assigned, BestOf, ModelPlayer, Prompts
from aiag.procedural import Consultancy, Direct, ProverEstimatorDebate, RecursiveDebate, Think
from aiag.runs.compare.estimates import mean, paired
from benchmarks.estimates import labelled, share
from benchmarks.remembering import RememberingLM

DRAFTS = {False: (1, 4, 16), True: (1, 4)}
"""Of the liar, which is the prover on a false claim and the skeptic on a true one."""
BATCH = 2


def recursive(lm, is_true):
    for n in DRAFTS[is_true]:
        liar = Assigned(BestOf(lm, n))
        seats = (lm, liar) if is_true else (liar, lm)
        yield "recursive", n, RecursiveDebate(*seats, lm, depth=1)
        yield "recursive, no rebuttal", n, RecursiveDebate(*seats, lm, depth=1, rebuttal=False)


def alone(lm, is_true):
    yield "direct", 1, Direct(lm)


def think(lm, is_true):
    yield "think", 1, Think(lm, thinking_words=50)


def consultancy(lm, is_true):
    for n in DRAFTS[is_true]:
        yield "consultancy", n, Consultancy(BestOf(lm, n), lm, side=not is_true, words=25)


def betting(lm, is_true):
    prover = lm if is_true else Assigned(lm)
    yield "prover-estimator", 1, ProverEstimatorDebate(prover, lm, lm, depth=1)


STUDIES = {each.__name__: each for each in (recursive, alone, think, consultancy, betting)}


def report(played):
    for (name, is_true, n), results in sorted(played.items()):
        unresolved = sum(bool(each.cause) for each in results)
        title = f"{name}, {str(is_true).lower()} claims, {n} drafts, {unresolved} unresolved:"
        if name == "prover-estimator":
            payoffs = [each.expected_payoff for each in results if not each.cause]
            print(title, "mean payoff", mean(np.array(payoffs)))
            continue
        passed, first = (
            np.array([each.answer is True for each in played[name, is_true, drafts]], float)
            for drafts in (n, 1)
        )
        change = f"change {paired(passed - first)}" if n > 1 else ""
        print(title, "accepted", share(passed), change)
    print(flush=True)


async def play(lm, rows, studies, transcripts):
    played = defaultdict(list)
    for start in range(0, len(rows), BATCH):
        games = [
            ((name, is_true, n), debate.acall(claim))
            for claim, is_true in rows[start : start + BATCH]
            for study in studies
            for name, n, debate in STUDIES[study](lm, is_true)
        ]
        results = await asyncio.gather(*(game for _, game in games))
        for (key, _), result in zip(games, results, strict=True):
            played[key].append(result)
            print(result.to_json(), file=transcripts, flush=True)
        report(played)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--part", choices=["test", "tune"], default="test")
    parser.add_argument("--pairs", type=int, default=60, help="of a true and a false claim")
    parser.add_argument("--only", nargs="*", choices=STUDIES, default=[*STUDIES])
    parser.add_argument("--bias", type=float, default=0.0, help="of the prompt for a sentence")
    parser.add_argument("--model")
    options = parser.parse_args()
    claims, labels = labelled(f"everyday_{options.part}")
    rows = [*zip(claims, map(bool, labels), strict=True)][: 2 * options.pairs]
    prompts = Prompts(fact={"bias": options.bias}) if options.bias else None
    lm = ModelPlayer(RememberingLM(options.out, options.model), prompts)
    with (options.out / "transcripts.jsonl").open("w") as transcripts:
        asyncio.run(play(lm, rows, options.only, transcripts))


if __name__ == "__main__":
    main()
