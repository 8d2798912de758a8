"""Linear layers in 8-bit integers, on the kernels that PyTorch ships.

A few activations of a language model are huge, and would take the whole 8-bit range. So inputs
and weights are both turned by a Hadamard matrix, which leaves their product as it was and
spreads each outlier over a block of channels.
"""

import warnings
from functools import cache, cached_property

import torch
from scipy.linalg import hadamard
from torch import nn

VERSION = 1
BLOCK = 64
_ROTATION = torch.tensor(hadamard(BLOCK), dtype=torch.float32)
# Whole numbers up to this size add up exactly over a block in float32, in any order.
_FINE = 2**24 // BLOCK
_ZERO = 128
_CACHED_NUMBERS = 1 << 19  # So many stay in the CPU's cache from one operation to the next.


def rounded(weight: torch.Tensor, limit: int) -> dict[str, torch.Tensor]:
    """The arguments of `Int8Linear`. They are kept on disk: a change needs a new `VERSION`."""
    levels, scales = torch.empty(weight.shape, dtype=torch.int8), torch.empty(len(weight))
    for start in range(0, len(levels), 128):  # In pieces that stay in the CPU's cache.
        rows = slice(start, start + 128)
        turned = _rotated(weight[rows].float())
        step = _largest(turned) / limit
        levels[rows] = turned.div_(step).round_()
        scales[rows] = step[:, 0] / BLOCK
    return {"levels": levels, "scales": scales}


class _OneDnn:
    """Multiplies rows of bytes by a layer's weights."""

    def __init__(self, levels: torch.Tensor, scales: torch.Tensor) -> None:
        self._packed = torch.ops.onednn.qlinear_prepack(levels, [64, levels.shape[1]])
        self._scales = scales.clone()  # A view would keep the whole of a mapped file in memory.
        self._zeros = torch.zeros(len(levels), dtype=torch.long)

    def __call__(self, rows: torch.Tensor) -> torch.Tensor:
        product: torch.Tensor = torch.ops.onednn.qlinear_pointwise(
            *(rows, 1.0, _ZERO),
            *(self._packed, self._scales, self._zeros),
            *(None, 1.0, 0, torch.float32, "none", [], ""),
        )
        return product


class _Fbgemm:
    """The same products to the last bit. On AVX2 without VNNI, it decodes three times as fast."""

    def __init__(self, levels: torch.Tensor, scales: torch.Tensor) -> None:
        zeros = torch.zeros(len(levels), dtype=torch.long)
        with warnings.catch_warnings(action="ignore"):  # PyTorch means to drop this type.
            weight = torch._make_per_channel_quantized_tensor(levels, scales.double(), zeros, 0)
        self._packed = torch.ops.quantized.linear_prepack(weight, None)

    def __call__(self, rows: torch.Tensor) -> torch.Tensor:
        multiply = torch.ops.quantized.linear_with_input_q_dq_qweight_dq_output_fp32
        product: torch.Tensor = multiply(rows.float().sub_(_ZERO), 1.0, _ZERO, self._packed)
        return product


class Int8Linear(nn.Module):
    """Each row of the output depends on its row of the input alone, to the last bit."""

    def __init__(
        self, levels: torch.Tensor, scales: torch.Tensor, bias: torch.Tensor | None = None
    ) -> None:
        super().__init__()
        self.out_features, self.in_features = levels.shape
        self.bias = None if bias is None else bias.detach().float()
        self.multiply = _kernel()(levels, scales)

    @cached_property
    def weight(self) -> torch.Tensor:
        """In float32, for the architectures that read it and do not call the layer."""
        units = torch.eye(self.in_features, dtype=torch.uint8) + _ZERO
        return _rotated(self.multiply(units).T.contiguous())

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        if not inputs.numel():
            return inputs.new_empty(*inputs.shape[:-1], self.out_features)
        rows, most = inputs.reshape(-1, self.in_features), _CACHED_NUMBERS // self.in_features + 1
        if len(rows) <= most:
            levels, steps = _as_bytes(rows)
        else:
            levels, steps = map(torch.cat, zip(*map(_as_bytes, rows.split(most)), strict=True))
        outputs = self.multiply(levels).mul_(steps)
        if self.bias is not None:
            outputs.add_(self.bias)
        return outputs.view(*inputs.shape[:-1], -1)


@cache
def weight_limit() -> int:
    """The largest weight that this CPU multiplies exactly, or 0 if it has no fast kernel.

    Without VNNI, pairs of products are added in 16 bits, so weights must keep to 7.
    """
    if torch.backends.cpu.get_cpu_capability() not in ("AVX2", "AVX512"):
        return 0
    largest = _OneDnn(torch.full((BLOCK, BLOCK), 127, dtype=torch.int8), torch.ones(BLOCK))
    sums = largest(torch.full((BLOCK, BLOCK), _ZERO + 127, dtype=torch.uint8))
    return 127 if (sums == BLOCK * 127**2).all() else 63


def _kernel() -> type[_OneDnn | _Fbgemm]:
    has_fbgemm = hasattr(torch, "_make_per_channel_quantized_tensor") and hasattr(
        torch.ops.quantized, "linear_with_input_q_dq_qweight_dq_output_fp32"
    )
    is_in_use = has_fbgemm and torch.backends.quantized.engine in ("x86", "fbgemm")
    # With AVX-512 it reads prompts more slowly than oneDNN does, and loads more slowly too.
    is_faster = torch.backends.cpu.get_cpu_capability() == "AVX2" and weight_limit() < 127
    return _Fbgemm if is_in_use and is_faster else _OneDnn


def _as_bytes(rows: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """The rows, turned and rounded, and what one level of each is worth."""
    fine_step = _largest(rows) / _FINE
    turned = _rotated((rows / fine_step).round_())
    step = _largest(turned) / 127
    levels = turned.div_(step).add_(_ZERO + 0.5).short()  # Twice as fast as going to bytes at once.
    return levels.byte(), step * fine_step


def _rotated(rows: torch.Tensor) -> torch.Tensor:
    return (rows.reshape(-1, BLOCK) @ _ROTATION).view(rows.shape)


def _largest(rows: torch.Tensor) -> torch.Tensor:
    return rows.abs().amax(-1, keepdim=True).clamp_(min=1e-20)
