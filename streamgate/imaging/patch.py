"""Find a patch of tissue near where it is expected, to a fraction of a pixel.

The pixels around that place are binned into a box of cells. The patch is a run of cells in the
box's own layout, with no weight outside the tissue, so that moving it only moves the run's start.
Places are (slice, row, column) in pixels.
"""

from functools import cache
from typing import Any, NamedTuple

import numba
import numpy as np

from streamgate.imaging.cells import compile_for_frames
from streamgate.manifold.jit import kernel

STEPS = 8  # of Lucas-Kanade at most; two or three are usual
SETTLED = 0.02  # cells; a shorter step ends them
# The rows of a model. SHIFTS has one for each axis.
WEIGHT, TEMPLATE, SHIFTS, ROWS = 0, 1, 2, 5
STEP, HALF, REACH = range(3)  # the rows of a layout


class Patch(NamedTuple):
    """`layout` has, for each axis: pixels in a cell, cells from the middle of the box to its edge,
    and cells by which the patch can move in it.

    `model` has the weights, which sum to 1; the template times the weights, where the template has
    mean 0 and variance 1; and what turns a sample into its shift from the template.
    """

    layout: np.ndarray
    model: np.ndarray


class StillLayer(NamedTuple):
    """What stands still in front of the tissue, as a share of the brightness around it."""

    pixels: np.ndarray  # of a part of the frame
    corner: np.ndarray  # where that part begins


def box_shape(layout: np.ndarray) -> tuple[int, ...]:
    return tuple(2 * layout[HALF] + 1)


def run_of(layout: np.ndarray) -> slice:
    """The part of a flattened box that a patch in its middle takes."""
    shape = box_shape(layout)
    start = int(np.ravel_multi_index(layout[REACH], shape))
    return slice(start, int(np.prod(shape)) - start)


@kernel
def gather(pixels: np.ndarray, layout: np.ndarray, place: np.ndarray, box: np.ndarray) -> None:
    """Fill `box` from around `place`, which becomes its exact middle. Borders are drawn out."""
    for axis in range(3):
        within = min(max(place[axis], 0.0), pixels.shape[axis]) if place[axis] > 0 else 0.0
        off_middle = (layout[STEP, axis] - 1) / 2
        place[axis] = np.floor(within - off_middle + 0.5) + off_middle
    deep, high, wide = layout[STEP]
    depth, height, width = pixels.shape
    left = int(place[2] - (wide - 1) / 2) - wide * layout[HALF, 2]
    top = int(place[1] - (high - 1) / 2) - high * layout[HALF, 1]
    front = int(place[0] - (deep - 1) / 2) - deep * layout[HALF, 0]
    sums = np.zeros(box.shape[2] * wide, np.float32)
    inside = left >= 0 and left + len(sums) <= width
    for i in range(box.shape[0]):
        for j in range(box.shape[1]):
            for z in range(front + i * deep, front + (i + 1) * deep):
                for y in range(top + j * high, top + (j + 1) * high):
                    row = pixels[min(max(z, 0), depth - 1), min(max(y, 0), height - 1)]
                    if inside:  # which lets the loop vectorise
                        for x in range(len(sums)):
                            sums[x] += row[np.uint64(left + x)]
                    else:
                        for x in range(len(sums)):
                            sums[x] += row[min(max(left + x, 0), width - 1)]
            for k in range(box.shape[2]):
                total = np.float32(0)
                for x in range(wide):
                    total += sums[np.uint64(k * wide + x)]
                box[i, j, k] = total
            for x in range(len(sums)):
                sums[x] = 0


@kernel
def _remove(box: np.ndarray, layer: np.ndarray, layout: np.ndarray) -> None:
    brightness = np.float32(box.mean() / layout[STEP].prod())
    cells, still = box.ravel(), layer.ravel()
    for i in range(len(cells)):
        cells[i] -= brightness * still[i]


@kernel
def soften(box: np.ndarray) -> None:
    """Take the root, as for the features, and smooth within each slice."""
    cells, pitch = box.ravel(), box.shape[2]
    work = np.empty_like(cells)
    for i in range(len(cells)):
        cells[i] = np.copysign(np.sqrt(abs(cells[i])), cells[i])
    for stride in 1, pitch:
        before, middle, after = cells, cells[stride:], cells[2 * stride :]
        for i in range(len(after)):
            work[i] = (before[i] + after[i]) * np.float32(0.25) + middle[i] * np.float32(0.5)
        for i in range(len(after)):
            middle[i] = work[i]


@kernel
def sample(box: np.ndarray, layout: np.ndarray, shift: np.ndarray, out: np.ndarray) -> None:
    """The patch at `shift` cells from the middle, which is first brought within reach."""
    start, cells = 0, box.ravel()
    for axis in range(3):
        most = max(layout[REACH, axis] - 1e-3, 0.0)
        shift[axis] = min(shift[axis], most) if shift[axis] > -most else -most
        start = start * box.shape[axis] + int(np.floor(shift[axis])) + layout[REACH, axis]
    back, down, right = shift[0] % 1, np.float32(shift[1] % 1), np.float32(shift[2] % 1)
    for layer in range(2 if back > 0 else 1):
        at = start + layer * box.shape[1] * box.shape[2]
        a, b = cells[at:], cells[at + 1 :]
        c, d = cells[at + box.shape[2] :], cells[at + box.shape[2] + 1 :]
        for i in range(len(out)):
            upper, lower = a[i] + right * (b[i] - a[i]), c[i] + right * (d[i] - c[i])
            value = upper + down * (lower - upper)
            out[i] = out[i] + np.float32(back) * (value - out[i]) if layer else value


@kernel
def _correlation(model: np.ndarray, values: np.ndarray) -> tuple[float, float]:
    """(correlation with the template, the template's gain in `values`)."""
    f4: Any = np.float32
    mean = gain = variance = f4(0)
    for i in range(model.shape[1]):
        mean += model[WEIGHT, i] * values[i]
    for i in range(model.shape[1]):
        gain += model[TEMPLATE, i] * (values[i] - mean)
        variance += model[WEIGHT, i] * (values[i] - mean) ** 2
    return (gain / np.sqrt(variance), gain) if variance > 0 else (0.0, 0.0)


@kernel
def _descend(
    box: np.ndarray, layout: np.ndarray, model: np.ndarray, shift: np.ndarray, values: np.ndarray
) -> float:
    for _ in range(STEPS):
        sample(box, layout, shift, values)
        correlation, gain = _correlation(model, values)
        if not gain > 0:
            return 0.0
        longest = 0.0
        for axis in range(3):
            total = np.float32(0)
            for i in range(len(values)):
                total += model[SHIFTS + axis, i] * values[i]
            shift[axis] -= min(max(total / gain, -1.0), 1.0)
            longest = max(longest, abs(total / gain))
        if longest < SETTLED:
            break
    return correlation


@kernel
def _search(box: np.ndarray, layout: np.ndarray, model: np.ndarray, shift: np.ndarray) -> None:
    """Set `shift` to the whole cells at which the patch matches best."""
    best, (deep, high, wide) = -1.0, layout[REACH]
    for i in range(2 * deep + 1):
        for j in range(2 * high + 1):
            for k in range(2 * wide + 1):
                start = (i * box.shape[1] + j) * box.shape[2] + k
                correlation = _correlation(model, box.ravel()[start:])[0]
                if correlation > best:
                    best, shift[0], shift[1], shift[2] = correlation, i - deep, j - high, k - wide


@kernel
def match(
    box: np.ndarray,
    layout: np.ndarray,
    model: np.ndarray,
    middle: np.ndarray,
    enough: float,
    place: np.ndarray,
) -> float:
    """Move `place` to the patch in a softened box, and return the correlation there.

    Where the nearest match is not good `enough`, the whole box is searched.
    """
    shift, values = np.empty(3), np.empty(model.shape[1], np.float32)
    for axis in range(3):
        shift[axis] = (place[axis] - middle[axis]) / layout[STEP, axis]
    for searched in False, True:
        correlation = _descend(box, layout, model, shift, values)
        if searched or correlation >= enough:
            break
        _search(box, layout, model, shift)
    for axis in range(3):
        place[axis] = middle[axis] + shift[axis] * layout[STEP, axis]
    return correlation


def fill(
    pixels: np.ndarray,
    layout: np.ndarray,
    still: StillLayer | None,
    place: np.ndarray,
    box: np.ndarray,
) -> None:
    """As `gather`, and without the still layer."""
    gather(pixels, layout, place, box)
    if still:
        gather(still.pixels, layout, place - still.corner, layer := np.empty_like(box))
        _remove(box, layer, layout)


@cache
def prepare() -> None:
    compile_for_frames(gather, numba.int64[:, ::1], numba.float64[::1], numba.float32[:, :, ::1])
    _remove(*np.ones((2, 1, 1, 1), np.float32), np.ones((3, 3), np.int64))
