"""Time and peak memory of 100,000 scripted debates from a CSV file, against a tenth. Timed."""

import argparse
import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path


class Scripted:
    def split(self, claim, width):
        return [f"Shelf {len(claim)} is full.", f"Its lid weighs {len(claim) + 1} grams."]

    def challenge(self, claim, subclaims):
        return len(claim) % len(subclaims)

    def judge(self, claim):
        return len(str(claim)) % 10 / 10


def measure(debates):
    """Imports are left out of the time, since they would flatter the ratio."""
    from aiag.procedural import RecursiveDebate
    from aiag.runs import run

    debate = RecursiveDebate(Scripted(), Scripted(), Scripted())
    with tempfile.TemporaryDirectory() as name:
        claims = Path(name, "claims.csv")
        with claims.open("w") as file:
            file.write("claim,label\n")
            file.writelines(f"Crate {n} holds {n + 7} jars.,{n % 2}\n" for n in range(debates))
        run(debate, [{"claim": "Imports come first.", "label": True}], Path(name, "first"))
        start, cpu = time.perf_counter(), time.process_time()
        summary = run(debate, claims, Path(name, "run"))
        seconds, cpu = time.perf_counter() - start, time.process_time() - cpu
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    megabytes = peak * (1 if sys.platform == "darwin" else 1024) / 1e6
    finished = summary.resolved + summary.unresolved
    return {"finished": finished, "seconds": seconds, "cpu_seconds": cpu, "megabytes": megabytes}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--debates", type=int, default=100_000)
    parser.add_argument("--alone", action="store_true", help="One size, in this process.")
    args = parser.parse_args()
    if args.alone:
        print(json.dumps(measure(args.debates)))
        return
    command = [sys.executable, "-m", "benchmarks.run_scale", "--alone", "--debates"]
    small, large = (
        json.loads(subprocess.check_output([*command, str(debates)]))
        for debates in (args.debates // 10, args.debates)
    )
    ratio = {key: round(large[key] / small[key], 2) for key in small}
    print(json.dumps({"small": small, "large": large, "ratio": ratio}, indent=2))


if __name__ == "__main__":
    main()
