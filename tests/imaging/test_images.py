from itertools import pairwise, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from streamgate.imaging import cells
from streamgate.imaging.registration import register
from streamgate.imaging.smoothing import blur
from streamgate.reference.fit.depth import measure_depth

LAYOUTS = {
    "plain": lambda a: a,
    "fortran": np.asfortranarray,
    "reversed": lambda a: a[::-1],
    "read-only": lambda a: np.frombuffer(a.tobytes(), a.dtype).reshape(a.shape),
    "unaligned": lambda a: np.frombuffer(b"x" + a.tobytes(), a.dtype, offset=1).reshape(a.shape),
}


@given(
    st.lists(st.integers(1, 40), min_size=2, max_size=3),
    st.sampled_from(["u1", "<u2", ">u2", "i2", "i4", "u8", "f2", "f4", ">f8", "?"]),
    st.sampled_from(list(LAYOUTS)),
)
def test_cells_are_the_means_of_their_pixels(shape, dtype, layout):
    pixels = LAYOUTS[layout](np.random.default_rng(0).integers(0, 200, shape).astype(dtype))
    grid = cells.make_grid([(side // 4, side) for side in shape], 30)
    out = np.empty(np.prod(grid.shape), np.float32)
    cells.prepare()
    cells.bin_frame(pixels, grid, out)
    volume = pixels.reshape(-1, *shape[-2:]).astype(float)
    boxes = product(*([slice(*ends) for ends in pairwise(edges)] for edges in grid))
    assert out == pytest.approx([volume[box].mean() for box in boxes], rel=1e-5)
    assert [edges[-1] for edges in grid][-len(shape) :] == shape


def test_blur_is_scipys_gaussian():
    images = np.random.default_rng(0).random((2, 9, 20, 30), np.float32)
    expected = ndimage.gaussian_filter(images, (0, 1.5, 1.5, 1.5))
    assert blur(images, 1.5) == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("shape, inhale", [((1, 64, 64), (1, 0)), ((20, 24, 24), (0, 0, -1))])
def test_a_known_shift_is_measured_in_millimetres(shape, inhale):
    rng = np.random.default_rng(0)
    texture = ndimage.gaussian_filter(rng.normal(size=shape), 2, mode="wrap")
    moved = 3 * np.sin(np.linspace(0, 12, 60)) ** 4
    direction = np.r_[0, inhale][-3:]
    images = [ndimage.shift(texture, d * direction, mode="grid-wrap") for d in moved]
    found = register(np.float32(1 + images / texture.std() / 5), -(moved**2), -(moved**2))
    depth = measure_depth(found, np.full(len(inhale), 2.0), np.array(inhale, float)).values
    assert np.corrcoef(depth, moved)[0, 1] > 0.999
    assert np.polyfit(2 * moved, depth, 1)[0] == pytest.approx(1, abs=0.15)
