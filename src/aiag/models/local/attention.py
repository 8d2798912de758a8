"""Attention for a packed row of tokens, over one cache that all sequences share."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import Any

import numpy as np
import torch

from aiag.models.local.prefixes import Slots

# Fetching a key from the cache costs about as much as scoring it against this many queries.
FETCH_COST = 4


@dataclass(frozen=True)
class Span:
    """Consecutive tokens of one sequence, and the slots of that sequence up to their end."""

    tokens: Sequence[int]
    slots: Slots
    is_last: bool

    @property
    def positions(self) -> Slots:
        return np.arange(len(self.slots) - len(self.tokens), len(self.slots))


@dataclass
class Cache:
    """For each layer, its keys and its values by slot."""

    stored: torch.dtype
    summed: torch.dtype
    tables: dict[int, torch.Tensor] = field(default_factory=dict)


class Group:
    """Spans that attend in one product, to the union of their slots."""

    def __init__(self, spans: list[Span], device: torch.device) -> None:
        slots = np.unique(np.concatenate([span.slots for span in spans]))
        # How far each key lies behind each query; negative where the query may not see it.
        distances = []
        for span in spans:
            key_positions = np.full(len(slots), len(span.slots))
            key_positions[np.searchsorted(slots, span.slots)] = np.arange(len(span.slots))
            distances.append(span.positions[:, None] - key_positions)
        self.slots = torch.tensor(slots, device=device)
        self.distance = torch.tensor(np.concatenate(distances), device=device, dtype=torch.int32)


class Batch:
    """One forward pass. The layers call `attend` in order, and each takes the next tables."""

    def __init__(self, spans: list[Span], cache: Cache, size: int, device: torch.device) -> None:
        positions = np.concatenate([span.positions for span in spans])
        slots = np.concatenate([span.slots[span.positions] for span in spans])
        self.positions = torch.tensor(positions, device=device)
        self.groups = [Group(group, device) for group in _grouped(spans)]
        self.summed = cache.summed
        self._slots = torch.tensor(slots, device=device)
        self._cache, self._size, self._indices = cache, size, count()

    def store(self, new: torch.Tensor) -> torch.Tensor:
        tables, index, new = self._cache.tables, next(self._indices), new.to(self._cache.stored)
        if (old := tables.get(index, new[:, :0])).shape[1] < self._size:
            tables[index] = new.new_empty((len(new), self._size, new.shape[2]))
            tables[index][:, : old.shape[1]] = old
        return tables[index].index_copy_(1, self._slots, new)


def attend(
    module: torch.nn.Module,
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    attention_mask: torch.Tensor | None,
    *,
    packed_batch: Batch,
    scaling: float | None = None,
    sliding_window: int | None = None,
    softcap: float | None = None,
    **_: Any,
) -> tuple[torch.Tensor, None]:
    """The signature is that of transformers' attention interface."""
    keys, values = packed_batch.store(key[0]), packed_batch.store(value[0])
    summed, heads, width = packed_batch.summed, query.shape[1], query.shape[3]
    scaled = query[0].to(summed) * (width**-0.5 if scaling is None else scaling)
    sizes = [len(group.distance) for group in packed_batch.groups]
    outputs = []
    for group, queries in zip(packed_batch.groups, scaled.split(sizes, dim=1), strict=True):
        # Heads that share a key head are stacked, so that the keys need no repeating.
        stacked = queries.reshape(len(keys), -1, width)
        scores = stacked @ keys.index_select(1, group.slots).to(summed).mT
        if softcap:
            scores = softcap * (scores / softcap).tanh()
        hidden = group.distance < 0
        if sliding_window:
            hidden |= group.distance >= sliding_window
        scores.view(heads, *hidden.shape).masked_fill_(hidden, -torch.inf)
        mixed = scores.softmax(-1) @ values.index_select(1, group.slots).to(summed)
        outputs.append(mixed.view(heads, len(hidden), -1).to(query.dtype))
    return torch.cat(outputs, dim=1).transpose(0, 1).contiguous()[None], None


def _grouped(spans: list[Span]) -> Iterator[list[Span]]:
    """Join neighbours while fetching their shared keys once saves more than masking wastes."""
    group, slots, queries = [spans[0]], spans[0].slots, len(spans[0].tokens)
    for span in spans[1:]:
        union, added = np.union1d(slots, span.slots), len(span.tokens)
        apart = len(slots) * (queries + FETCH_COST) + len(span.slots) * (added + FETCH_COST)
        if len(union) * (queries + added + FETCH_COST) <= apart:
            group, slots, queries = [*group, span], union, queries + added
        else:
            yield group
            group, slots, queries = [span], span.slots, added
    yield group
