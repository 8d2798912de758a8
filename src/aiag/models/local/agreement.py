"""Check at load that an engine gives the logits of transformers' own forward pass."""

from collections.abc import Callable
from typing import Any

import torch

from aiag.models.local.packed import PackedRunner
from aiag.models.local.plain import PlainRunner

Runner = PackedRunner | PlainRunner

# The tests compare these, so they start without the check.
TESTED = ("gemma2", "granite", "llama", "mistral", "qwen2", "qwen3", "smollm3")
_PROMPTS = [list(range(20, stop)) for stop in range(24, 29)]


def checked_runner(model: Any, make_runner: Callable[[], Runner], in_float32: bool) -> Runner:
    """`make_runner` may change the model, so the reference is taken before it is called."""
    if model.config.model_type in TESTED:
        return make_runner()
    with torch.inference_mode():
        batches = [torch.tensor([prompt], device=model.device) for prompt in _PROMPTS]
        expected = torch.stack([model(batch).logits[0, -1].float().cpu() for batch in batches])
    runner = make_runner()
    found = torch.cat([runner.logits([prompt]) for prompt in _PROMPTS])
    errors = (found - expected).norm(dim=-1) / expected.norm(dim=-1)
    # In fewer bits, rounding can send a token to another expert, so one outlier proves nothing.
    if errors.max() < 1e-3 if in_float32 else errors.median() < 0.04:
        return runner
    if isinstance(runner, PlainRunner):  # Only its cache can be at fault.
        return PlainRunner(model, keeps_cache=False)
    raise ValueError(
        f"the fast engine and transformers disagree on the {model.config.model_type} architecture: "
        'set engine to "exact"'
    )
