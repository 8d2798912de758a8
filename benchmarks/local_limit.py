"""How close the local engine comes to the limits of this CPU. Timed.

python -m benchmarks.local_limit [--model M]

Reading a prompt is bound by the rate of bare int8 products at the model's shapes, on the faster of
our kernel and PyTorch's. Decoding one sequence is bound by the memory's bandwidth, since each token
reads every weight.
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
    body = [each for each in layers if each is not runner._model.get_output_embeddings()]
    weights = sum(each.in_features * each.out_features for each in layers)
    memory = torch.ones(weights // 8)  # Half their bytes, which is still far past any cache.
    shapes = {(each.out_features, each.in_features) for each in body}
    inputs = {width: torch.randn(TOKENS_PER_PASS, width) for _, width in shapes}
    onednn = {shape: onednn_product(*shape, TOKENS_PER_PASS) for shape in shapes}
    tokens = []

    def multiply():
        for layer in body:
            layer(inputs[layer.in_features])

    def multiply_in_torch():
        for layer in body:
            onednn[layer.out_features, layer.in_features]()

    def read():
        tokens[:] = random.choices(range(1000), k=TOKENS_PER_PASS)
        runner.logits([tokens])

    def decode():
        for _ in range(DECODED):
            tokens.append(random.randrange(1000))
            runner.logits([tokens])

    works = (multiply, multiply_in_torch, read, memory.sum, decode)
    rounds = [[*map(seconds, works)] for _ in range(REPEATS)]
    ours, theirs, reading, streaming, decoding = map(median, zip(*rounds, strict=True))
    bandwidth, rate = memory.nbytes / streaming, DECODED / decoding
    for name, spent in {"Our products": ours, "PyTorch's": theirs, "Reading": reading}.items():
        print(f"{name}: {TOKENS_PER_PASS / spent:.1f} tokens a second")
    print(f"Reading reaches {min(ours, theirs) / reading:.0%} of the faster products")
    print(f"Memory: {bandwidth / 1e9:.1f} GB, or {bandwidth / weights:.1f} tokens, a second")
    print(f"Decoding, with no guesses: {rate:.1f}, or {rate * weights / bandwidth:.0%} of that")


def onednn_product(outputs, inputs, count):
    import torch

    levels = torch.randint(-63, 64, (outputs, inputs), dtype=torch.int8)
    weight = torch.ops.onednn.qlinear_prepack(levels, [count, inputs])
    rows = torch.randint(256, (count, inputs), dtype=torch.uint8)
    scales, zeros = torch.ones(outputs), torch.zeros(outputs, dtype=torch.long)
    rest = (None, 1.0, 0, torch.float32, "none", [], "")
    return lambda: torch.ops.onednn.qlinear_pointwise(rows, 1.0, 128, weight, scales, zeros, *rest)


if __name__ == "__main__":
    main()
