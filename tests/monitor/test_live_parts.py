import base64
import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from PIL import Image

from streamgate import Result, Status
from streamgate.monitor.history import SPAN, STEP, History
from streamgate.monitor.listener import follow
from streamgate.monitor.thumbnail import data_uris


def result(amplitude, seq=0):
    return Result(
        "a", 0, 0, Status.OK, True, 0.1, amplitude=amplitude, predicted=amplitude, seq=seq
    )


def decoded(uri):
    return Image.open(io.BytesIO(base64.b64decode(uri.partition(",")[2])))


def test_history_is_bounded_and_forgets_a_view_that_has_gone():
    history = History()
    for i, now in enumerate(np.arange(0, 100, 0.005).tolist()):
        history.add(result(0.5, i), now)
        history.mark("open" if now % 4 < 2 else "closed", now)
    columns = history.columns(100, {"a": "blue"}, "a", 0.2)
    (times,) = columns["traces"]["x"]
    assert SPAN / STEP / 2 < len(times) <= SPAN / STEP + 1
    assert columns["forecast"]["x"] == pytest.approx(np.add(times, 0.2), abs=0.002)
    assert columns["states"]["stop"][-2:] == pytest.approx([-2, 0], abs=0.01)
    assert (history.result("a", i - 3).seq, history.result("a", 0).seq) == (i - 3, i)
    history.mark("lost", 101 + SPAN)
    assert history.result("a") is None


def test_a_pause_breaks_the_line():
    history = History()
    for now in (0, 0.1, 5, 5.1):
        history.add(result(now), now)
    assert history.columns(6, {"a": ""}, "a", 0)["traces"]["y"] == [[0, 0.1, None, 5, 5.1]]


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
    assert max(decoded(*data_uris([pixels], None, 400)).size) == 400


def test_a_picture_has_the_proportions_of_the_patient():
    picture = decoded(*data_uris([np.arange(100.0)[:, None] * np.ones(100)], (1.0, 0.5), 400))
    assert picture.size == (200, 400)
    assert picture.getpixel((0, 0)) < 5 and picture.getpixel((0, 399)) > 250
