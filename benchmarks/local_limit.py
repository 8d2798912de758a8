"""How close the local engine comes to the limits of this CPU. Timed.

python -m benchmarks.local_limit [--model M]

Reading a prompt is bound by the rate of bare int8 products at the model's shapes. Decoding one
sequence is bound by the memory's bandwidth, since each token reads every weight.
"""

import argparse
import random
import time
from statistics import median

import torch

from aiag import LM
from aiag.models.local.checkpoint import Checkpoint
from aiag.models.local.int8 import Int8Linear
from aiag.models.local.packed import TOKENS_PER_PASS
from aiag.models.local.source import locate

REPEATS, DECODED = 3, 8


def seconds(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model")
    settings = LM(parser.parse_args().model, device="cpu", dtype="int8").settings
    runner = Checkpoint(settings, locate(settings.model, None)).load()
    layers = [each for each in runner._model.modules() if isinstance(each, Int8Linear)]
    head = runner._model.get_output_embeddings()
    weights = sum(each.in_features * each.out_features for each in layers)
    memory = torch.ones(weights // 8)  # Half their bytes, which is still far past any cache.
    tokens = []

    def multiply():
        for layer in layers:
            rows = 1 if layer is head else TOKENS_PER_PASS
            layer.multiply(torch.full((rows, layer.in_features), 200.0))

    def read():
        tokens[:] = random.choices(range(1000), k=TOKENS_PER_PASS)
        runner.logits([tokens])

    def decode():
        for _ in range(DECODED):
            tokens.append(random.randrange(1000))
            runner.logits([tokens])

    runner.logits([[1, 2]])
    rounds = [[*map(seconds, (multiply, read, memory.sum, decode))] for _ in range(REPEATS)]
    bare, reading, streaming, decoding = map(median, zip(*rounds, strict=True))
    bandwidth = memory.nbytes / streaming
    print(f"Bare products: {TOKENS_PER_PASS / bare:.1f} tokens a second")
    print(f"Reading: {TOKENS_PER_PASS / reading:.1f}, or {bare / reading:.0%} of that")
    print(f"Memory: {bandwidth / 1e9:.1f} GB, or {bandwidth / weights:.1f} tokens, a second")
    rate = DECODED / decoding
    print(f"Decoding, with no guesses: {rate:.1f}, or {rate * weights / bandwidth:.0%} of that")


if __name__ == "__main__":
    main()
