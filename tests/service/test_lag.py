import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamgate.data import Frame
from streamgate.live.session.lag import MOST_DRIFT, Lag
from streamgate.live.session.pace import Pace

TIMES = np.arange(600) / 20


def lags(times, arrivals):
    lag = Lag()
    return np.array([lag.measure(time, at) for time, at in zip(times, arrivals, strict=True)])


@given(st.floats(-1e9, 1e9), st.floats(0.1, 5))
def test_a_backlog_shows_in_full_and_ends_by_itself(origin, stall):
    arrivals = np.where((TIMES > 10) & (10 + stall > TIMES), 10 + stall, TIMES)
    assert lags(TIMES + origin, arrivals) == pytest.approx(arrivals - TIMES, abs=1e-3)


def test_a_lasting_delay_is_never_taken_for_the_norm():
    times = np.arange(20_000) / 20
    assert lags(times, times + 0.4 * (times > 5))[-1] == pytest.approx(0.4)


def test_clocks_may_drift_apart():
    times = np.arange(20_000) / 30
    assert lags(times, times * (1 + 1e-4)).max() < 1e-3


def test_a_backlog_that_creeps_is_no_drift():
    times = np.arange(20_000) / 30
    assert lags(times, times * 1.001)[-1] > 0.6


def test_the_allowance_for_drift_has_a_bound():
    times = np.arange(40_000) / 2
    assert lags(times, times * (1 + 1e-4))[-1] == pytest.approx(2 - MOST_DRIFT, abs=0.01)


def late_by_two(times, seqs=None):
    """The lags of frames that are sent evenly, and arrive 2 s late from the 100th on."""
    pace, arrivals = Pace(), TIMES + 2 * (TIMES >= 5)
    frames = zip(seqs or range(len(times)), times.tolist(), arrivals.tolist(), strict=True)
    return np.array([pace.measure(Frame("a", n, time, None), at) for n, time, at in frames])


def test_no_slip_of_the_sender_forgives_a_delay():
    swapped = TIMES.copy()
    swapped[[200, 201]] = swapped[[201, 200]]
    burst = TIMES + np.clip(np.arange(600) - 200, 0, 20) * 0.2
    wrapped = [n % 256 for n in range(600)]
    for found in late_by_two(swapped), late_by_two(burst), late_by_two(TIMES, wrapped):
        assert found[100:].min() > 1.5


def test_a_new_stream_forgives_a_delay():
    assert late_by_two(TIMES % 15, [n % 300 for n in range(600)])[300:].max() < 1e-9


def test_counted_times_that_run_slow_are_told_from_a_backlog():
    for arrivals, counted in (TIMES * 1.05, True), (TIMES + 2 * (TIMES > 5), False):
        lag = Lag()
        assert [lag.measure(*pair) for pair in zip(TIMES, arrivals, strict=True)][-1] > 1
        assert lag.counts_frames == counted


@pytest.mark.parametrize("speed", [2, 20, 1000])
def test_a_fast_replay_is_not_late_after_a_pause(speed):
    arrivals = TIMES / speed + 3 * (TIMES > 15)
    assert lags(TIMES, arrivals).max() < 1e-9


def test_a_stream_is_judged_again_once_it_keeps_real_time():
    arrivals = np.where(TIMES < 10, TIMES / 100, TIMES) + 0.5 * (TIMES > 20)
    found = lags(TIMES, arrivals)
    assert found[TIMES <= 20].max() < 1e-9 and found[TIMES > 20] == pytest.approx(0.5)


def test_a_new_time_origin_is_no_delay():
    assert lags(np.r_[TIMES, TIMES], np.r_[TIMES, TIMES + 100]).max() < 1e-9
