"""Time to the first token, and peak memory, of a local model in a fresh process.

python -m benchmarks.local_start [--model M] [--baseline SRC]

The first start converts the weights, and the second reads them from the disk. `--baseline` is the
`src` folder of another version, whose second start is timed. The model must be downloaded already.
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


def second_start(name, model, **environment):
    with tempfile.TemporaryDirectory() as empty:
        environment |= {"HF_ASSETS_CACHE": empty, "NUMBA_CACHE_DIR": empty}
        timed_start(f"{name}, first start", model, **environment)
        os.sync()  # Or the disk would still be busy with the converted weights.
        return timed_start(f"{name}, second start", model, **environment)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default=DEFAULT_MODEL)
    parser.add_argument("--baseline")
    options = parser.parse_args()
    ours = second_start("aiag", options.model)
    if options.baseline:
        baseline = second_start("baseline", options.model, PYTHONPATH=options.baseline)
        print(f"a second start takes {ours / baseline:.2f} of the time of the baseline's")


if __name__ == "__main__":
    main()
