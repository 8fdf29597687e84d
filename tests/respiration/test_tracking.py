import numpy as np
import pytest
from gated import column, person, run
from hypothesis import given
from hypothesis import strategies as st

from streamgate import Gate
from streamgate.respiration.tracking import follow, start_track
from streamgate_sim import breathe

BREATHING = breathe(3, rate=15, depth=1.0)


def depth(times):
    return BREATHING(times)[:, 0]


def tracked(times, horizon, values=None):
    """Learn from the first 40 s: the later times, and what `follow` gives for them."""
    values, split = depth(times) if values is None else values, np.searchsorted(times, 40)
    track = start_track(times[:split], values[:split])
    later = zip(times[split:], values[split:], strict=True)
    return times[split:], np.array([follow(track, t, a, horizon, True) for t, a in later]).T


@pytest.mark.parametrize("fps", [2, 5, 30, 200])
@pytest.mark.parametrize("horizon", [0.15, 0.35])
def test_the_forecast_removes_most_of_the_lag_at_uneven_rates(fps, horizon):
    rng = np.random.default_rng(0)
    times = np.cumsum(rng.uniform(0.6, 1.4, 80 * fps) / fps)
    times, (predicted, *_) = tracked(times, horizon, depth(times) + rng.normal(0, 0.003, 80 * fps))
    later = depth(times + horizon)
    assert np.std(predicted - later) < 0.4 * np.std(depth(times) - later)


def test_the_forecast_learns_a_new_way_of_breathing():
    times = np.arange(0, 160, 0.1)
    quick = 0.5 + 0.5 * np.sin(2.6 * np.array([times, times + 0.3]))
    _, (predicted, *_) = tracked(times, 0.3, np.where(times < 40, depth(times), quick[0]))
    errors = abs(predicted - quick[1, 400:])
    assert errors[-200:].mean() < min(0.5 * errors[20:100].mean(), 0.02)


def test_a_rest_at_the_start_of_training_does_not_make_every_breath_a_jolt():
    times = np.arange(0, 70, 0.2)
    values = depth(times) * np.clip(times / 4 - 4, 0, 1)
    _, (_, _, _, _, _, jolt, *_) = tracked(times, 0.3, values)
    assert not jolt.any()


def test_phase_rate_and_direction_follow_the_breath():
    times, (_, phase, period, direction, *_) = tracked(np.arange(0, 120, 0.05), 0.0)
    speed, values = np.gradient(depth(times), times), depth(times)
    peaks = np.flatnonzero((speed[:-1] > 0) & (speed[1:] <= 0) & (values[1:] > 0.5))
    true_phase = np.interp(times, times[peaks], np.arange(len(peaks)))
    assert np.abs((phase - true_phase + 0.5) % 1 - 0.5)[peaks[0] : peaks[-1]].mean() < 0.04
    assert np.minimum(phase[peaks], 1 - phase[peaks]).max() < 0.1
    assert period.mean() == pytest.approx(np.diff(times[peaks]).mean(), rel=0.05)
    assert (direction == np.sign(speed))[abs(speed) > 0.3].mean() > 0.98
    assert (direction[(abs(speed) < 0.02) & (values < 0.2)] == 0).mean() > 0.8


SAMPLE = st.tuples(st.floats(-2, 3), st.floats(-2, 3), st.floats(0, 5), st.booleans())


@given(st.lists(SAMPLE, max_size=200))
def test_any_samples_give_finite_answers_and_are_got_over(samples):
    times = np.arange(0, 30, 0.1)
    track, time = start_track(times, depth(times)), 30.0
    for step, amplitude, horizon, trusted in samples:
        time += step
        predicted, phase, period, *_ = follow(track, time, amplitude, horizon, trusted)
        assert np.isfinite(predicted) and 0 <= phase < 1 and period > 0
    predicted = [
        follow(track, 1e3 + t, a, 0.3, True)[0] for t, a in zip(times, depth(times), strict=True)
    ]
    assert abs(predicted - depth(times + 0.3))[100:].mean() < 0.05


@given(st.floats(-1e3, 1e3), st.floats(-5, 5))
def test_an_untrusted_sample_leaves_no_trace(time, amplitude):
    times = np.arange(0, 30, 0.1)
    track, twin = (start_track(times, depth(times)) for _ in range(2))
    follow(track, time, amplitude, 0.3, False)
    assert follow(track, 30.0, 0.5, 0.3, True) == follow(twin, 30.0, 0.5, 0.3, True)


def test_slow_interleaved_views_are_forecast_together():
    scan, reference = person("mr " * 4, fps=2.0, training=60.0, size=64)
    results = run(Gate(reference, 0.3), scan.live)[20:]
    later = scan.truth(column(results, "time") + 0.3)[:, 0]
    fit = [np.corrcoef(column(results, name), later)[0, 1] for name in ("predicted", "amplitude")]
    assert 1 - fit[0] < 0.4 * (1 - fit[1])
    assert results[-1].valid_for == pytest.approx(2.5 / 8, rel=0.05)


def test_age_lengthens_the_forecast():
    scan, reference = person()
    clip, early, late = scan.live["mr0"], Gate(reference, 0.1), Gate(reference, 0.3)
    for pixels, time in zip(clip.frames, clip.times, strict=True):
        aged = early.process("mr0", pixels, time, 0.2)
        assert aged.predicted == pytest.approx(late.process("mr0", pixels, time).predicted)
