"""The product of a layer in 8-bit integers, compiled for this CPU.

PyTorch's own kernels rearrange the weights at every start, which is most of a start, and cannot
save them so. These read them from a mapped file as they lie.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic

BLOCK = 64
QUAD = 4
"""An instruction multiplies so many neighbouring bytes, and adds them to one 32-bit sum."""
# Whole numbers up to this size add up exactly over a block in float32.
_FINE = np.float32(2**24 // BLOCK)
_PREFETCH_BYTES = 1024
_TURNS = 8
"""Cores differ in speed, so a thread takes its share of the panels in about so many turns."""


class Target(NamedTuple):
    feature: str
    bits: int
    """Of a vector register."""
    height: int
    width: int
    """The rows and the columns of the tile of sums that the registers hold."""
    limit: int
    """The largest weight. Without VNNI, pairs of products are added in 16 bits."""


TARGETS = (
    Target("avx512vnni", 512, 6, 64, 127),
    Target("avx512bw", 512, 5, 64, 63),
    Target("avxvnni", 256, 6, 16, 127),
    Target("avx2", 256, 5, 16, 63),
)
_chosen = "" if numba.config.DISABLE_JIT else numba.config.CPU_FEATURES
_features = (get_host_cpu_features() if _chosen is None else _chosen).split(",")
TARGET = next((each for each in TARGETS if f"+{each.feature}" in _features), Target("", 0, 0, 0, 0))
_HEIGHT, WIDTH, LIMIT = TARGET.height, TARGET.width, TARGET.limit


def _compiled(**options: Any) -> Callable[[Any], Any]:
    def decorate(function: Any) -> Any:
        compiled = numba.njit(nogil=True, error_model="numpy", **options)(function)
        if TARGET.feature:
            with suppress(RuntimeError):  # No folder can be written, so every start compiles it.
                compiled.enable_caching()
        return compiled

    return decorate


@_compiled(parallel=True)
def multiply(rows: Any, panels: Any, scales: Any, products: Any, threads: int) -> None:
    """Fill `products`. A panel holds `WIDTH` columns' weights, plus `LIMIT`, a quad at a time."""
    count = len(rows)
    levels = np.empty(rows.shape, np.int8)
    steps, totals = np.empty(count, np.float32), np.empty(count, np.int32)
    for row in numba.prange(count):
        steps[row], totals[row] = _round(rows[row], levels[row])
    taken, share = np.zeros(1, np.int64), -(-len(panels) // (_TURNS * threads))
    for _ in numba.prange(threads):
        first = _take(taken, share)
        while first < len(panels):
            for panel in range(first, min(first + share, len(panels))):
                left = panel * WIDTH
                own = scales[left : left + WIDTH]
                _fill(products, left, levels, steps, totals, panels[panel], own)
            first = _take(taken, share)


@_compiled()
def _fill(
    products: Any, left: int, levels: Any, steps: Any, totals: Any, panel: Any, scales: Any
) -> None:
    sums = np.empty((_HEIGHT, WIDTH), np.int32)
    for top in range(0, len(levels), _HEIGHT):
        tile = levels[top : top + _HEIGHT]
        _sum_tile(tile, panel, sums)
        for row in range(len(tile)):
            step, offset = steps[top + row], LIMIT * totals[top + row]
            line = products[top + row, left:]
            for column in range(len(scales)):
                exact = np.int32(sums[row, column] - offset)
                line[column] = np.float32(exact) * scales[column] * step


@_compiled()
def _round(row: Any, levels: Any) -> tuple[Any, Any]:
    """Rotate and round a row. Return what one level is worth, and the sum of the levels.

    Each stage of the rotation parts the even places from the odd, so channel i of block b ends
    at place i * blocks + b.
    """
    half, fine_step = len(row) // 2, _largest(row) / _FINE
    turned, spare = np.empty_like(row), np.empty_like(row)
    for at in range(len(row)):
        turned[at] = np.rint(row[at] / fine_step)
    for _ in range(int(np.log2(BLOCK))):
        differences = spare[half:]
        for at in range(half):
            even, odd = turned[2 * at], turned[2 * at + 1]
            spare[at], differences[at] = even + odd, even - odd
        turned, spare = spare, turned
    step, total = _largest(turned) / np.float32(127), 0
    for at in range(len(row)):
        levels[at] = level = int(np.int32(turned[at] / step + np.float32(128.5))) - 128
        total += level
    return step * fine_step, total


@_compiled()
def _largest(row: Any) -> Any:
    """The largest size. Without its sign a float sorts as its bits do, and NaN above all."""
    bits, largest = row.view(np.int32), np.float32(1e-20).view(np.int32)
    for at in range(len(bits)):
        largest = max(largest, np.int32(bits[at] & 0x7FFFFFFF))
    return np.int32(largest).view(np.float32)


@intrinsic  # type: ignore[untyped-decorator]
def _take(_context: Any, taken: Any, share: Any) -> Any:
    """Return `taken[0]` and add `share` to it, in one step that no other thread can split."""

    def emit(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        count = context.make_array(taken)(context, builder, values[0]).data
        return builder.atomic_rmw("add", count, values[1], "monotonic")

    return numba.int64(taken, numba.int64), emit


@intrinsic  # type: ignore[untyped-decorator]
def _sum_tile(_context: Any, tile: Any, panel: Any, sums: Any) -> Any:
    """Set `sums` to the product of a few rows and a panel. No compiler finds these instructions."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        arrays = zip(signature.args, values, strict=True)
        tile, panel, sums = (
            context.make_array(kind)(context, builder, each) for kind, each in arrays
        )
        rows, depth = cgutils.unpack_tuple(builder, tile.shape)
        for height in range(1, _HEIGHT + 1):
            with builder.if_then(builder.icmp_signed("==", rows, rows.type(height))):
                _emit_tile(builder, height, depth, tile.data, panel.data, sums.data)

    return numba.void(tile, panel, sums), emit


def _vector(element_bits: int) -> Any:
    return ir.VectorType(ir.IntType(element_bits), TARGET.bits // element_bits)


def _emit_tile(builder: Any, height: int, depth: Any, tile: Any, panel: Any, out: Any) -> None:
    vector, number = _vector(32), depth.type
    across = WIDTH // vector.count

    def address(start: Any, kind: Any, offset: Any) -> Any:
        return builder.gep(builder.bitcast(start, kind.as_pointer()), [offset])

    sums = [cgutils.alloca_once_value(builder, vector(None)) for _ in range(height * across)]
    quads = builder.udiv(depth, number(QUAD))
    with cgutils.for_range(builder, quads) as loop:
        first = address(panel, vector, builder.mul(loop.index, number(across)))
        for line in range(0, WIDTH * QUAD, 64):
            ahead = address(first, ir.IntType(8), number(_PREFETCH_BYTES + line))
            _call(builder, "prefetch.p0", ir.VoidType(), ahead, *map(vector.element, (0, 3, 1)))
        weights = [builder.load(address(first, vector, number(n)), align=1) for n in range(across)]
        for row in range(height):
            place = builder.add(builder.mul(quads, number(row)), loop.index)
            quad = builder.load(address(tile, vector.element, place), align=1)
            alone = builder.insert_element(vector(None), quad, number(0))
            spread = builder.shuffle_vector(alone, alone, vector(None))
            for total, column in zip(sums[row * across :], weights, strict=False):
                builder.store(_add_products(builder, builder.load(total), column, spread), total)
    for place, total in enumerate(sums):
        builder.store(builder.load(total), address(out, vector, number(place)), align=1)


def _add_products(builder: Any, sums: Any, unsigned: Any, signed: Any) -> Any:
    bits, factors = TARGET.bits, [builder.bitcast(each, _vector(8)) for each in (unsigned, signed)]
    if TARGET.feature.endswith("vnni"):
        return _call(builder, f"x86.avx512.vpdpbusd.{bits}", sums.type, sums, *factors)
    to_pairs, to_quads = {
        256: ("x86.avx2.pmadd.ub.sw", "x86.avx2.pmadd.wd"),
        512: ("x86.avx512.pmaddubs.w.512", "x86.avx512.pmaddw.d.512"),
    }[bits]
    pairs = _call(builder, to_pairs, _vector(16), *factors)
    return builder.add(sums, _call(builder, to_quads, sums.type, pairs, _vector(16)(1)))


def _call(builder: Any, name: str, returns: Any, *arguments: Any) -> Any:
    kind = ir.FunctionType(returns, [each.type for each in arguments])
    return builder.call(
        cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}"), arguments
    )
