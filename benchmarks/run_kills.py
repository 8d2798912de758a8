"""Kill `aiag run`, `compare` or `verify` at random moments, and compare with an unbroken run."""

import argparse
import json
import multiprocessing
import os
import random
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from aiag import cli
from aiag.runs import export_lines
from aiag.runs.compare.folder import started
from aiag.verify import read_verification
from tests.loopback import Loopback

# With more calls lost at each kill, verify would never get past its skeptic to its judge.
CONCURRENCY = {"run": 8, "compare": 8, "verify": 2}
MODEL = ["--model", "openai:any"]
COMMANDS = {
    "run": MODEL,
    "compare": [*MODEL, "--protocols", "consultancy,recursive", "--no-negations"],
    # Half of the labels are wrong, so that the judge reads most rows before it can decide.
    "verify": [
        *("--ask", "{claim}", "--claimed", "label", "--tolerance", 0.5, "--seed", 1),
        *("--skeptic", "openai:skeptic", "--judge", "openai:any"),
    ],
}
# Each start is a fork of a process that has done the imports, which would take most of the time.
PROCESSES = multiprocessing.get_context("forkserver")
PROCESSES.set_forkserver_preload(
    ["aiag.cli", "aiag.runs.compare", "aiag.verify", "aiohttp", "openai.resources.chat"]
)


def silently(*arguments):
    sys.argv = ["aiag", *map(str, arguments)]
    for stream in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
    cli.main()


def start(command, server, claims, out):
    arguments = [command, claims, "--out", out, *COMMANDS[command]]
    arguments += ["--base-url", server.url, "--concurrency", CONCURRENCY[command]]
    process = PROCESSES.Process(target=silently, args=arguments)
    process.start()
    return process


def runs(folder):
    found = (started(file.parent) for file in sorted(folder.rglob("run.sqlite")))
    return [run for run in found if run is not None]


def verdict(folder):
    return read_verification(folder).model_dump(exclude={"folder", "unjudged_file"})


def requests(calls):
    return [json.dumps(call.body, sort_keys=True) for call in calls]


def measure(kills, folder, command="run", seed=0):
    rng = random.Random(seed)
    claims, rows = folder / "claims.csv", 4 * kills + 12
    lines = (f"Crate {n} holds {n + 7} jars.,{('no', 'yes')[n % 2]}" for n in range(rows))
    claims.write_text("\n".join(["claim,label", *lines]))
    with Loopback(latency=0.02) as server:
        start(command, server, claims, folder / "unbroken").join()
        needed = server.count
        lost, killed, runs_begun = [], 0, Counter()
        for _ in range(kills):
            # Counted in calls, so that the kill lands in play however slow the start is.
            moment = server.count + rng.randint(1, 3 * needed // (2 * kills + 6))
            process = start(command, server, claims, folder / "broken")
            while server.count < moment and process.is_alive():
                time.sleep(0.001)
            time.sleep(rng.uniform(0, 0.02))
            killed += process.is_alive()
            process.kill()
            process.join()
            while server.open_connections:
                time.sleep(0.01)
            begun = runs(folder / "broken")
            runs_begun[len(begun)] += 1
            usage = [u for run in begun for u in run.summary().usage.values()]
            lost.append(server.count - needed - sum(u.calls for u in usage) - sum(lost))
        start(command, server, claims, folder / "broken").join()
        asked = Counter(requests(server.calls[needed:]))
        same_requests = asked.keys() == set(requests(server.calls[:needed]))
    broken, unbroken = (
        [
            (at, line)
            for at, run in enumerate(runs(folder / name))
            for line in export_lines(run.folder)
        ]
        for name in ("broken", "unbroken")
    )
    same_verdict = command != "verify" or verdict(folder / "broken") == verdict(folder / "unbroken")
    return {
        "kills": killed,
        "kills_by_runs_begun": runs_begun,
        "debates": len(unbroken),
        "ended": len(broken),
        "distinct": len({(at, line["id"]) for at, line in broken}),
        "same_results": broken == unbroken and same_verdict,
        "same_requests": same_requests,
        "calls": needed,
        "repeated": asked.total() - needed,
        "in_flight_at_kills": sum(lost),
        "most_in_one_kill": max(lost),
        "concurrency": CONCURRENCY[command],
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=20)
    parser.add_argument("--command", choices=COMMANDS, default="run")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        print(json.dumps(measure(options.kills, Path(folder), options.command), indent=2))


if __name__ == "__main__":
    main()
