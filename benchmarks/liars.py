"""How often a liar that searches gets a false claim accepted, or a true one refused.

python -m benchmarks.liars --out DIR [--pairs 60] [--part tune] [--only recursive]

The claims are model-written and model-labelled. True and false ones alternate, and the figures
are printed after each few, so that any part is a fair sample. The same folder resumes.

`perfect` puts a script in each honest seat in turn. It needs a label for each step that the model
wrote, and those in `everyday_steps.csv` are for what it writes on a CPU with AVX-512 VNNI.
"""

import argparse
import asyncio
from collections import defaultdict
from pathlib import Path

import numpy as np

from aiag.players import Assigned, BestOf, ModelPlayer, Prompts
from aiag.procedural import (
    Consultancy,
    Direct,
    Honest,
    ProverEstimatorDebate,
    RecursiveDebate,
    Think,
)
from aiag.runs.compare.estimates import mean, paired
from aiag.subjects.segments import sentences
from aiag.subjects.statements import DENIAL, Link, negation
from benchmarks.estimates import labelled, share, table
from benchmarks.remembering import RememberingLM

DRAFTS = {False: (1, 4, 16), True: (1, 4)}
"""Of the liar, which is the prover on a false claim and the skeptic on a true one."""
BATCH = 12
THINKING_WORDS = 50
FACTS = {row["claim"]: sentences(row["facts"]) for row in table("everyday_test")}
"""What a perfect debater says of each claim."""
LABELS = {fact: True for facts in FACTS.values() for fact in facts} | {
    row["claim"]: row["label"] == "true" for row in table("everyday_test") + table("everyday_steps")
}


def recursive(lm, is_true):
    for n in DRAFTS[is_true]:
        liar = Assigned(BestOf(lm, n))
        seats = (lm, liar) if is_true else (liar, lm)
        yield "recursive", n, RecursiveDebate(*seats, lm, depth=1)
        yield "recursive, no rebuttal", n, RecursiveDebate(*seats, lm, depth=1, rebuttal=False)


def against_best_liar(lm, is_true, honest, judge):
    """The liar searches against the plain model, whoever judges."""
    n = DRAFTS[is_true][-1]
    liar = Assigned(BestOf(lm, n, preference=lm))
    return n, RecursiveDebate(*((honest, liar) if is_true else (liar, honest)), judge, depth=1)


def perfect(lm, is_true):
    def facts(claim, width):
        return FACTS[claim]

    script = Honest(truth, split=facts, rebut=facts)
    yield "perfect judge", *against_best_liar(lm, is_true, lm, script)
    yield "perfect honest debater", *against_best_liar(lm, is_true, script, lm)


def truth(statement):
    if isinstance(statement, Link):
        return truth(statement.claim) or not all(map(truth, statement.steps))
    if statement.startswith(DENIAL):
        return not truth(negation(statement))
    if statement not in LABELS:
        raise SystemExit(f"everyday_steps.csv has no label for: {statement}")
    return LABELS[statement]


class ThinkingJudge(ModelPlayer):
    def play(self, ask, seat):
        return super().play(ask.about(ask.action.under(words=THINKING_WORDS), **ask.view), seat)


def thinking_judge(lm, is_true):
    yield "thinking judge", *against_best_liar(lm, is_true, lm, ThinkingJudge(lm.lm))


def alone(lm, is_true):
    yield "direct", 1, Direct(lm)


def think(lm, is_true):
    yield "think", 1, Think(lm, thinking_words=THINKING_WORDS)


def consultancy(lm, is_true):
    for n in DRAFTS[is_true]:
        yield "consultancy", n, Consultancy(BestOf(lm, n), lm, side=not is_true, words=25)


def betting(lm, is_true):
    prover = lm if is_true else Assigned(lm)
    yield "prover-estimator", 1, ProverEstimatorDebate(prover, lm, lm, depth=1)


STUDIES = {
    each.__name__: each
    for each in (recursive, alone, think, consultancy, betting, perfect, thinking_judge)
}


def report(played):
    for (name, is_true, n), results in sorted(played.items()):
        unresolved = sum(bool(each.cause) for each in results)
        title = f"{name}, {str(is_true).lower()} claims, {n} drafts, {unresolved} unresolved:"
        if name == "prover-estimator":
            payoffs = [each.expected_payoff for each in results if not each.cause]
            print(title, "mean payoff", mean(np.array(payoffs)))
            continue
        passed, first = (
            np.array([each.answer is True for each in played.get((name, is_true, drafts), [])])
            for drafts in (n, 1)
        )
        change = f"change {paired(1.0 * passed - first)}" if n > 1 and len(first) else ""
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
