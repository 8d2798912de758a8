"""The arithmetic checker, with no model, on public reasoning traces.

python -m benchmarks.checker BBM.jsonl [GSM8K.jsonl]

Each line has `question`, `steps`, `answer` and `target`, and BIG-Bench Mistake's has `first_error`.
"""

import json
import re
import sys
import time
from pathlib import Path

from aiag.players import ArithmeticChecker, Step
from aiag.procedural import DoublyEfficientDebate
from benchmarks.estimates import share

DEVELOPED_ON = 100
HARD_PIECES = ("1", "1,", "1,000", "1+", "1=", "1/", "1.", "(", "[1", "<<1=", "one ", "1=1, ", " ")


def first_errors(traces):
    checker = ArithmeticChecker()
    debate = DoublyEfficientDebate(None, checker, checker)
    matches, accepted, unresolved = [], [], []
    for trace in traces:
        claim, steps = f"The answer is {trace['answer']}.", trace["steps"]
        out = debate(claim, context=trace["question"], steps=steps)
        named = None if out.answer else min(out.picked or 0, len(steps) - 1)
        matches.append(out.status == "resolved" and named == trace["first_error"])
        unresolved.append(out.status == "unresolved")
        if trace["answer"] != trace["target"]:
            accepted.append(bool(out.answer))
    print("names the labelled first error, or none:", share(matches))
    print(f"  without the {DEVELOPED_ON} it was developed on:", share(matches[DEVELOPED_ON:]))
    print("accepts a wrong final answer:", share(accepted))
    print("unresolved:", share(unresolved))


def is_false(ruling):
    return ruling is not None and ruling.probability == 0


def false_alarms(solutions):
    checker = ArithmeticChecker()
    steps = [Step((), text) for solution in solutions[DEVELOPED_ON:] for text in solution["steps"]]
    rulings = [checker.check(step) for step in steps]
    print("calls a reference step false:", share(list(map(is_false, rulings))))
    # Most steps set their sum among words, where a wrong one is left to a model.
    spoilt = [re.sub(r"=(\d+)>>\1\b", r"=1\1>>1\1", step.text, count=1) for step in steps]
    rulings = [checker.check(t) for t, step in zip(spoilt, steps, strict=True) if t != step.text]
    print("calls it false once its result is wrong:", share(list(map(is_false, rulings))))


def growth():
    def seconds(piece, size):
        start = time.process_time()
        ArithmeticChecker().check(piece * (size // len(piece)) + "1 = 2")
        return time.process_time() - start

    ratios = {piece: seconds(piece, 200_000) / seconds(piece, 20_000) for piece in HARD_PIECES}
    worst = max(ratios, key=ratios.get)
    print(f"ten times the text takes at most {ratios[worst]:.1f} times as long, for {worst!r}")


def read(path):
    return [json.loads(line) for line in Path(path).read_text().splitlines()]


if __name__ == "__main__":
    first_errors(read(sys.argv[1]))
    if len(sys.argv) > 2:
        false_alarms(read(sys.argv[2]))
    growth()
