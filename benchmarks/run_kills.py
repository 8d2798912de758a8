"""Kill `aiag run` at random moments, and compare the end with an unbroken run. Not timed."""

import argparse
import json
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from aiag.runs import export_lines, read_run
from tests.loopback import Loopback

CONCURRENCY = 8


def start(server, claims, out):
    command = [sys.executable, "-m", "aiag", "run", claims, "--out", out, "--model", "openai:any"]
    command += ["--base-url", server.url, "--concurrency", str(CONCURRENCY)]
    return subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def requests(calls):
    return [json.dumps(call.body, sort_keys=True) for call in calls]


def measure(kills, folder, seed=0):
    rng = random.Random(seed)
    claims, debates = folder / "claims.txt", 8 * kills
    claims.write_text("\n".join(f"Crate {n} holds {n + 7} jars." for n in range(debates)))
    with Loopback(latency=0.02) as server:
        start(server, claims, folder / "unbroken").wait()
        needed = server.count
        lost, killed = [], 0
        for _ in range(kills):
            before = server.count
            with start(server, claims, folder / "broken") as process:
                # Counted in calls, so that the kill lands in play however slow the start is.
                moment = before + rng.randint(1, 40)
                while server.count < moment and process.poll() is None:
                    time.sleep(0.001)
                time.sleep(rng.uniform(0, 0.02))
                killed += process.poll() is None
                process.kill()
            while server.open_connections:
                time.sleep(0.01)
            stored = sum(u.calls for u in read_run(folder / "broken").summary().usage.values())
            lost.append(server.count - needed - stored - sum(lost))
        start(server, claims, folder / "broken").wait()
        asked = Counter(requests(server.calls[needed:]))
        same_requests = asked.keys() == set(requests(server.calls[:needed]))
    broken, unbroken = (list(export_lines(folder / name)) for name in ("broken", "unbroken"))
    return {
        "kills": killed,
        "debates": debates,
        "ended": len(broken),
        "distinct": len({line["id"] for line in broken}),
        "same_results": broken == unbroken,
        "same_requests": same_requests,
        "calls": needed,
        "repeated": asked.total() - needed,
        "in_flight_at_kills": sum(lost),
        "most_in_one_kill": max(lost),
        "concurrency": CONCURRENCY,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=20)
    with tempfile.TemporaryDirectory() as folder:
        print(json.dumps(measure(parser.parse_args().kills, Path(folder)), indent=2))


if __name__ == "__main__":
    main()
