"""What an int8 layer must give, to the last bit, in PyTorch's own operations."""

import torch
from scipy.linalg import hadamard

from aiag.models.local.kernels import LIMIT

ROTATION = torch.tensor(hadamard(64), dtype=torch.float32)


def rotated(rows):
    return (rows.reshape(-1, 64) @ ROTATION).view(rows.shape)


def largest(rows):
    return rows.abs().amax(-1, keepdim=True).clamp(min=1e-20)


class PlainInt8(torch.nn.Module):
    def __init__(self, weight):
        super().__init__()
        turned = torch.cat([rotated(piece) for piece in weight.split(128)])
        step = largest(turned) / LIMIT
        self.levels, self.scales = (turned / step).round().char(), step[:, 0] / 64

    def forward(self, inputs):
        fine_step = largest(inputs) / 2**18
        turned = rotated((inputs / fine_step).round())
        step = largest(turned) / 127
        levels = (turned / step + 128.5).floor() - 128
        return (levels.double() @ self.levels.double().T).float() * self.scales * (step * fine_step)
