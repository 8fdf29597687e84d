"""The zero lasts: through drift, growth and retraining, until a recentre."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from aimed import aimed, clip_of, misses, settled
from gated import column, run

import streamgate
from streamgate import (
    AmplitudeWindow,
    DutyCycle,
    Gate,
    PhaseWindow,
    Reference,
    Target,
    TargetWindow,
)
from streamgate.analysis.traces import collect
from streamgate.reference.growth import MOST_EXTENSIONS
from streamgate_sim.targets import Vessel


def in_mm(scan, reference, view):
    """From an amplitude to the true depth, as the first training window has it."""
    learned = reference.views[view]
    return np.poly1d(np.polyfit(learned.amplitude, scan.truth(learned.clip.times)[:, 0], 1))


def depth_errors(results, scan, to_mm):
    return to_mm(column(results, "amplitude")) - scan.truth(column(results, "time"))[:, 0]


@cache
def drifted(view, mm):
    """(the gate, its results, the person) after drifting so far in four minutes."""
    scan, reference, _ = aimed("mr us")
    moved, gate = settled(scan, mm, 30, 270), Gate(reference, rule=TargetWindow())
    return gate, run(gate, {view: clip_of(moved, view, 30, 270)}), moved


@pytest.mark.parametrize(("view", "mm"), [("mr0", -8), ("us1", -8), ("us1", 8)])
def test_the_reference_grows_with_the_patient_and_keeps_its_zero(view, mm):
    (scan, reference, _), (gate, results, moved) = aimed("mr us"), drifted(view, mm)
    to_mm, grown = in_mm(scan, reference, view), gate.reference.views[view]
    assert np.mean(column(results, "status") == "ok") > 0.97
    assert abs(depth_errors(results[-200:], moved, to_mm).mean()) < 0.5
    assert misses(results[-200:], moved, "mr0").mean() < 0.6
    assert results[-1].drift == pytest.approx(mm, rel=0.25)
    assert 2 <= len(grown.growth) <= MOST_EXTENSIONS and gate.reference.id == reference.id
    back = run(Gate(gate.reference, rule=TargetWindow()), {view: scan.live[view]})
    assert abs(depth_errors(back, scan, to_mm).mean()) < 0.2
    assert np.mean(column(back, "status") == "ok") > 0.97


def test_a_grown_reference_is_saved_whole(tmp_path):
    gate, _, moved = drifted("us1", -8)
    gate.reference.save(tmp_path / "grown.npz")
    live, loaded = {"us1": clip_of(moved, "us1", 300, 5)}, Reference.load(tmp_path / "grown.npz")
    before, after = (
        run(Gate(each, rule=TargetWindow()), live) for each in (gate.reference, loaded)
    )
    assert np.array_equal(column(before, "amplitude"), column(after, "amplitude"))
    assert set(column(after, "status")) == {"ok"} and after[0].drift < -5


@pytest.mark.parametrize("view", ["mr0", "us1"])
def test_faults_still_shut_the_gate_after_growth(view):
    gate, _, moved = drifted(view, -8)
    clip = clip_of(moved, view, 300, 8)
    noise = np.random.default_rng(0).normal(0, 0.01 * clip.frames.mean(), clip.frames.shape)
    still = clip.frames[moved.truth(clip.times)[:, 0].argmin()]
    for frames in clip_of(moved, view, 300, 8, (0, 5, 0)).frames, still + noise:
        results = run(Gate(gate.reference), {view: replace(clip, frames=frames)})
        assert not {"ok", "drift"} & set(column(results[12:], "status"))


def test_a_probe_that_creeps_along_the_breathing_is_never_learned():
    scan, reference, _ = aimed("us")
    gate = Gate(reference)
    for step in range(12):
        run(gate, {"us0": clip_of(scan, "us0", 30 + 12 * step, 12, (0, 0, min(step, 8)))})
    assert max(map(abs, gate.reference.views["us0"].exhales)) < 0.2


def test_without_growth_the_reference_stays():
    scan, reference, _ = aimed("mr us")
    gate = Gate(reference, grow=False)
    run(gate, {"mr0": clip_of(settled(scan, 3), "mr0", 30, 40)})
    assert gate.reference is reference


def test_ultrasound_below_the_trained_exhale_is_followed_and_then_named():
    scan, reference, _ = aimed("us")
    near, far = (settled(scan, mm, 30, 40) for mm in (-2.5, -9))
    results = run(Gate(reference, grow=False), {"us0": clip_of(near, "us0", 30, 25)})[80:]
    assert abs(depth_errors(results, near, in_mm(scan, reference, "us0"))).max() < 0.8
    results = run(Gate(reference, rule=TargetWindow()), {"us0": clip_of(far, "us0", 30, 25)})[80:]
    details = [result.detail for result in results if result.status != "ok"]
    assert len(details) > 20 and np.mean(["below the trained exhale" in d for d in details]) > 0.9


@pytest.mark.parametrize("mm", [-5, 5])
@pytest.mark.parametrize("views", [("mr0",), ("us1",), ("mr0", "us1")])
def test_retraining_keeps_the_zero_the_scale_the_matches_and_the_target(views, mm):
    scan, reference, _ = aimed("mr us")
    moved = settled(scan, mm)
    clips = {view: clip_of(moved, view, 60, 30) for view in views}
    both = len(views) == 2
    new = streamgate.fit(clips, previous=reference) if both else streamgate.join(reference, clips)
    assert np.array_equal(new.targets["vessel"].planned, reference.targets["vessel"].planned)
    for view in views:
        results = run(Gate(new, rule=TargetWindow()), {view: clip_of(moved, view, 90, 15)})
        assert set(column(results, "status")) == {"ok"}
        assert abs(depth_errors(results, moved, in_mm(scan, reference, view))).mean() < 0.5
        assert misses(results, moved, "mr0").mean() < 0.5
        other = next(iter(results[0].matches))
        good = [(r.time, r.matches[other][0].time) for r in results if r.matches[other][0].good]
        now, then = np.transpose(good)
        then = (moved if both else scan).truth(then)[:, 0]
        assert abs(moved.truth(now)[:, 0] - then).mean() < 0.8


@pytest.mark.parametrize("rule", [AmplitudeWindow(), DutyCycle(0.3), PhaseWindow(0.4, 0.6)])
def test_no_rule_follows_a_settled_patient_through_a_retrain(rule):
    scan, reference, _ = aimed()
    moved = settled(scan, 10)
    new = streamgate.join(reference, {"mr0": clip_of(moved, "mr0", 60, 30)})
    gate = Gate(new, rule=rule)
    assert not column(run(gate, {"mr0": clip_of(moved, "mr0", 90, 40)}), "open").any()
    gate.recentre()
    assert column(run(gate, {"mr0": clip_of(moved, "mr0", 130, 20)}), "open").mean() > 0.1


def test_a_patient_who_has_shifted_in_the_scanner_has_taken_the_target_along():
    scan, reference, _ = aimed()
    new = streamgate.join(reference, {"mr0": clip_of(scan, "mr0", 60, 30, (0, 0, 5))})
    results = run(Gate(new, rule=TargetWindow()), {"mr0": clip_of(scan, "mr0", 90, 15, (0, 0, 5))})
    assert misses(results, scan, "mr0", (2, 0)).mean() < 0.5 and not column(results, "open").any()
    assert results[-1].drift == pytest.approx(5, abs=1)


@pytest.mark.parametrize("shift", [(0, 0, 8), (6, 0, 0)])
def test_after_a_moved_probe_only_a_recentre_opens_the_gate(shift):
    scan, reference, _ = aimed("mr us")
    new = streamgate.join(reference, {"us1": clip_of(scan, "us1", 60, 30, shift)})
    new = streamgate.join(new, {"us1": clip_of(scan, "us1", 90, 30, shift)})  # forgives nothing
    gate, live = Gate(new, rule=TargetWindow()), clip_of(scan, "us1", 120, 30, shift)
    results = run(gate, {"us1": live[:120]})
    assert set(column(results, "status")) == {"needs_recentre"} and "recentre" in results[0].detail
    assert not any(result.matches["mr0"][0].good for result in results)
    assert not collect(results)["us1"].sound.any()  # so they reach no export or bin
    assert gate.recentre().untied == ["us1"]
    results = run(gate, {"us1": live[120:]})
    assert column(results, "open").mean() > 0.25 and misses(results, scan, "mr0").mean() < 1.5


def test_a_target_whose_own_view_has_moved_must_be_marked_again():
    scan, reference, _ = aimed("us")
    gate = Gate(streamgate.join(reference, {"us0": clip_of(scan, "us0", 60, 30, (6, 0, 0))}))
    gate.recentre()
    results = run(gate, {"us0": clip_of(scan, "us0", 90, 5, (6, 0, 0))})
    assert set(column(results, "status")) == {"target_lost"} and "marked again" in results[0].detail


def test_a_previous_reference_of_other_views_cannot_pass_on_its_zero():
    scan, reference, _ = aimed()
    assert (
        streamgate.fit({"new": replace(scan.live["mr0"], affine=None)}, previous=reference)
        .views["new"]
        .untied
    )


def test_a_recentre_moves_the_zero_and_the_planned_place_and_says_how_far():
    scan, reference, _ = aimed("mr us")
    moved, gate = settled(scan, 5, 30, 60), Gate(reference, rule=TargetWindow())
    before = run(gate, {"mr0": clip_of(moved, "mr0", 30, 70)})
    how_far = gate.recentre()
    assert how_far.millimetres == pytest.approx(5, abs=1.2)
    assert how_far.targets["vessel"] == pytest.approx(5, abs=1) and "mm" in str(how_far)
    assert not column(before[-100:], "open").any()
    for view, start in ("mr0", 100), ("us1", 120):
        after = run(gate, {view: clip_of(moved, view, start, 20)})
        assert column(after, "open").mean() > 0.25 and misses(after, moved, "mr0").mean() < 0.6
        assert np.percentile(column(after, "amplitude"), 15) == pytest.approx(0, abs=0.08)
    assert abs(gate.exhale) < 0.08


def planned_apart(one, other):
    return np.linalg.norm((one.planned - other.planned) * one.spacing)


@pytest.mark.parametrize(("mm", "shift"), [(5, 0), (-5, 0), (0, 5)])
def test_marking_after_a_retrain_keeps_the_planned_place(tmp_path, mm, shift):
    scan, reference, _ = aimed()
    moved = settled(scan, mm)
    streamgate.join(reference, {"mr0": clip_of(moved, "mr0", 60, 30, (0, 0, shift))}).save(
        path := tmp_path / "retrained.npz"
    )
    new, point = Reference.load(path), Vessel(moved, "mr0").at(60.0)[0] + (shift / 2.5, 0)
    for known, most in (new.targets, 0.4), ({}, 1.0):
        again = streamgate.mark(replace(new, targets=known), {"vessel": Target("mr0", point)})
        assert planned_apart(again.targets["vessel"], reference.targets["vessel"]) < most


def test_marking_after_a_recentre_keeps_the_new_planned_place():
    scan, reference, vessel = aimed()
    gate = Gate(reference)
    run(gate, {"mr0": clip_of(settled(scan, 3, 30, 32), "mr0", 30, 22)})
    assert gate.recentre().targets["vessel"] == pytest.approx(3, abs=0.7)
    again = streamgate.mark(gate.reference, {"vessel": vessel.target(0.0)})
    assert planned_apart(again.targets["vessel"], gate.reference.targets["vessel"]) < 0.1


def test_a_slice_that_joins_under_a_new_name_is_tied_to_its_old_one():
    scan, reference, _ = aimed()
    moved = settled(scan, 6)
    new = streamgate.join(reference, {"again": clip_of(moved, "mr0", 60, 30)})
    results = run(Gate(new, rule=TargetWindow()), {"again": clip_of(moved, "mr0", 90, 15)})
    assert abs(depth_errors(results, moved, in_mm(scan, reference, "mr0"))).mean() < 0.5
    assert not column(results, "open").any()


def test_a_recentre_straight_after_a_retrain_goes_by_the_new_window():
    scan, reference, _ = aimed()
    moved, gate = settled(scan, -7), Gate(reference, rule=TargetWindow())
    gate.swap(streamgate.join(reference, {"mr0": clip_of(moved, "mr0", 60, 30)}))
    assert gate.recentre().targets["vessel"] == pytest.approx(7, abs=1)
    results = run(gate, {"mr0": clip_of(moved, "mr0", 90, 20)})
    assert abs(results[-1].drift) < 1 and np.hypot(*results[-1].targets["vessel"].drift) < 1


def test_a_view_that_joins_after_drift_is_placed_where_the_patient_now_rests():
    scan, reference, _ = aimed("mr us")
    moved, alone = (
        settled(scan, 5, 30, 60),
        replace(reference, views={"mr0": reference.views["mr0"]}),
    )
    gate = Gate(alone)
    run(gate, {"mr0": clip_of(moved, "mr0", 30, 60)})
    new = streamgate.join(alone, {"us1": clip_of(moved, "us1", 95, 30)}, exhale=gate.exhale)
    results = run(Gate(new), {"us1": clip_of(moved, "us1", 125, 10)})
    assert abs(depth_errors(results, moved, in_mm(scan, reference, "mr0")).mean()) < 1
