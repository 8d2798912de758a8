"""Time to the first token, and peak memory, of a local model in a fresh process.

python -m benchmarks.local_start [--model M] [--baseline SRC]

The first start converts the weights, and the second reads them from the disk. `--baseline` is
the `src` folder of another version. The model must be downloaded already.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time

from aiag.models import DEFAULT_MODEL

START = """
import os, resource, sys, aiag
choice = aiag.LM(sys.argv[1]).choose("Is Paris in France? Answer Yes or No.", ["Yes", "No"])
unit = 1 if sys.platform == "darwin" else 1024
peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit
print(f"peak {peak / 1e9:.1f} GB, P(Yes) = {choice['Yes']}", flush=True)
os._exit(0)
"""


def timed_start(title, model, **environment):
    start = time.perf_counter()
    command = [sys.executable, "-c", START, model]
    printed = subprocess.check_output(command, env=os.environ | environment, text=True)
    seconds = time.perf_counter() - start
    print(f"{title}: {seconds:.1f} s, {printed.strip()}", flush=True)
    return seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default=DEFAULT_MODEL)
    parser.add_argument("--baseline")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as empty:
        first = timed_start("first start", options.model, HF_ASSETS_CACHE=empty)
        second = timed_start("second start", options.model, HF_ASSETS_CACHE=empty)
    print(f"the second takes {second / first:.2f} of the time of the first")
    if options.baseline:
        baseline = timed_start("baseline", options.model, PYTHONPATH=options.baseline)
        print(f"the second takes {second / baseline:.2f} of the time of the baseline")


if __name__ == "__main__":
    main()
