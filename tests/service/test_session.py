from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from live import frames_of, reference, scan

from streamgate import AmplitudeWindow, Gate, InputError
from streamgate.data import Frame, limits
from streamgate.live.session.session import Session
from streamgate.live.session.training import Training

PIXELS = np.arange(64.0).reshape(8, 8)


def feed(session, view, times, pixels=PIXELS, arrival=None):
    return [session.process(Frame(view, 0, float(t), pixels, arrival=arrival)) for t in times]


def seconds(start, stop, fps=10):
    return np.arange(start * fps, stop * fps) / fps


@given(st.floats(-1e9, 1e9), st.integers(4, 60))
def test_a_window_is_full_after_its_seconds_of_frame_time(origin, fps):
    session = Session(10)
    *early, last = origin + seconds(0, 10, fps)
    assert {result.status for result in feed(session, "a", early, arrival=0.0)} == {"training"}
    assert session.training.due(0.0) == []
    assert not feed(session, "a", [last], arrival=0.0)[0].open
    assert session.training.due(0.0) == ["a"]


def test_views_that_finish_at_about_the_same_time_are_fitted_together():
    session, due = Session(10), []
    for time in seconds(0, 12):
        for view, start in ("a", 0), ("b", 1), ("late", 6):
            feed(session, view, [time] if time >= start else [])
        due = due or session.training.due(time)
    assert due == ["a", "b"]


def test_a_view_that_stops_early_is_learned_if_it_has_enough():
    session = Session(30)
    feed(session, "short", seconds(10, 14))
    feed(session, "long", seconds(0, 14))
    assert session.training.due(14.5) == [] and session.training.due(17) == ["long"]
    assert session.training.windows["short"].state(stopped=True)[0] == "too_few_frames"
    session.apply({"kind": "fit", "views": ["long"]})
    session.apply({"kind": "fitted", "failures": {}})
    assert session.training.due(100) == []
    feed(session, "long", seconds(100, 117))
    assert session.training.due(117) == ["long"]


def test_too_few_frames_are_named_and_training_goes_on():
    session = Session(10)
    results = feed(session, "a", range(30))
    assert results[15].status == "too_few_frames" and "16 frames of the 30" in results[15].detail
    assert session.training.due(29) == ["a"]


@pytest.mark.parametrize(
    ("time", "pixels", "status"),
    [
        (5.05, PIXELS * np.nan, "not_finite"),
        (5.05, PIXELS * 0, "blank"),
        (5.05, np.arange(81.0).reshape(9, 9), "shape_changed"),
        (1.0, PIXELS, "time_reversed"),
    ],
)
def test_one_bad_frame_is_left_out_of_training(time, pixels, status):
    session = Session(10)
    feed(session, "a", seconds(0, 5))
    assert feed(session, "a", [time], pixels)[0].status == status
    assert feed(session, "a", [5.1])[0].status == "training"
    assert len(session.training.windows["a"].frames) == 51


@pytest.mark.parametrize(("start", "pixels"), [(0, PIXELS), (6, np.arange(81.0).reshape(9, 9))])
def test_a_new_time_origin_or_shape_starts_the_window_again(start, pixels):
    session = Session(10)
    feed(session, "a", seconds(1, 6))
    feed(session, "a", times := seconds(start, start + 2), pixels)
    assert [frame.time for frame in session.training.windows["a"].frames] == list(times)


def test_after_a_failed_fit_training_goes_on_with_the_frames_that_came_meanwhile():
    session = Session(10)
    feed(session, "a", seconds(0, 10))
    session.apply({"kind": "fit", "views": ["a"]})
    feed(session, "a", seconds(10, 15))
    session.apply({"kind": "fitted", "failures": {"a": ("no_breathing", "nothing moves")}})
    result = feed(session, "a", seconds(15, 20))[-1]
    assert result.status == "no_breathing" and "nothing moves" in result.detail
    assert session.training.due(20) == ["a"] and session.training.windows["a"].frames[0].time == 10


def test_times_in_milliseconds_are_pointed_out():
    assert "in seconds" in feed(Session(10), "a", range(0, 330, 33))[-1].detail


def test_a_fast_replay_is_gated_as_it_would_be_live():
    def gates(speed):
        session = Session(20)
        session.swap(reference())
        for frame in frames_of(scan().live):
            session.arrive(frame := replace(frame, arrival=frame.time / speed))
            yield session.process(frame).open

    assert list(gates(500)) == list(gates(1))


def test_training_memory_is_limited():
    session = Session(10)
    session.training = Training(10, max_bytes=50 * PIXELS.nbytes)
    result = feed(session, "a", seconds(0, 30))[-1]
    assert result.status == "over_limit" and "GiB" in result.detail
    assert len(session.training.windows["a"].frames) <= 50


def test_the_number_of_views_is_limited_until_one_has_long_been_silent():
    session = Session(10)
    statuses = [feed(session, str(n), [0])[0].status for n in range(limits.MAX_VIEWS + 1)]
    assert statuses == ["training"] * limits.MAX_VIEWS + ["over_limit"]
    assert feed(session, "new", [60])[0].status == "training"
    assert len(session.training.windows) == limits.MAX_VIEWS


def test_it_gates_as_a_plain_gate_does_and_a_view_in_training_has_no_vote():
    session, gate = Session(20, latency=0.2), Gate(reference("mr0"), 0.2)
    session.swap(reference("mr0"))
    opened = 0
    for frame in frames_of(scan().live):
        result = session.process(frame)
        if frame.view == "mr0":
            expected = gate.process("mr0", frame.pixels, frame.time)
            assert (result.predicted, result.open) == (expected.predicted, expected.open)
        else:
            session.process(replace(frame, pixels=frame.pixels * np.nan))
        assert session.is_open(frame.time) == gate.is_open(frame.time)
        opened += result.open
    assert opened > 20


def test_commands_given_during_training_hold_afterwards():
    session = Session(20)
    session.apply({"kind": "hold"})
    session.apply({"kind": "rule", "rule": {"high": 0.5}})
    session.swap(reference())
    assert not any(session.process(frame).open for frame in frames_of(scan().live))
    assert session.gate.rule == AmplitudeWindow(high=0.5)
    with pytest.raises(InputError, match=r"no view 'mr7'.*mr0"):
        session.apply({"kind": "retrain", "views": ["mr7"]})
