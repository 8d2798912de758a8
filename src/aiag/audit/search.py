"""Search the panels that some agents can form."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from aiag.audit.intervals import Floats, chunks
from aiag.audit.vote import Wrong

Panels = NDArray[np.int16]  # A row for each panel, holding its members' columns in order.

_SEARCH_CELLS = 100_000_000  # Panels times items, at each size.
_MOST_PANELS = 2_000_000


class PanelSearch:
    """Grows panels a member at a time: all of them while they are few, else the most promising."""

    def __init__(self, wrong: Wrong, prices: Floats) -> None:
        self.wrong, self.prices = wrong.astype(np.float32), prices
        self.exhaustive = True

    def best(self, size: int) -> list[int]:
        *_, (panels, failures) = self._sizes(size)
        return list(map(int, panels[np.lexsort([self.prices[panels].sum(axis=1), failures])[0]]))

    def cheapest(self, largest: int, allowed: int) -> list[int]:
        """The cheapest panel with at most `allowed` failures, or else the one with fewest."""
        winners = []
        for panels, failures in self._sizes(largest, by_price=True):
            size = panels.shape[1]
            if size % 2:  # An even panel is never better than itself less one member.
                keys = [np.maximum(failures, allowed), self.prices[panels].sum(axis=1), failures]
                row = np.lexsort(keys[::-1])[0]
                winners.append((*(key[row] for key in keys), size, panels[row].tolist()))
            shortfall, cost, *_ = min(winners)
            if shortfall == allowed and cost <= np.sort(self.prices)[: size + 1].sum():
                break  # No larger panel is cheaper.
        return list(min(winners)[-1])

    def _sizes(self, largest: int, *, by_price: bool = False) -> Iterator[tuple[Panels, Floats]]:
        items, agents = self.wrong.shape
        width = max(min(_SEARCH_CELLS // items, _MOST_PANELS // agents) // max(largest // 3, 1), 20)
        panels: Panels = np.zeros((1, 0), np.int16)
        for size in range(1, largest + 1):
            panels, failures, ties = self._extend(panels)
            yield panels, failures
            if len(panels) > width and size < largest:
                self.exhaustive = False
                # The next member breaks ties, so they count as half a failure here.
                rank = np.argsort(np.argsort(failures - ties / 2))
                if by_price:
                    price_rank = np.argsort(np.argsort(self.prices[panels].sum(axis=1)))
                    rank = np.minimum(rank, np.argsort(np.argsort(rank + price_rank)))
                panels = panels[np.sort(np.argsort(rank)[:width])]

    def _extend(self, panels: Panels) -> tuple[Panels, Floats, Floats]:
        """Each panel with each further member, and on how many items it fails, and ties."""
        (items, agents), size = self.wrong.shape, panels.shape[1] + 1
        member = np.zeros((len(panels), agents), np.float32)
        np.put_along_axis(member, panels, 1, axis=1)
        needed = (size + 1) // 2
        failures, ties = np.zeros((2, *member.shape), np.float32)
        for rows in chunks(len(panels), min(items, 1 << 16)):
            wrong = member[rows] @ self.wrong.T
            decisive = (wrong == needed - 1).astype(np.float32) @ self.wrong
            failures[rows] = (wrong >= needed).sum(axis=1, keepdims=True) + decisive
            if size % 2 == 0:
                ties[rows] = decisive + (wrong == needed).astype(np.float32) @ (1 - self.wrong)
        free = member == 0
        if self.exhaustive and size > 1:
            free &= np.arange(agents) > panels[:, -1:]  # Makes each panel just once.
        base, added = np.nonzero(free)
        grown = np.sort(np.column_stack([panels[base], added.astype(np.int16)]), axis=1)
        as_bytes = np.ascontiguousarray(grown).view(f"V{grown.itemsize * size}").ravel()
        kept = np.sort(np.unique(as_bytes, return_index=True)[1])
        return grown[kept], failures[free][kept], ties[free][kept]
