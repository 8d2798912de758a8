"""How close the local engine comes to the limits of this CPU. Timed.

python -m benchmarks.local_limit [--model M]

Reading a prompt is bound by the rate of bare int8 products at the model's shapes. Decoding one
sequence is bound by the memory's bandwidth, since each token reads every weight.
"""

import argparse
import random
from statistics import median

from aiag import LM
from benchmarks.timing import seconds

REPEATS, DECODED = 3, 16


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model")
    lm = LM(parser.parse_args().model, device="cpu", dtype="int8")
    lm.write("Ready?", max_tokens=1)
    import torch  # Only now, so that it starts as it does for a user.

    from aiag.models.local.int8 import Int8Linear
    from aiag.models.local.packed import TOKENS_PER_PASS

    runner = lm._backend._scheduler._runner
    layers = [each for each in runner._model.modules() if isinstance(each, Int8Linear)]
    head = runner._model.get_output_embeddings()
    weights = sum(each.in_features * each.out_features for each in layers)
    memory = torch.ones(weights // 8)  # Half their bytes, which is still far past any cache.
    widths = {each.in_features for each in layers}
    inputs = {n: torch.randint(256, (TOKENS_PER_PASS, n), dtype=torch.uint8) for n in widths}
    tokens = []

    def multiply(rows=TOKENS_PER_PASS):
        for layer in layers:
            layer.multiply(inputs[layer.in_features][: 1 if layer is head else rows])

    def read():
        tokens[:] = random.choices(range(1000), k=TOKENS_PER_PASS)
        runner.logits([tokens])

    def decode():
        for _ in range(DECODED):
            tokens.append(random.randrange(1000))
            runner.logits([tokens])

    works = (multiply, read, memory.sum, decode, lambda: multiply(1))
    rounds = [[*map(seconds, works)] for _ in range(REPEATS)]
    bare, reading, streaming, decoding, one_row = map(median, zip(*rounds, strict=True))
    bandwidth = memory.nbytes / streaming
    print(f"Bare products: {TOKENS_PER_PASS / bare:.1f} tokens a second")
    print(f"Reading: {TOKENS_PER_PASS / reading:.1f}, or {bare / reading:.0%} of that")
    print(f"Memory: {bandwidth / 1e9:.1f} GB, or {bandwidth / weights:.1f} tokens, a second")
    print(f"Bare products of one row: {weights / one_row / bandwidth:.0%} of that")
    rate = DECODED / decoding
    print(f"Decoding, with no guesses: {rate:.1f}, or {rate * weights / bandwidth:.0%} of that")


if __name__ == "__main__":
    main()
