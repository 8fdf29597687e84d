"""Bin pixels into a small grid of cells. A 2D frame is a volume of one slice."""

from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any, NamedTuple

import numba
import numpy as np

from streamgate.manifold.jit import kernel

# What scanners send is binned as it comes; other types are converted first.
_NATIVE = frozenset(map(np.dtype, ("u1", "u2", "i2", "f4")))


class Grid(NamedTuple):
    """The pixel at which each cell starts along each axis, then where the last one ends."""

    slices: np.ndarray
    rows: np.ndarray
    columns: np.ndarray

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(len(edges) - 1 for edges in self)

    @property
    def step(self) -> np.ndarray:
        """Pixels per cell along each axis."""
        return np.array([edges[1] - edges[0] for edges in self], float)


def make_grid(region: Sequence[tuple[int, int]], cells: int) -> Grid:
    """About `cells` cells over `region`, a (start, stop) per axis, as near to cubes as fit."""
    region = [(0, 1), *region][-3:]
    sizes = np.array([stop - start for start, stop in region])
    counts, left = np.ones(3, int), float(cells)
    order = np.argsort(sizes)
    for done, axis in enumerate(order):  # a thin axis leaves its share to the others
        side = max((sizes[order[done:]].prod() / left) ** (1 / (3 - done)), 1)
        counts[axis] = max(sizes[axis] // round(side), 1)
        left /= counts[axis]
    edges = [
        np.append(start + np.arange(count) * ((stop - start) // count), stop)
        for (start, stop), count in zip(region, counts, strict=True)
    ]
    return Grid(*edges)


@kernel
def _short_sum(values: np.ndarray, start: int, count: int) -> np.float32:
    """Four at a time by hand: setting up a vectorised loop costs more than so short a sum."""
    total, at = np.float32(0), np.uint64(start)  # unsigned, so never an index from the end
    one, two, three = np.uint64(1), np.uint64(2), np.uint64(3)
    while count >= 4:
        total += values[at] + values[at + one] + values[at + two] + values[at + three]
        at, count = at + three + one, count - 4
    for i in range(count & 3):
        total += values[at + np.uint64(i)]
    return total


@kernel
def _sum_cells(
    sums: np.ndarray, step: int, share: float, out: np.ndarray, first: int, count: int
) -> None:
    for k in range(count):
        out[first + np.uint64(k)] = _short_sum(sums, k * step, step) * share


@kernel
def bin_volume(
    pixels: np.ndarray, slices: np.ndarray, rows: np.ndarray, columns: np.ndarray, out: np.ndarray
) -> None:
    left, width, last = np.uint64(columns[0]), columns[-1] - columns[0], len(columns) - 2
    step = columns[1] - columns[0]  # only the last cell may be wider
    sums = np.zeros(width, np.float32)
    cell = np.uint64(0)
    for i in range(len(slices) - 1):
        for j in range(len(rows) - 1):
            for z in range(slices[i], slices[i + 1]):
                for y in range(rows[j], rows[j + 1]):
                    for x in range(width):
                        sums[x] += np.float32(pixels[z, y, left + np.uint64(x)])
            lines = (slices[i + 1] - slices[i]) * (rows[j + 1] - rows[j])
            share, rest = np.float32(1 / (lines * step)), width - last * step
            if step == 4:  # the commonest small step, whose sums vectorise once it is a constant
                _sum_cells(sums, 4, share, out, cell, last)
            else:
                _sum_cells(sums, step, share, out, cell, last)
            cell += np.uint64(last + 1)
            out[cell - np.uint64(1)] = _short_sum(sums, last * step, rest) / np.float32(
                lines * rest
            )
            for x in range(width):
                sums[x] = 0


def compile_for_frames(function: Any, *others: Any) -> None:
    """Compile a kernel once for all that `as_volume` gives. Writable arrays pass as read-only."""
    for dtype in _NATIVE:
        pixels = numba.types.Array(numba.from_dtype(dtype), 3, "C", readonly=True)
        function.compile((pixels, *others))
    function.disable_compile()


@cache
def prepare() -> None:
    compile_for_frames(bin_volume, *3 * [numba.int64[::1]], numba.float32[::1])


def as_volume(pixels: np.ndarray) -> np.ndarray:
    flags = pixels.flags
    if not (pixels.dtype in _NATIVE and flags.c_contiguous and flags.aligned):
        with np.errstate(over="ignore", invalid="ignore"):  # shows as a cell that is not finite
            pixels = np.array(pixels, np.float32, order="C")
    return pixels[None] if pixels.ndim == 2 else pixels


def bin_frame(pixels: np.ndarray, grid: Grid, out: np.ndarray) -> None:
    """Write each cell's mean to `out`, in C order. Call `prepare` first."""
    bin_volume(as_volume(pixels), *grid, out)


def bin_all(frames: Iterable[np.ndarray], grid: Grid) -> np.ndarray:
    """(frames, cells)."""
    prepare()
    rows = []
    for frame in frames:
        rows.append(np.empty(np.prod(grid.shape), np.float32))
        bin_frame(np.asarray(frame), grid, rows[-1])
    return np.array(rows)
