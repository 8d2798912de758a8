"""The local engine beside a baseline that is given the very same requests.

python -m benchmarks.local_speed [--model M]               beside transformers' generate in fp32
python -m benchmarks.local_speed --model M --server URL    beside a server of that model
python -m benchmarks.local_speed --baseline SRC            beside the `src` of another version

They are recursive debates, or with `--questions onestopqa.jsonl` debates on four candidates.
Loading is not timed, and each timing of the local engine starts with an empty cache.
"""

import argparse
import asyncio
import json
import os
import subprocess
import sys
import time
from functools import partial
from itertools import groupby
from pathlib import Path

import transformers

from aiag import LM
from aiag.core.replay import Replay
from aiag.players import WithoutContext
from aiag.procedural import OpenDebate, Question, RecursiveDebate
from benchmarks.estimates import labelled
from benchmarks.questions import sample

BASELINE_DEBATES = 4
# The debates at once, and of each its rounds of requests in order. Any version can run this.
REPLAY = """
import asyncio, json, sys, time
from aiag import LM
from aiag.models import Request
settings, debates = json.load(sys.stdin)
lm, written = LM(**settings), []
lm.write("Ready?", max_tokens=1)
async def ask(request):
    reply = await lm.ask(Request.model_validate(request))
    written.append(reply.usage.output_tokens * (not request["labels"]))
async def replay(rounds):
    for requests in rounds:
        await asyncio.gather(*map(ask, requests))
async def together():
    start = time.perf_counter()
    await asyncio.gather(*map(replay, debates))
    print(time.perf_counter() - start, sum(written))
asyncio.run(together())
"""


def debates_of(lm, questions):
    if not questions:
        debate = RecursiveDebate(lm, lm, lm, rebuttal=False)
        return [partial(debate.acall, claim) for claim in labelled("claims_test")[0]]
    debate = OpenDebate(lm, lm, WithoutContext(lm))
    return [
        partial(debate.acall, Question(row["question"], row["candidates"]), context=row["context"])
        for row in sample(questions, "tune", True, None)
    ]


def timed_debates(options, count):
    """The seconds that these debates take at once, and the calls of each."""
    lm = LM(options.model)
    lm.write("Ready?", max_tokens=1)
    debates = debates_of(lm, options.questions)[:count]

    async def play(debate):
        calls = []

        async def pay(lm, request, ask):
            ended = len(calls)  # Calls that start after the same ones make a round.
            reply = await lm.ask(request)
            calls.append((ended, request, reply))
            return reply

        await debate(replay=Replay(pay=pay))
        return sorted(calls, key=lambda call: call[0])

    async def together():
        start = time.perf_counter()
        calls = await asyncio.gather(*map(play, debates))
        return time.perf_counter() - start, calls

    seconds, calls = asyncio.run(together())
    print(f"{lm.identity()['engine']}, {count} at once: {seconds:.1f} s", flush=True)
    lm.close()
    return seconds, calls


def timed_generate(name, debates):
    """The seconds of each debate: one token for a choice, else as many as the move had."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    model = transformers.AutoModelForCausalLM.from_pretrained(name, dtype="float32")
    for calls in debates:
        start = time.perf_counter()
        for _, request, reply in calls:
            prompt = tokenizer.apply_chat_template(
                [message.to_dict() for message in request.messages],
                add_generation_prompt=True,
                enable_thinking=False,
                return_tensors="pt",
            )
            count = max(reply.usage.output_tokens, 1)
            lengths = {"min_new_tokens": count, "max_new_tokens": count}
            model.generate(**prompt, **lengths, do_sample=False, use_cache=True)
        yield time.perf_counter() - start


def timed_replay(debates, settings, **environment):
    """The seconds that another engine takes, and the tokens that it writes."""
    requests = [
        [
            [request.to_dict() | {"temperature": 0} for _, request, _ in together]
            for _, together in groupby(calls, lambda call: call[0])
        ]
        for calls in debates
    ]
    printed = subprocess.check_output(
        [sys.executable, "-c", REPLAY],
        input=json.dumps([settings, requests]),
        env=os.environ | environment,
        text=True,
    )
    return [*map(json.loads, printed.split())]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model")
    parser.add_argument("--server", nargs="*", default=[], metavar="URL")
    parser.add_argument("--baseline")
    parser.add_argument("--questions", type=Path)
    parser.add_argument("--debates", type=int, default=16)
    options = parser.parse_args()
    many, calls = timed_debates(options, options.debates)
    others = {url: ({"model": "openai:served", "base_url": url}, {}) for url in options.server}
    if options.baseline:
        others["baseline"] = {"model": options.model}, {"PYTHONPATH": options.baseline}
    ours = sum(reply.usage.output_tokens for made in calls for *_, reply in made)
    for name, (settings, environment) in others.items():
        seconds, written = timed_replay(calls, settings, **environment)
        print(f"{name}: {seconds:.1f} s; it wrote {written} tokens, and the local engine {ours}")
        print(f"the local engine is {seconds / many:.2f} times as fast", flush=True)
    if others:
        return
    one, _ = timed_debates(options, 1)
    baseline = list(timed_generate(LM(options.model).name, calls[:BASELINE_DEBATES]))
    print("generate, each debate:", ", ".join(f"{seconds:.1f} s" for seconds in baseline))
    mean = sum(baseline) / len(baseline)
    print(f"{len(calls)} debates: {mean * len(calls) / many:.1f} times as fast")
    print(f"one debate: {baseline[0] / one:.1f} times as fast")


if __name__ == "__main__":
    main()
