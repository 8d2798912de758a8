"""Linear layers in 8-bit integers.

A few activations of a language model are huge, and would take the whole 8-bit range. So inputs
and weights are both turned by a Hadamard matrix, which leaves their product as it was and
spreads each outlier over a block of channels.
"""

import threading
from functools import cached_property

import numba
import numpy as np
import torch
from scipy.linalg import hadamard
from torch import nn

from aiag.models.local import kernels
from aiag.models.local.kernels import BLOCK, LIMIT, QUAD, WIDTH

IS_AVAILABLE = LIMIT > 0
FORMAT = f"int8-v2-{LIMIT}-{WIDTH}"
"""Of what `rounded` returns, which is kept on disk. A change needs a new version."""
_ROTATION = torch.tensor(hadamard(BLOCK), dtype=torch.float32)
_in_use = threading.Lock()  # Not every pool of threads that numba may take serves two callers.


def rounded(weight: torch.Tensor) -> dict[str, torch.Tensor]:
    """Return the arguments of `Int8Linear`, laid out as the kernel reads them."""
    height, depth = weight.shape
    panels = torch.empty((-(-height // WIDTH), depth // QUAD, WIDTH, QUAD), dtype=torch.uint8)
    scales = torch.empty(height)
    for start in range(0, height, 128):  # In pieces that stay in the CPU's cache.
        turned = weight[start : start + 128].float().reshape(-1, depth // BLOCK, BLOCK) @ _ROTATION
        step = turned.abs().amax((1, 2), keepdim=True).clamp_(min=1e-20) / LIMIT
        scales[start : start + 128] = step.flatten() / BLOCK
        levels = turned.div_(step).round_().add_(LIMIT).short().byte().mT.flatten(1)
        padded = nn.functional.pad(levels, (0, 0, 0, -len(levels) % WIDTH))
        piece = padded.view(-1, WIDTH, depth // QUAD, QUAD).transpose(1, 2)
        panels[start // WIDTH :][: len(piece)] = piece
    return {"panels": panels, "scales": scales}


class Int8Linear(nn.Module):
    """Each row of the output depends on its row of the input alone, to the last bit."""

    def __init__(
        self, panels: torch.Tensor, scales: torch.Tensor, bias: torch.Tensor | None = None
    ) -> None:
        super().__init__()
        self.out_features, self.in_features = len(scales), panels.shape[1] * QUAD
        self.bias = None if bias is None else bias.detach().float()
        self._panels, self._scales = panels.numpy(), scales.numpy()

    @cached_property
    def weight(self) -> torch.Tensor:
        """In float32, for the architectures that read it and do not call the layer."""
        return torch.from_numpy(self._multiply(np.eye(self.in_features, dtype=np.float32))).T

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        rows = np.ascontiguousarray(inputs.numpy(force=True), np.float32)
        products = self._multiply(rows.reshape(-1, self.in_features))
        outputs = torch.from_numpy(products.reshape(*rows.shape[:-1], self.out_features))
        return outputs if self.bias is None else outputs.add_(self.bias)

    def _multiply(self, rows: np.ndarray) -> np.ndarray:
        products = np.empty((len(rows), self.out_features), np.float32)
        threads = min(torch.get_num_threads(), numba.config.NUMBA_NUM_THREADS)
        numba.set_num_threads(threads)
        with _in_use:
            kernels.multiply(rows, self._panels, self._scales, products, threads)
        return products


def prepare() -> None:
    """Compile the kernel, and check its sums, as each kind of CPU has instructions of its own."""
    threads = torch.get_num_threads()
    numba.get_num_threads()  # It starts OpenMP, which PyTorch shares, on every logical core.
    torch.set_num_threads(threads)
    weight = torch.randn(100, 2 * BLOCK, generator=torch.Generator().manual_seed(0))
    found, expected = Int8Linear(**rounded(weight))(weight[:13]), weight[:13] @ weight.T
    if not (found - expected).norm() < 0.03 * expected.norm():
        raise ValueError('int8 gives wrong products on this CPU: set dtype to "bfloat16"')
