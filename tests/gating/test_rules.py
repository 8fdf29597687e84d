import numpy as np
import pytest
from gated import column, in_order, person, run
from hypothesis import given
from hypothesis import strategies as st

from streamgate import AmplitudeWindow, BreathHold, DutyCycle, Gate, InputError, PhaseWindow


@pytest.mark.parametrize(
    ("rule", "values", "cause"),
    [
        (AmplitudeWindow, (0.3, 0.1), "low must be below high"),
        (AmplitudeWindow, (0, 30), "within -2 to 5"),
        (AmplitudeWindow, (0, 0.03), "could never open"),
        (AmplitudeWindow, (0, np.nan), "high must be a number"),
        (AmplitudeWindow, ("0", 1), "low must be a number"),
        (AmplitudeWindow, (0, 1, -0.1), "hysteresis"),
        (PhaseWindow, (30, 70), "within 0 to 1"),
        (PhaseWindow, (0.4, 0.4), "different"),
        (DutyCycle, (30,), "0.3 for 30%"),
        (BreathHold, (0.1, 0), "settle"),
    ],
)
def test_a_wrong_value_is_named(rule, values, cause):
    with pytest.raises(InputError, match=cause):
        rule(*values)


@given(st.floats(-0.3, 0.9), st.floats(0.11, 0.6), st.floats(0, 0.05), st.floats(0, 0.5))
def test_the_gate_is_never_open_outside_its_window(low, width, hysteresis, latency):
    scan, reference = person()
    rule = AmplitudeWindow(low, low + width, hysteresis)
    results = run(Gate(reference, latency, rule=rule), scan.live)
    predicted = column(results, "predicted")[column(results, "open")]
    assert ((rule.low <= predicted) & (predicted <= rule.high)).all()


def test_the_gate_opens_once_a_breath_with_several_noisy_views():
    scan, reference = person("mr mr mr", noise=0.08)
    results = run(Gate(reference, 0.3), scan.live)
    exhaled = scan.truth(column(results, "time") + 0.3)[:, 0] < 0.3 * scan.breathing.depth
    assert abs(np.diff(column(results, "open")).sum() - np.diff(exhaled).sum()) <= 2


@pytest.mark.parametrize(("start", "stop", "inhaled"), [(0.4, 0.65, False), (0.92, 0.08, True)])
def test_a_phase_window_picks_its_part_of_the_breath(start, stop, inhaled):
    scan, reference = person()
    results = run(Gate(reference, 0.2, rule=PhaseWindow(start, stop)), scan.live)
    is_open = column(results, "open")
    depth = scan.truth(column(results, "time") + 0.2)[is_open, 0] / scan.breathing.depth
    assert is_open.mean() == pytest.approx((stop - start) % 1, abs=0.08)
    assert np.mean((depth > 0.5) == inhaled) > 0.95


@pytest.mark.parametrize("share", [0.25, 0.5, 0.7])
def test_a_duty_cycle_is_kept(share):
    scan, reference = person(live=90.0)
    results = run(Gate(reference, 0.2, rule=DutyCycle(share)), scan.live)
    is_open, predicted = column(results, "open"), column(results, "predicted")
    assert is_open.mean() == pytest.approx(share, abs=0.04)
    assert np.median(predicted[is_open]) < np.percentile(predicted[~is_open], 25)


@pytest.mark.parametrize("level", [1.0, 0.0])
def test_a_breath_hold_opens_the_gate_and_free_breathing_does_not(level):
    holds = ((14, 12, level), (60, 14, level))
    scan, reference = person(training=40.0, live=50.0, holds=holds, dwell=2.6)
    results = run(Gate(reference, 0.2, rule=BreathHold()), scan.live)
    times, is_open = column(results, "time"), column(results, "open")
    assert is_open[(times > 64) & (times < 73.5)].all()
    assert not is_open[(times < 60) | (times > 76)].any()
    assert set(column(results, "status")[(times > 61) & (times < 74)]) == {"ok"}


def test_a_rest_at_exhale_is_not_a_hold_at_inhale():
    scan, reference = person(training=40.0, holds=((14, 12, 1.0), (50, 12, 0.0)))
    assert not column(run(Gate(reference, rule=BreathHold()), scan.live), "open").any()


def test_breath_hold_gating_needs_a_hold_in_training():
    scan, reference = person()
    results = run(Gate(reference, rule=BreathHold()), scan.live)
    assert {(r.status, r.open) for r in results} == {("no_hold", False)}


def test_the_rule_can_change_between_frames():
    scan, reference = person()
    gate = Gate(reference)
    gate.rule = AmplitudeWindow(0.7, 1.3)
    with pytest.raises(InputError, match="rule is"):
        gate.rule = (0, 0.3)
    results = [gate.process(*frame) for frame in in_order(scan.live)]
    assert column(results, "amplitude")[column(results, "open")].min() >= 0.7
