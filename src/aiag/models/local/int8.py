"""Linear layers in 8-bit integers, on the oneDNN kernels that PyTorch ships.

A few activations of a language model are huge, and would take the whole 8-bit range. So inputs
and weights are both turned by a Hadamard matrix, which leaves their product as it was and
spreads each outlier over a block of channels.
"""

from functools import cache

import torch
from scipy.linalg import hadamard
from torch import nn

BLOCK = 64
_ROTATION = torch.tensor(hadamard(BLOCK), dtype=torch.float32)
# Whole numbers up to this size add up exactly over a block in float32, in any order.
_FINE = 2**24 // BLOCK
_ZERO = 128


class Int8Linear(nn.Module):
    """Each row of the output depends on its row of the input alone, to the last bit."""

    def __init__(self, linear: nn.Linear, limit: int) -> None:
        super().__init__()
        levels = torch.empty(linear.weight.shape, dtype=torch.int8)
        self._scales = torch.empty(len(levels))
        for start in range(0, len(levels), 128):  # In pieces that stay in the CPU's cache.
            rows = slice(start, start + 128)
            turned = _rotated(linear.weight.detach()[rows].float())
            step = _largest(turned) / limit
            levels[rows] = turned.div_(step).round_()
            self._scales[rows] = step[:, 0] / BLOCK
        self._weight = torch.ops.onednn.qlinear_prepack(levels, [64, linear.in_features])
        self._zeros = torch.zeros(len(levels), dtype=torch.long)
        self._bias = None if linear.bias is None else linear.bias.detach().float()

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        rows = inputs.reshape(-1, inputs.shape[-1])
        if not len(rows):
            return inputs.new_empty(*inputs.shape[:-1], len(self._scales))
        fine_step = _largest(rows) / _FINE
        turned = _rotated((rows / fine_step).round_())
        step = _largest(turned) / 127
        levels = turned.div_(step).add_(_ZERO + 0.5).to(torch.uint8)
        outputs: torch.Tensor = torch.ops.onednn.qlinear_pointwise(
            *(levels, 1.0, _ZERO),
            *(self._weight, self._scales, self._zeros),
            *(None, 1.0, 0, torch.float32, "none", [], ""),
        )
        outputs.mul_(step * fine_step)
        if self._bias is not None:
            outputs.add_(self._bias)
        return outputs.view(*inputs.shape[:-1], -1)


def quantize(model: nn.Module) -> None:
    """Replace the linear layers in place. What is left computes in float32."""
    for parent in list(model.modules()):
        for name, child in list(parent.named_children()):
            # A mixture's router is tiny, sensitive, and often read through its `weight`.
            if type(child) is nn.Linear and child.in_features % BLOCK == 0 and name != "router":
                setattr(parent, name, Int8Linear(child, weight_limit()))
    model.float()


@cache
def weight_limit() -> int:
    """The largest weight that this CPU multiplies exactly, or 0 if it has no fast kernel.

    Without VNNI, pairs of products are added in 16 bits, so weights must keep to 7.
    """
    if torch.backends.cpu.get_cpu_capability() not in ("AVX2", "AVX512"):
        return 0
    worst = nn.Linear(BLOCK, BLOCK, bias=False)
    worst.weight.data = torch.eye(BLOCK)
    full = Int8Linear(worst, 127)(torch.eye(BLOCK))
    return 127 if torch.allclose(full, torch.eye(BLOCK), atol=1e-4) else 63


def _rotated(rows: torch.Tensor) -> torch.Tensor:
    return (rows.view(-1, BLOCK) @ _ROTATION).view(rows.shape)


def _largest(rows: torch.Tensor) -> torch.Tensor:
    return rows.abs().amax(-1, keepdim=True).clamp_(min=1e-20)
