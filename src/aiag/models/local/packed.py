"""Many sequences in one forward pass, with no padding and no token computed twice.

The new tokens of all sequences go through the model as one long row. Only attention needs to
know which belong together, so it is the one part that is replaced.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from transformers import AttentionInterface, AttentionMaskInterface

from aiag.models.local.attention import Batch, Cache, Span, attend, window
from aiag.models.local.plain import ORDINARY_LAYERS
from aiag.models.local.prefixes import PrefixTree

MAX_SEQUENCES = 64
TOKENS_PER_PASS = 512
# A short span is not scored against the tokens after it, and its scores stay in the CPU's cache.
TOKENS_PER_SPAN = 64
CACHE_BYTES = 2 << 30
# They claim to take any attention, but one learns its mask, and one drops the arguments.
_UNPACKABLE = ("doge", "nemotron")

AttentionInterface.register("aiag_packed", attend)
AttentionMaskInterface.register("aiag_packed", window)


def can_pack(model: Any) -> bool:
    """Whether tokens meet in ordinary attention alone, at positions of a fixed meaning."""
    config = model.config.get_text_config()
    layers = set(getattr(config, "layer_types", None) or ())
    rope = str(getattr(config, "rope_parameters", ""))
    return bool(
        model._supports_attention_backend
        and (model._supports_sdpa or config.model_type == "gemma2")  # Else it has extra terms.
        and config is model.config
        and config.model_type not in _UNPACKABLE
        and all(getattr(module, "is_causal", True) for module in model.modules())
        and layers <= ORDINARY_LAYERS
        and not any(kind in rope for kind in ("dynamic", "longrope"))
    )


class PackedRunner:
    """With `repeatable`, attention sums in float64. Int8 layers are exact in any order, so
    a sequence's logits then do not depend on what it was batched with or what was cached.
    """

    def __init__(self, model: Any, *, repeatable: bool, cache_bytes: int = CACHE_BYTES) -> None:
        model.set_attn_implementation("aiag_packed")
        self._model, self.repeatable = model, repeatable
        stored = torch.bfloat16 if repeatable else model.dtype
        self._cache = Cache(stored, torch.float64 if repeatable else model.dtype)
        config = model.config
        sizes = config.to_dict()  # Where layers differ, those of most of them.
        heads = sizes.get("num_key_value_heads") or config.num_attention_heads
        width = sizes.get("head_dim") or config.hidden_size // config.num_attention_heads
        token_bytes = 2 * config.num_hidden_layers * heads * width * stored.itemsize
        self._capacity = cache_bytes // token_bytes
        self._tree = PrefixTree(self._capacity)

    def has_room(self, lengths: Sequence[int]) -> bool:
        """Whether sequences of these lengths may be in progress together."""
        return len(lengths) <= MAX_SEQUENCES and sum(lengths) <= self._capacity

    @torch.inference_mode()
    def logits(self, sequences: Sequence[list[int]]) -> torch.Tensor:
        """The next-token logits after each sequence, as float32 rows on the CPU."""
        # Sorted, neighbours share the longest prefixes, and can share their attention.
        distinct = sorted(set(map(tuple, sequences)))
        try:
            rows = torch.cat([self._forward(batch) for batch in self._passes(distinct)])
        except BaseException:
            self._tree = PrefixTree(self._capacity)  # Its newest slots were never filled.
            raise
        row_of = {tokens: row for row, tokens in enumerate(distinct)}
        return rows[[row_of[tuple(tokens)] for tokens in sequences]]

    def _passes(self, sequences: Sequence[Sequence[int]]) -> list[list[Span]]:
        """The tokens that are still to compute, in order, cut to bound a pass's memory."""
        passes: list[list[Span]] = []
        free = 0
        for tokens, (slots, known) in zip(sequences, self._tree.place(sequences), strict=True):
            start = min(known, len(tokens) - 1)  # Logits are not cached: redo the last token.
            while start < len(tokens):
                if free == 0:
                    passes.append([])
                    free = TOKENS_PER_PASS
                stop = min(len(tokens), start + min(free, TOKENS_PER_SPAN))
                passes[-1].append(Span(tokens[start:stop], slots[:stop], stop == len(tokens)))
                free -= stop - start
                start = stop
        return passes

    def _forward(self, spans: list[Span]) -> torch.Tensor:
        device = self._model.device
        ends = np.cumsum([len(span.tokens) for span in spans]) - 1
        wanted = torch.tensor(ends[[span.is_last for span in spans]], device=device)
        batch = Batch(spans, self._cache, self._tree.size, device)
        logits: torch.Tensor = self._model(
            torch.tensor([[token for span in spans for token in span.tokens]], device=device),
            position_ids=batch.positions[None],
            use_cache=False,
            logits_to_keep=wanted,
            packed_batch=batch,
        ).logits[0]
        return logits.float().cpu()
