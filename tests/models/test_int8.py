"""The int8 kernel against the same arithmetic in PyTorch."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from plain_int8 import ROTATION, PlainInt8
from tiny_models import save_tiny

from aiag import LM, InputError
from aiag.models.local import int8, kernels

pytestmark = [
    pytest.mark.model,
    pytest.mark.skipif(not int8.IS_AVAILABLE, reason="no int8 kernel on this CPU"),
]


def layer(weight, bias=None):
    return int8.Int8Linear(**int8.rounded(weight), bias=bias)


@pytest.mark.parametrize(("outputs", "inputs"), [(1, 64), (17, 128), (128, 64), (203, 576)])
def test_products_are_exact_for_any_number_of_rows(outputs, inputs):
    torch.manual_seed(0)
    weight = torch.randn(outputs, inputs)
    for count in (0, *range(1, 14), 100):
        rows = torch.randn(1, count, inputs) * torch.logspace(-30, 30, count)[:, None]
        assert layer(weight)(rows).equal(PlainInt8(weight)(rows))


def test_the_largest_levels_do_not_overflow():
    extremes = torch.cat([torch.eye(64), -torch.eye(64), ROTATION, torch.zeros(1, 64)])
    extremes = extremes.repeat(1, 256)  # A lone channel turns into the largest level throughout.
    assert layer(extremes)(extremes).equal(PlainInt8(extremes)(extremes))


def test_an_outlier_costs_little():
    torch.manual_seed(0)
    exact, rows = torch.nn.Linear(1024, 256), torch.randn(8, 1024)
    rows[:, 5] = 100  # Without the rotation, this alone costs over 6%.
    error = layer(exact.weight.detach(), exact.bias)(rows) - exact(rows)
    assert error.norm() < 0.02 * exact(rows).norm()


@pytest.mark.parametrize("broken", [torch.nan, torch.inf])
def test_an_input_that_is_no_number_spoils_its_row_alone(broken):
    rows = torch.ones(3, 64)
    rows[1, 7] = broken
    assert layer(torch.ones(4, 64))(rows).isnan().sum(1).tolist() == [0, 4, 0]


def test_threads_may_share_a_layer():
    torch.manual_seed(0)
    weight, batches = torch.randn(256, 256), torch.randn(40, 7, 256)
    with ThreadPoolExecutor(4) as pool:
        found = torch.stack([*pool.map(layer(weight), batches)])
    assert found.equal(PlainInt8(weight)(batches))


def test_a_kernel_that_gives_wrong_sums_is_refused(tmp_path, monkeypatch):
    save_tiny(tmp_path)
    monkeypatch.setattr(kernels, "multiply", lambda rows, _p, _s, products, _t: products.fill(1))
    with pytest.raises(InputError, match="wrong products on this CPU"):
        LM(tmp_path, device="cpu", dtype="int8").write("Well?", max_tokens=1)


ASSEMBLY = """
import numba
from aiag.models.local.kernels import _sum_tile
signature = "void(i1[:, ::1], u1[:, :, ::1], i4[:, ::1])"
compiled = numba.njit(signature)(lambda tile, panel, sums: _sum_tile(tile, panel, sums))
print(*compiled.inspect_asm().values())
"""


@pytest.mark.parametrize(
    ("features", "instruction"),
    [
        ("+avx512bw,+avx512vnni", "vpdpbusd\t%zmm"),
        ("+avx512bw", "vpmaddubsw\t%zmm"),
        ("+avx2,+avxvnni", "vpdpbusd\t%ymm"),
    ],
)
def test_the_kernel_compiles_for_newer_cpus(features, instruction):
    cpu = {"NUMBA_CPU_NAME": "x86-64", "NUMBA_CPU_FEATURES": features}
    printed = subprocess.check_output([sys.executable, "-c", ASSEMBLY], env=os.environ | cpu)
    assert instruction in printed.decode()


def test_without_numbas_compiler_int8_is_only_unavailable():
    code = "from aiag.models.local import int8; print(int8.IS_AVAILABLE)"
    environment = os.environ | {"NUMBA_DISABLE_JIT": "1"}
    assert subprocess.check_output([sys.executable, "-c", code], env=environment) == b"False\n"
