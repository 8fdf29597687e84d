import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamgate.live.session.lag import Lag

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
    assert lags(times, times * 30 / 29.97).max() < 1e-3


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
