"""The stopwatch of the timed benchmarks."""

import time


def seconds(work, *arguments):
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start
