"""transformers' own forward pass, one sequence at a time: the reference, for any architecture."""

from collections.abc import Sequence
from typing import Any

import torch


class PlainRunner:
    repeatable = False

    def __init__(self, model: Any) -> None:
        self._model = model
        self._cached_tokens: list[int] = []
        self._cache: Any = None

    def has_room(self, lengths: Sequence[int]) -> bool:
        return len(lengths) == 1

    @torch.inference_mode()
    def logits(self, sequences: Sequence[list[int]]) -> torch.Tensor:
        (tokens,) = sequences
        cache, self._cache = self._cache, None
        # A recurrent state cannot be rewound, and some take only one more token at a time.
        continues = cache is not None and tokens[:-1] == self._cached_tokens
        output = self._model(
            torch.tensor([tokens[-1:] if continues else tokens], device=self._model.device),
            use_cache=True,
            logits_to_keep=1,
            **({"cache": cache} if continues else {}),
        )
        self._cached_tokens, self._cache = list(tokens), output.get("cache")
        logits: torch.Tensor = output.logits[:, -1]
        return logits.float().cpu()
