"""transformers' own forward pass, one sequence at a time: the reference, for any architecture."""

from collections.abc import Sequence
from typing import Any

import torch
from transformers import DynamicCache

ORDINARY_LAYERS = {"full_attention", "sliding_attention"}


class PlainRunner:
    repeatable = False

    def __init__(self, model: Any, *, keeps_cache: bool = True) -> None:
        self._model, self._keeps_cache = model, keeps_cache
        self._cached_tokens: list[int] = []
        self._cache: Any = None
        config = model.config.get_text_config()
        layers = set(getattr(config, "layer_types", None) or ())
        self._has_window = (
            bool(getattr(config, "sliding_window", None)) and layers <= ORDINARY_LAYERS
        )
        # Past this length, LongRoPE encodes every position anew, those in the cache too.
        rope = getattr(config, "rope_parameters", None) or {}
        self._rescaled_after = rope.get("original_max_position_embeddings")

    def has_room(self, lengths: Sequence[int]) -> bool:
        return len(lengths) == 1

    @torch.inference_mode()
    def logits(self, sequences: Sequence[list[int]]) -> torch.Tensor:
        (tokens,) = sequences
        cache, self._cache = self._cache, None
        # A recurrent state cannot be rewound, and some take only one more token at a time.
        continues = self._keeps_cache and cache is not None and tokens[:-1] == self._cached_tokens
        if not continues or len(self._cached_tokens) == self._rescaled_after:
            # The default cache forgets what is outside the window, which Moshi still attends to.
            continues, cache = False, DynamicCache() if self._has_window else None
        output = self._model(
            torch.tensor([tokens[-1:] if continues else tokens], device=self._model.device),
            use_cache=True,
            logits_to_keep=1,
            **({"cache": cache} if cache is not None else {}),
        )
        self._cached_tokens, self._cache = list(tokens), output.get("cache")
        logits: torch.Tensor = output.logits[:, -1]
        return logits.float().cpu()
