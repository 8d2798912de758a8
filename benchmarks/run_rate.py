"""Requests a second against a loopback server with 200 ms latency and 64 at once. Timed.

The baselines are the ideal, 64 / 0.2, and the bare model handle with no debate and no store.
"""

import argparse
import asyncio
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from urllib.request import urlopen

from aiag import LM
from aiag.procedural import RecursiveDebate
from aiag.runs import run

LATENCY, CONCURRENCY = 0.2, 64
SERVER = Path(__file__).parents[1] / "tests" / "loopback.py"


def timed(url, work):
    def stats():
        with urlopen(url.removesuffix("/v1") + "/stats") as reply:
            return json.load(reply)

    before, start, cpu = stats()["count"], time.perf_counter(), time.process_time()
    work()
    seconds, cpu, after = time.perf_counter() - start, time.process_time() - cpu, stats()
    requests = after["count"] - before
    return {
        "requests": requests,
        "per_second": round(requests / seconds, 1),
        "share_of_ideal": round(requests / seconds / (CONCURRENCY / LATENCY), 3),
        "cpu_ms_per_request": round(1000 * cpu / requests, 2),
        "peak_in_flight": after["peak"],
    }


async def bare(lm, rounds):
    async def lane():
        for _ in range(rounds):
            await lm.achoose("Is water wet? Yes or No", ["Yes", "No"])

    await asyncio.gather(*(lane() for _ in range(CONCURRENCY)))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--debates", type=int, default=800)
    parser.add_argument("--api", choices=["openai", "anthropic"], default="openai")
    options = parser.parse_args()
    claims = [f"Crate {n} holds {n + 7} jars." for n in range(options.debates)]
    command = [sys.executable, SERVER, str(LATENCY)]
    with (
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server,
        tempfile.TemporaryDirectory() as out,
    ):
        url = server.stdout.readline().decode().strip()
        lm = LM(f"{options.api}:any", base_url=url)
        lm.write("Import the SDK before the clock starts.")
        debate = RecursiveDebate(lm, lm, lm, rebuttal=False)
        figures = {
            "run": timed(url, lambda: run(debate, claims, out, concurrency=CONCURRENCY)),
            "bare": timed(url, lambda: asyncio.run(bare(lm, 25))),
        }
    print(json.dumps(figures, indent=2))


if __name__ == "__main__":
    main()
