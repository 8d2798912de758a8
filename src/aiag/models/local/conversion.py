"""Turn a model to int8 a layer at a time, so that it is never in memory twice."""

import ctypes
import mmap
import os
import shutil
import sys
from collections import Counter
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from pickle import UnpicklingError
from typing import Any
from uuid import uuid4

import torch
from huggingface_hub.utils.tqdm import tqdm
from torch import nn

from aiag.models.local import int8
from aiag.models.local.kernels import BLOCK

SPARE_DISK_BYTES = 2 << 30
_MADV_PAGEOUT = 21  # Linux's. Unlike MADV_DONTNEED, it keeps what the pages hold.


class LazyEmbedding(nn.Module):
    """Leaves the table in the checkpoint's file and type, and reads only the rows in use."""

    def __init__(self, embedding: nn.Embedding) -> None:
        super().__init__()
        self._table = embedding.weight.detach()
        # transformers takes a model's device and type from its first parameter.
        self.marker = nn.Parameter(torch.empty(0))

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        return self._table[tokens].float()

    @cached_property
    def weight(self) -> torch.Tensor:
        return self._table.float()


def quantize(model: Any, kept_in: Path | None = None) -> None:
    """Replace the linear layers in place. What is left computes in float32.

    Rounded weights are saved in the folder `kept_in`, and mapped from there the next time.
    """
    int8.prepare()
    uses = Counter(each.data_ptr() for _, each in model.named_parameters(remove_duplicate=False))
    bar: Any = tqdm
    for name in bar(_layer_names(model), "To int8", unit=" layers", leave=False, disable=None):
        layer = model.get_submodule(name)
        rounded = _rounded(layer.weight.detach(), kept_in and kept_in / f"{name}.pt")
        model.set_submodule(name, int8.Int8Linear(**rounded, bias=layer.bias))
        _release(layer.weight, is_needed=uses[layer.weight.data_ptr()] > 1)
    if type(embedding := model.get_input_embeddings()) is nn.Embedding:
        model.set_input_embeddings(LazyEmbedding(embedding))
    model.float()


def bytes_needed(model: Any) -> int:
    """After `quantize`. The experts of a mixture are no linear layers, and take four bytes."""
    layers = [model.get_submodule(name) for name in _layer_names(model)]
    lazy = [each for each in [model.get_input_embeddings()] if type(each) is nn.Embedding]
    rest = {
        weight
        for module in set(model.modules()) - {*layers, *lazy}
        for weight in module.parameters(recurse=False)
    }
    return int(sum(layer.weight.numel() for layer in layers) + 4 * sum(map(torch.numel, rest)))


def _layer_names(model: Any) -> list[str]:
    """The largest first, while there is most room to convert them."""
    sizes = {
        name: layer.weight.numel()
        for name, layer in model.named_modules(remove_duplicate=False)
        if type(layer) is nn.Linear
        and layer.in_features % BLOCK == 0
        and ".lora_" not in name
        and name.rpartition(".")[2] != "router"  # A mixture's router is tiny, and sensitive.
    }
    return sorted(sizes, key=lambda name: -sizes[name])


def _rounded(weight: torch.Tensor, file: Path | None) -> dict[str, torch.Tensor]:
    """The file only saves time, so one that cannot be read or written is done without."""
    if file:
        with suppress(OSError, RuntimeError, UnpicklingError):
            return dict(torch.load(file, mmap=True, weights_only=True))
    rounded = int8.rounded(weight)
    if file:
        with suppress(OSError, RuntimeError):
            _save(rounded, file)
    return rounded


def _save(rounded: dict[str, torch.Tensor], file: Path) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    if shutil.disk_usage(file.parent).free < SPARE_DISK_BYTES:
        return
    unfinished = file.with_suffix(f".{uuid4().hex}")  # Another process may be loading too.
    try:
        with unfinished.open("wb") as stream:
            torch.save(rounded, stream)  # Unlike safetensors, it aligns them for the kernel.
            stream.flush()
            os.fsync(stream)  # Or a power cut could leave a whole file with holes for weights.
        unfinished.replace(file)
    finally:
        unfinished.unlink(missing_ok=True)


def _release(weight: torch.Tensor, is_needed: bool) -> None:
    """Give back the pages of a weight. One that `is_needed`, as a tied embedding, is read again.

    A checkpoint's file is mapped whole, so what was read stays until its last weight is dropped.
    """
    start = -(-weight.data_ptr() // mmap.PAGESIZE) * mmap.PAGESIZE
    length = (weight.data_ptr() + weight.nbytes - start) // mmap.PAGESIZE * mmap.PAGESIZE
    if sys.platform == "linux" and weight.is_contiguous() and length > 0:
        advice = _MADV_PAGEOUT if is_needed else mmap.MADV_DONTNEED
        ctypes.CDLL(None).madvise(ctypes.c_void_p(start), ctypes.c_size_t(length), advice)
