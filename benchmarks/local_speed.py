"""The local engine beside a baseline that is given the very same requests.

python -m benchmarks.local_speed [--model M]               beside transformers' generate in fp32
python -m benchmarks.local_speed --model M --server URL    beside a server of that model

Loading is not timed, and each timing of the local engine starts with an empty cache.
"""

import argparse
import asyncio
import time

import torch
import transformers

from aiag import LM
from aiag.procedural import RecursiveDebate
from benchmarks.estimates import labelled

DEBATES, BASELINE_DEBATES = 16, 4


def timed_debates(model, claims):
    """The seconds that these debates take at once, and the calls of each."""
    lm = LM(model)
    lm.write("Ready?", max_tokens=1)
    debate, calls = RecursiveDebate(lm, lm, lm), [[] for _ in claims]

    async def play(claim, made):
        async def relay(lm, request):
            made.append((request, reply := await lm.ask(request)))
            return reply

        await debate.acall(claim, relay=relay)

    seconds = timed(play(*pair) for pair in zip(claims, calls, strict=True))
    print(f"{lm.identity()['engine']}, {len(claims)} at once: {seconds:.1f} s", flush=True)
    lm.close()
    return seconds, calls


def timed(coroutines):
    async def together():
        start = time.perf_counter()
        await asyncio.gather(*coroutines)
        return time.perf_counter() - start

    return asyncio.run(together())


def timed_generate(name, debates):
    """The seconds of each debate: one token for a choice, else as many as the move had."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    model = transformers.AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
    for calls in debates:
        start = time.perf_counter()
        for request, reply in calls:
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


def timed_server(url, debates):
    """Each debate's requests in order, the debates at once."""
    lm = LM("openai:served", base_url=url, temperature=0)
    lm.write("Ready?", max_tokens=1)
    written = []

    async def replay(calls):
        for request, _ in calls:
            reply = await lm.ask(request.model_copy(update={"temperature": 0}))
            written.append(reply.usage.output_tokens * (not request.labels))

    return timed(map(replay, debates)), sum(written)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model")
    parser.add_argument("--server")
    options = parser.parse_args()
    claims = labelled("claims_test")[0][:DEBATES]
    many, calls = timed_debates(options.model, claims)
    if options.server:
        seconds, written = timed_server(options.server, calls)
        ours = sum(reply.usage.output_tokens for made in calls for _, reply in made)
        print(f"server: {seconds:.1f} s; it wrote {written} tokens, and the local engine {ours}")
        print(f"the local engine is {seconds / many:.2f} times as fast")
        return
    one, _ = timed_debates(options.model, claims[:1])
    baseline = list(timed_generate(LM(options.model).name, calls[:BASELINE_DEBATES]))
    print("generate, each debate:", ", ".join(f"{seconds:.1f} s" for seconds in baseline))
    print(f"{DEBATES} debates: {sum(baseline) / len(baseline) * DEBATES / many:.1f} times as fast")
    print(f"one debate: {baseline[0] / one:.1f} times as fast")


if __name__ == "__main__":
    main()
