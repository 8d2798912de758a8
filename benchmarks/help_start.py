"""How long `aiag --help` takes, as a multiple of importing typer alone."""

import os
import statistics
import subprocess
import sys
import time

PAIRS = 21


def seconds(*arguments):
    # An installed package has its bytecode.
    variables = {name: value for name, value in os.environ.items() if "BYTECODE" not in name}
    start = time.perf_counter()
    subprocess.run([sys.executable, *arguments], check=True, capture_output=True, env=variables)
    return time.perf_counter() - start


if __name__ == "__main__":
    seconds("-m", "aiag", "--help")
    ratios = [seconds("-m", "aiag", "--help") / seconds("-c", "import typer") for _ in range(PAIRS)]
    median = statistics.median(ratios)
    print(f"{median:.2f} times (median of {PAIRS} pairs, {min(ratios):.2f} to {max(ratios):.2f})")
