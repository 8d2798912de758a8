"""Answer the requests that `local_speed` recorded, and time each job. Any version can run this."""

import asyncio
import json
import sys
import time
from pathlib import Path

from aiag import LM
from aiag.models import Request
from benchmarks.peers import OpenVino, Server


async def timed(engine, debates):
    """The debates run at once, and the rounds of each in order."""

    async def ask(request):
        return request, await engine.ask(Request.model_validate(request))

    async def play(rounds):
        return [call for each in rounds for call in await asyncio.gather(*map(ask, each))]

    start = time.perf_counter()
    played = await asyncio.gather(*map(play, debates))
    calls = [call for debate in played for call in debate]
    return {
        "seconds": time.perf_counter() - start,
        "written": sum(reply.usage.output_tokens for asked, reply in calls if not asked["labels"]),
        "problems": sum(bool(reply.problem) for _, reply in calls),
        # Of each debate's first request, the probability of each label.
        "odds": [debate[0][1].probabilities for debate in played],
    }


async def main(kind, name, *jobs):
    engine = {"local": LM, "server": Server, "openvino": OpenVino}[kind](name)
    await engine.ask(LM().request("Say OK.", max_tokens=4))
    for job in jobs:
        print(json.dumps(await timed(engine, json.loads(Path(job).read_text()))), flush=True)


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
