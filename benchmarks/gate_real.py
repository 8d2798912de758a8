"""Certify the arithmetic checker on steps that a model wrote and people labelled. No model runs.

python -m benchmarks.gate_real BBM.jsonl

The file holds BIG-Bench Mistake's multistep arithmetic: `question`, `steps` and `first_error`.
Of the traces that the checker was not developed on, the first half gives the certificate, and the
second half is then put to the gate. A trace gives one false leaf, its labelled first error, and
one true leaf, a random step before that. Later steps have no label.
"""

import random
import sys

from aiag.players import ArithmeticChecker, Gate, Panel
from aiag.procedural import DoublyEfficientDebate
from aiag.runs.calibration import calibrate, leaves
from benchmarks.checker import DEVELOPED_ON, read
from benchmarks.estimates import share

BUDGET = 0.1
LABELLED_BY = "the annotators of BIG-Bench Mistake"


class LastStep:
    """Disputes the step that a case was cut at, so the checker has no say in what it is shown."""

    def challenge(self, claim, subclaims):
        return len(subclaims) - 2  # After it comes the link to the claim.


def cases(traces):
    """The question, the steps down to the leaf, and whether the leaf is labelled true."""
    for trace in traces:
        steps, error = trace["steps"], trace["first_error"]
        if error is not None:
            yield trace["question"], steps[: error + 1], False
        if sound := len(steps) if error is None else error:
            leaf = random.Random(trace["id"]).randrange(sound)
            yield trace["question"], steps[: leaf + 1], True


def play(traces, gate=None):
    debate = DoublyEfficientDebate(None, LastStep(), Panel(ArithmeticChecker(), gate=gate))
    return [
        (debate(f"Step {len(steps)} is right.", context=question, steps=steps), true)
        for question, steps, true in cases(traces)
    ]


def main(path):
    held_out = read(path)[DEVELOPED_ON:]
    played = play(held_out[: len(held_out) // 2])
    # A leaf that the checker cannot compute gets no vote: it never passes, and is in no record.
    voted = [(result, true) for result, true in played if result.gates[0].has_quorum]
    labels = {leaves([result])[0].id: true for result, true in voted}
    certificate = calibrate([r for r, _ in played], labels, labelled_by=LABELLED_BY).certificate
    print(f"The checker voted on {len(voted)} of {len(played)} leaves")
    for true, name in {False: "false leaves passed", True: "true leaves rejected"}.items():
        wrong = [result.answer != true for result, label in voted if label == true]
        print(f"  {name}: {share(wrong)}; certified limit {certificate.limit(not true):.1%}")

    fresh = play(held_out[len(held_out) // 2 :], Gate(certificate, BUDGET))
    print(f"On fresh traces, through the gate with a budget of {BUDGET:.0%}")
    for true, name in {False: "false", True: "true"}.items():
        results = [result for result, label in fresh if label == true]
        passed = [bool(each.answer) and each.error_limit is not None for each in results]
        print(f"  {name} leaves passed, certified: {share(passed)}")
        print(f"  {name} leaves left unresolved: {share([r.answer is None for r in results])}")


if __name__ == "__main__":
    main(sys.argv[1])
