"""Layers that read the same input share one product, so that it is rounded only once."""

import weakref
from collections.abc import Callable, Iterable
from typing import Any

import torch
from torch import nn

from aiag.models.local.int8 import Int8Linear

_SAME_INPUT = {"k_proj": "q_proj", "v_proj": "q_proj", "up_proj": "gate_proj"}


def grouped(model: Any, names: Iterable[str]) -> list[list[str]]:
    """The names of linear layers. A wrong guess at which belong together costs only time."""
    groups: dict[tuple[Any, ...], dict[str, str]] = {}
    for name in names:
        layer, (path, _, own) = model.get_submodule(name), name.rpartition(".")
        parent = model.get_submodule(path)  # One that the model uses twice has two paths.
        kind = (parent, _SAME_INPUT.get(own, own), layer.in_features, layer.bias is None)
        groups.setdefault(kind, {}).setdefault(own, name)
    return [[*group.values()] for group in groups.values()]


def layers(rounded: list[dict[str, torch.Tensor]], biases: list[Any]) -> list[nn.Module]:
    """Those of one group, from their rounded weights."""
    if len(rounded) == 1:
        return [Int8Linear(**rounded[0], bias=biases[0])]
    joined = {key: torch.cat([each[key] for each in rounded]) for key in rounded[0]}
    whole = Int8Linear(**joined, bias=None if biases[0] is None else torch.cat(biases))
    product = _Product(whole, [len(each["levels"]) for each in rounded])
    return [_Share(product, place) for place in range(len(rounded))]


class _Product(nn.Module):
    def __init__(self, whole: Int8Linear, sizes: list[int]) -> None:
        super().__init__()
        self.whole, self.sizes = whole, sizes
        self._inputs: Callable[[], torch.Tensor | None] = lambda: None
        self._unread: dict[int, torch.Tensor] = {}

    def outputs(self, place: int, inputs: torch.Tensor) -> torch.Tensor:
        if self._inputs() is not inputs or place not in self._unread:
            self._inputs = weakref.ref(inputs)
            self._unread = dict(enumerate(self.whole(inputs).split(self.sizes, -1)))
        return self._unread.pop(place)


class _Share(nn.Module):
    def __init__(self, product: _Product, place: int) -> None:
        super().__init__()
        self._product, self._place = product, place
        self.in_features, self.out_features = product.whole.in_features, product.sizes[place]

    @property
    def weight(self) -> torch.Tensor:
        return torch.split(self._product.whole.weight, self._product.sizes)[self._place]

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        return self._product.outputs(self._place, inputs)
