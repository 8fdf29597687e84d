from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import streamgate_sim as sim
from streamgate import InputError

MINUTES = np.arange(0, 120, 0.05)


def likeness(a, b):
    return np.corrcoef(a.ravel(), b.ravel())[0, 1]


def dome(frame, affine):
    """The z of the top of the liver, where the lung ends."""
    profile = frame[:, 68:74].mean(axis=1)
    below = 30 + np.argmax(profile[30:] > 180)
    row = np.interp(180, profile[below - 1 : below + 1], (below - 1, below))
    return (affine @ (0, row, 70, 1))[2]


@settings(max_examples=10)
@given(st.integers(0, 10**6), st.integers(8, 70), st.integers(8, 70))
def test_a_frame_depends_only_on_seed_view_and_time(seed, rows, columns):
    first, second = (
        sim.acquire(seed, "mr us vol", training=1, size=(rows, columns), slices=2) for _ in "ab"
    )
    for view, clip in first.training.items():
        assert clip.frames.shape[-2:] == (rows, columns)
        assert np.array_equal(second.render(view, clip.times[-1]).frames[0], clip.frames[-1])
        assert not np.array_equal(clip.frames[0], clip.frames[1])


@pytest.mark.parametrize("seed", range(3))
def test_the_diaphragm_in_the_images_moves_by_the_true_millimetres(seed):
    scan = sim.acquire(seed, "mr", training=12)
    clip = scan.training["mr0"]
    seen = [-dome(frame, clip.affine) for frame in clip.frames]
    true = scan.truth(clip.times)[:, 0]
    assert likeness(np.array(seen), true) > 0.99
    assert np.polyfit(true, seen, 1)[0] == pytest.approx(1, abs=0.1)


def test_slices_stack_into_a_smooth_volume():
    scan = sim.acquire(0, "mr " * 30)
    clips = [scan.render(view, 0.0) for view in scan.views]
    steps = np.diff([clip.affine[:3, 3] for clip in clips], axis=0)
    assert np.allclose(steps, clips[0].affine[:3, 0])
    frames = [clip.frames[0] for clip in clips]
    assert np.median([likeness(a, b) for a, b in pairwise(frames)]) > 0.9
    heights = [dome(clip.frames[0], clip.affine) for clip in clips[10:]]
    assert abs(np.diff(heights)).max() < 2


def test_speckle_moves_with_the_tissue():
    scan = sim.acquire(0, "us", variation=0.0, rate=15)
    peak = MINUTES[scan.truth(MINUTES[:80])[:, 0].argmax()]
    now, half, whole = scan.render("us0", peak + np.array([0, 2, 4])).frames[:, 30:60, 55:75]
    assert likeness(now, whole) > 0.9 > 0.7 > likeness(now, half)


def test_a_shift_moves_the_picture_by_that_many_millimetres():
    scan = sim.acquire(0, "mr")
    still, moved = (scan.render("mr0", 0.0, (0, 0, z)) for z in (0, 10))
    change = dome(moved.frames[0], moved.affine) - dome(still.frames[0], still.affine)
    assert change == pytest.approx(-10, abs=0.5)


@pytest.mark.parametrize(
    ("timing", "starts", "live"),
    [("sequential", [0, 2], 4), ("interleaved", [0, 0.1], 2), ("simultaneous", [0, 0], 2)],
)
def test_timings(timing, starts, live):
    scan = sim.acquire(0, timing=timing, training=2, live=1, fps=5, size=16)
    assert [clip.times[0] for clip in scan.training.values()] == pytest.approx(starts)
    assert scan.live["mr0"].times == pytest.approx(live + np.arange(5) / 5)


def test_most_people_dwell_at_exhale_and_a_few_do_not():
    traces = [sim.breathe(seed)(MINUTES)[:, 0] for seed in range(60)]
    low = np.array([np.mean(mm < np.percentile(mm, (5, 95)).mean()) for mm in traces])
    assert np.mean(low > 0.57) > 0.75
    assert 0.45 < low.min() < 0.54


def test_the_belly_lags_the_diaphragm():
    depth, belly = sim.breathe(0)(MINUTES).T
    assert likeness(depth[:-5], belly[5:]) > likeness(depth, belly)


def test_events_change_only_their_own_seconds():
    quiet = sim.breathe(1, depth=10)(MINUTES)[:, 0]
    eventful = sim.breathe(1, depth=10, coughs=[10], holds=[(30, 10)])(MINUTES)[:, 0]
    cough, hold = abs(MINUTES - 10.6) < 0.7, abs(MINUTES - 35) < 6.1
    assert eventful[~cough & ~hold] == pytest.approx(quiet[~cough & ~hold])
    assert abs(np.diff(eventful[cough])).max() > 4 * abs(np.diff(quiet)).max()
    assert eventful[abs(MINUTES - 35) < 5] == pytest.approx(10, abs=0.3)
    assert sim.breathe(1, depth=10, drift=3)(MINUTES)[:, 0] - quiet == pytest.approx(MINUTES / 20)


def test_a_recorded_trace_drives_the_diaphragm():
    mm = 40 + 6 * np.sin(MINUTES)
    truth = sim.acquire(0, trace=(1000 + MINUTES, mm)).truth(MINUTES[:-1])[:, 0]
    assert truth == pytest.approx(mm[:-1] - np.percentile(mm, 5), abs=0.02)


def test_nuisances():
    clip = sim.acquire(0, "us", training=1).training["us0"]
    brighter = sim.change_gain(clip, 0.5, 1.3).frames
    assert brighter.mean((1, 2)) / clip.frames.mean((1, 2)) == pytest.approx(
        [1] * 10 + [1.3] * 10, abs=0.02
    )
    grabbed = sim.repeat_frames(clip, 50).frames
    assert np.mean((grabbed[1:] == grabbed[:-1]).all((1, 2))) == pytest.approx(0.6, abs=0.05)
    marked = sim.with_ecg(sim.with_text(clip)).frames
    assert np.array_equal(marked[:, 8:112], clip.frames[:, 8:112])
    assert (marked[0, :7, -21:] != marked[-1, :7, -21:]).any()
    assert (marked[0, 112:] != marked[-1, 112:]).any()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"views": "ct"}, "'ct'"),
        ({"timing": "x"}, "timing"),
        ({"fps": 0}, "fps"),
        ({"trace": ([0, 1, 2], [5, 5, 5])}, "vary"),
        ({"size": 2}, "8"),
    ],
)
def test_bad_options_are_named(options, cause):
    with pytest.raises(InputError, match=cause):
        sim.acquire(0, **options)
