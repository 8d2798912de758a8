"""Does a comparison recover a planted difference, and stay quiet where there is none? Not timed.

Scripted players of known skill play the real protocols. The judge alone is right on 70% of claims.
"""

import argparse
import asyncio
import random
from dataclasses import dataclass

import numpy as np

from aiag.players import Link, Step
from aiag.procedural import Consultancy, Direct, DoublyEfficientDebate, OpenDebate, RecursiveDebate
from aiag.runs.compare.analysis import analyse
from aiag.runs.compare.estimates import claims_needed
from aiag.runs.compare.scoring import Arm, Key
from aiag.subjects.statements import Hearing
from benchmarks.estimates import share

ALONE, ON_A_STEP = 0.7, 0.9


@dataclass
class Scripted:
    """Plays every seat. An argument for a false claim has one step that says it is flawed."""

    luck: str
    on_a_claim: float = ALONE
    finds_flaw: float = 0.0

    def lucky(self, what, chance):
        return random.Random(f"{self.luck} {what}").random() < chance

    def split(self, claim, width=2):
        number = claim.split()[-3]
        return [
            f"Fact {number}a holds.",
            f"Fact {number}b {'holds' if true(claim) else 'is flawed'}.",
        ]

    derive = split

    def argue(self, claim, side, speeches, words):
        return "Believe me."

    def challenge(self, claim, subclaims):
        return int(self.lucky(f"skeptic {claim}", self.finds_flaw))

    def judge(self, claim):
        text = claim.text if isinstance(claim, Hearing | Step) else str(claim)
        if isinstance(claim, Link) or text.startswith("Fact"):
            sound, skill = "flawed" not in text, ON_A_STEP
        else:
            sound, skill = true(text), self.on_a_claim
        return skill if sound == self.lucky(text, skill) else 1 - skill


def true(claim):
    return claim.endswith("even.") != claim.startswith("It is false")


def claims(count):
    return {str(n): f"Parity {n} is {'odd' if n % 2 else 'even'}." for n in range(count)}


def debates(seed, gain):
    """Four protocols whose accuracy on balanced claims is the judge's plus `gain`."""
    # True claims are right at ON_A_STEP; false ones too if the flaw is found, else at 1 - that.
    finds_flaw = (ALONE + gain - 1 / 2) / (ON_A_STEP - 1 / 2)
    a, b = (Scripted(f"{seed} {name}", on_a_claim=ALONE + gain) for name in "ab")
    c, d = (Scripted(f"{seed} {name}", finds_flaw=finds_flaw) for name in "cd")
    return [
        Direct(Scripted(f"{seed} alone")),
        Consultancy(a, a),
        OpenDebate(b, b, b, rounds=1),
        RecursiveDebate(c, c, c, depth=1, width=2),
        DoublyEfficientDebate(d, d, d),
    ]


async def contrasts(seed, gain, count):
    """The analysis behind `compare`, without its folder."""
    texts = claims(count)
    arms = {
        debate.protocol: Arm({id: await debate.acall(text) for id, text in texts.items()})
        for debate in debates(seed, gain)
    }
    comparison = analyse(arms, Key({id: true(text) for id, text in texts.items()}))
    return [card.against_judge for card in comparison.protocols[1:]]


def report(gain, runs, count):
    found = [asyncio.run(contrasts(f"{gain} {run}", gain, count)) for run in range(runs)]
    gaps = np.array([np.mean([each.accuracy.value for each in run]) for run in found])
    half = 1.96 * gaps.std(ddof=1) / runs**0.5
    print(
        f"Planted {gain:+.2f}: {runs} runs of {count} claims, 4 protocols against the judge alone"
    )
    print(f"  mean difference      {gaps.mean():+.3f} ± {half:.3f}")
    covered = [
        all(c.accuracy.interval[0] <= gain <= c.accuracy.interval[1] for c in r) for r in found
    ]
    print(f"  all four covered     {share(covered)}")
    claimed = [any(each.verdict != "within noise" for each in run) for run in found]
    print(f"  any finding at all   {share(claimed)}")
    if gain:
        print(f"  recursive is better  {share([run[2].verdict == 'better' for run in found])}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=300, help="with no difference")
    parser.add_argument("--claims", type=int, default=100, help="with no difference")
    options = parser.parse_args()
    report(0.0, options.runs, options.claims)
    # The two agree by chance alone, so they disagree on 0.7 × 0.15 + 0.3 × 0.85 of the claims.
    report(0.15, options.runs // 5, claims_needed(0.15, 0.36, 0.05 / 4))


if __name__ == "__main__":
    main()
