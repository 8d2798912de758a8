"""Which token sits in which slot of the key-value cache."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

Slots = NDArray[np.int64]

_ROOT = -1


class PrefixTree:
    """A trie with one slot per token, so a prefix that sequences share is stored once."""

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._child: dict[tuple[int, int], int] = {}
        self._last_used: Slots = np.zeros(0, np.int64)
        self._free: list[int] = []
        self._clock = 0

    @property
    def size(self) -> int:
        """How many slots the cache must have."""
        return len(self._last_used)

    def place(self, sequences: Sequence[Sequence[int]]) -> list[tuple[Slots, int]]:
        """For each sequence: its tokens' slots, and how many of them were there before it."""
        self._clock += 1
        placed = []
        for tokens in sequences:
            path = self._match(tokens)
            known = len(path)
            self._last_used[path] = self._clock
            self._reserve(len(tokens) - known)
            for token in tokens[known:]:
                self._child[path[-1] if path else _ROOT, token] = slot = self._free.pop()
                path.append(slot)
            self._last_used[path] = self._clock
            placed.append((np.array(path), known))
        return placed

    def _match(self, tokens: Sequence[int]) -> list[int]:
        path, slot = [], _ROOT
        for token in tokens:
            if (slot := self._child.get((slot, token), _ROOT)) == _ROOT:
                break
            path.append(slot)
        return path

    def _reserve(self, count: int) -> None:
        if len(self._free) < count and self.size >= self._capacity:
            self._evict()
        if (missing := count - len(self._free)) > 0:
            extra = max(missing, min(max(self.size, 1024), self._capacity - self.size))
            self._free += reversed(range(self.size, self.size + extra))
            self._last_used = np.concatenate([self._last_used, np.zeros(extra, np.int64)])

    def _evict(self) -> None:
        """Free the older half. A parent is never older than its child, so no path breaks."""
        cutoff = min(np.median(self._last_used), self._clock - 1)
        for edge, slot in list(self._child.items()):
            if self._last_used[slot] <= cutoff:
                del self._child[edge]
                self._free.append(slot)
