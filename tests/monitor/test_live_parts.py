import base64
import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from PIL import Image

from streamgate import Result, Status
from streamgate.data.geometry import make_affine
from streamgate.data.volume import Volume
from streamgate.monitor.live.columns import columns
from streamgate.monitor.live.cut import cut_across
from streamgate.monitor.live.history import SPAN, STEP, History
from streamgate.monitor.live.listener import follow
from streamgate.monitor.order import in_space
from streamgate.monitor.thumbnail import plane_of, to_scale

STATUS = {"views": {"a": {"fps": 10}}, "latency": 0.2, "window": None}


def result(amplitude, seq=0):
    return Result(
        "a", 0, 0, Status.OK, True, 0.1, amplitude=amplitude, predicted=amplitude, seq=seq
    )


def picture_of(frame, spacing):
    uri = to_scale(plane_of(frame), spacing, 400)
    return Image.open(io.BytesIO(base64.b64decode(uri.partition(",")[2])))


def test_history_is_bounded_and_forgets_a_view_that_has_gone():
    history = History()
    for i, now in enumerate(np.arange(0, 100, 0.005).tolist()):
        history.add(result(0.5, i), now)
        history.mark("open" if now % 4 < 2 else "closed", None, now)
    drawn = columns(history, STATUS, {"a": "blue"}, "a", 100)
    (times,) = drawn["traces"]["x"]
    assert SPAN / STEP / 2 < len(times) <= SPAN / STEP + 1
    assert drawn["forecast"]["x"] == pytest.approx(np.add(times, 0.2), abs=0.002)
    assert drawn["states"]["stop"][-2:] == pytest.approx([-2, 0], abs=0.01)
    assert (history.result("a", i - 3).seq, history.result("a", 0).seq) == (i - 3, i)
    history.mark("lost", None, 101 + SPAN)
    assert history.newest(["a"]) is None


def test_a_pause_breaks_the_line():
    history = History()
    for now in (0, 0.1, 5, 5.1):
        history.add(result(now), now)
    assert columns(history, STATUS, {"a": ""}, "a", 6)["traces"]["y"] == [[0, 0.1, None, 5, 5.1]]


def test_it_follows_a_view_that_gates_unless_told_otherwise():
    states = {"old": ("stopped", True), "new": ("training", False), "now": ("ok", True)}
    status = {"views": {v: {"state": s, "learned": known} for v, (s, known) in states.items()}}
    assert [follow(status, wanted) for wanted in (None, "new", "gone")] == ["now", "new", "now"]


@given(
    arrays.arrays(
        st.sampled_from(["?", "u1", ">i2", "u8", "f2", "f4", "f8"]).map(np.dtype),
        arrays.array_shapes(min_dims=2, max_dims=3, min_side=8, max_side=12),
    )
)
def test_any_frame_becomes_a_picture(pixels):
    assert max(picture_of(pixels, None).size) == 400


def test_a_picture_has_the_proportions_of_the_patient():
    picture = picture_of(np.arange(100.0)[:, None] * np.ones(100), (1.0, 0.5))
    assert picture.size == (200, 400)
    assert picture.getpixel((0, 0)) < 5 and picture.getpixel((0, 399)) > 250


def sagittal(left):
    return make_affine([(5, 0, 0), (0, 0, -2), (0, 2, 0)], (left, 0, 0))


def test_views_are_listed_by_number_and_parallel_slices_as_they_lie():
    assert in_space(["s10", "probe", "s2"], {}) == ["probe", "s2", "s10"]
    affines = {"a1": sagittal(30), "a2": sagittal(10), "a3": sagittal(0), "z": sagittal(20)}
    affines["b"] = np.eye(4)[[1, 0, 2, 3]]
    assert in_space(["c", *affines], affines) == ["a1", "z", "a2", "a3", "b", "c"]


def test_the_cut_crosses_the_slices_at_the_target_with_the_feet_down():
    voxels = np.random.default_rng(0).random((3, 8, 10))
    plane, spacing = cut_across(Volume(voxels, sagittal(0), 0, {}), (0, 4, 0))
    assert (plane == voxels[:, :, 2].T).all() and spacing.tolist() == [2, 5]
    plane, _ = cut_across(Volume(voxels, make_affine(np.eye(3)[::-1], (0, 0, 0)), 0, {}))
    assert (plane == voxels[::-1, 4]).all()  # axial slices, from the feet up
