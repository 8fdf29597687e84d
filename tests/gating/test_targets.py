from dataclasses import replace

import numpy as np
import pytest
from aimed import TOGETHER, aimed, clip_of, misses, settled
from gated import column, person, run
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

import streamgate
from streamgate import Gate, InputError, Reference, Target, TargetWindow, mark
from streamgate_sim.targets import Vessel


def found(results, field):
    return np.array([getattr(result.targets["vessel"], field) for result in results])


@pytest.mark.parametrize(
    ("views", "live", "options", "most", "stated"),
    [
        ("mr", "mr0", {}, 0.3, 2.5),
        ("us", "us0", {}, 0.6, 2.5),
        ("mr us", "us1", {}, 0.4, 2.5),
        ("mr us", "us1", {"timing": "sequential"}, 1.0, 3.5),
    ],
)
def test_a_target_is_found_within_its_stated_error(views, live, options, most, stated):
    scan, reference, _ = aimed(views, **options)
    results = run(Gate(reference), {live: scan.live[live]})
    errors = misses(results, scan, next(iter(scan.views)))
    assert errors.mean() < most
    assert np.mean(errors <= found(results, "error")) > 0.9
    assert found(results, "error").mean() < stated
    assert found(results, "seen").all() == (len(scan.views) == 1)
    assert set(column(results, "status")) == {"ok"}


def test_a_target_in_a_volume_has_three_axes_and_a_place_in_the_patient():
    scan, reference, _ = aimed("vol", size=96, slices=10, fps=4, live=10)
    results = run(Gate(reference, rule=TargetWindow("vessel", (4, 3, 3))), scan.live)
    assert misses(results, scan, "vol0", 0).mean() < 0.6 and column(results, "open").any()
    last, clip = results[-1].targets["vessel"], scan.live["vol0"]
    assert last.position == pytest.approx((clip.affine @ [*last.point, 1])[:3])
    offsets = (found(results, "point") - reference.targets["vessel"].planned) * clip.spacing
    assert found(results, "offset") == pytest.approx(offsets)


@pytest.mark.parametrize("margin", [3.0, (2.0, 4.0)])
def test_the_gate_is_open_in_the_margin_and_only_there(margin):
    scan, reference, vessel = aimed()
    results = run(Gate(reference, 0.2, rule=TargetWindow(margin=margin)), scan.live)
    offsets = vessel.at(column(results, "time") + 0.2) - reference.targets["vessel"].planned[1:]
    share = abs(offsets) * scan.live["mr0"].spacing / margin
    share = share.max(1) if np.ndim(margin) else np.linalg.norm(share, axis=1)
    is_open = column(results, "open")
    assert share[is_open].max() < 1.4 and is_open[share < 0.6].mean() > 0.9


def test_with_slow_frames_the_gate_lapses_before_the_target_can_leave():
    scan, reference, vessel = aimed(fps=2, training=60)
    results = [r for r in run(Gate(reference, rule=TargetWindow()), scan.live) if r.open]
    ends = column(results, "time") + column(results, "valid_for")
    offsets = (vessel.at(ends) - reference.targets["vessel"].planned[1:]) * 2.5
    assert len(results) > 10 and np.linalg.norm(offsets, axis=1).max() < 3.5


def test_a_mask_is_tracked_beside_a_point_and_comes_back_moved():
    scan, reference, vessel = aimed()
    rows, columns = np.indices((128, 128)) - vessel.at(0.0).round()[0, :, None, None]
    mask = (abs(rows) <= 4) & (abs(columns) <= 2)
    both = mark(reference, {"lesion": Target("mr0", mask=mask)})
    results = run(Gate(both), scan.live)
    deepest = max(results, key=lambda result: result.amplitude)
    assert deepest.targets["lesion"].offset == pytest.approx(
        deepest.targets["vessel"].offset, abs=0.6
    )
    now = both.targets["lesion"].mask_at(deepest.targets["lesion"].point)
    assert now.sum() == mask.sum()
    assert ndimage.center_of_mass(now) == pytest.approx(vessel.at(deepest.time)[0], abs=1.1)
    assert list(mark(both, {"vessel": None}).targets) == ["lesion"]


def test_a_target_behind_a_rib_shadow_is_not_held_back_by_it():
    scan, reference = person("us", 3, **TOGETHER)
    vessel, shadow = Vessel(scan, "us0"), scan.training["us0"].frames.mean(0)[64, 45:85].argmin()
    vessel._rest[:, 0] = 64, 45 + shadow
    marked = mark(reference, {"vessel": vessel.target(0.0)})
    results = run(Gate(marked), scan.live)
    errors = abs(found(results, "point") - vessel.at(column(results, "time"))) * 1.7
    assert marked.targets["vessel"].still and errors.mean() < 0.4


def test_a_target_that_leaves_the_plane_shuts_the_gate_until_it_is_back():
    scan, reference, vessel = aimed()
    clip = scan.live["mr0"]
    frames, noise = clip.frames.copy(), np.random.default_rng(0).normal(0, 25, (5, 5))
    for i in range(80, 160):  # only the vessel goes, so the rest of the image still matches
        row, col = vessel.at(clip.times[i])[0].round().astype(int)
        spot = frames[i, row - 2 : row + 3, col - 2 : col + 3]
        spot[:] = np.median(frames[i, row - 8 : row + 8, col - 8 : col + 8]) + noise
    results = run(Gate(reference), {"mr0": replace(clip, frames=frames)})
    assert np.mean(column(results[80:160], "status") == "target_lost") > 0.95
    assert not column(results[80:160], "open").any()
    assert (
        misses(results[80:160], scan, "mr0").mean() < 1
        and found(results[80:160], "error").min() > 3
    )
    assert set(column(results[161:], "status")) == {"ok"}


def test_every_result_has_the_target_and_one_without_an_image_does_not_vouch_for_it():
    _, reference, _ = aimed()
    gate = Gate(reference, rule=TargetWindow())
    for view, pixels in ("mr0", np.zeros((128, 128))), ("mr0", np.zeros((9, 9))), ("other", None):
        result = gate.process(view, pixels, 30.0)
        assert np.isfinite(result.targets["vessel"].point).all() and not result.open
        assert result.targets["vessel"].error > 3


@pytest.mark.parametrize(
    ("rule", "status"),
    [
        (TargetWindow("other"), "no_target"),
        (TargetWindow("vessel", (3, 3, 3)), "no_target"),
        (TargetWindow("vessel", 0.6), "target_uncertain"),
    ],
)
def test_a_rule_that_cannot_be_judged_stays_shut_and_says_why(rule, status):
    scan, reference, _ = aimed("mr us", timing="sequential")
    results = run(Gate(reference, rule=rule), {"us1": scan.live["us1"]})
    assert not column(results, "open").any() and status in column(results, "status")


@pytest.mark.parametrize(
    ("target", "cause"),
    [
        (Target("mr0", (130, 20)), "outside the image"),
        (Target("mr0", (64, 2), radius=8), "no features"),
        (Target("mr0", (1, 60, 60)), "one number for each axis"),
        (Target("mr0", (60, 60), frame=240), "0 to 239"),
        (Target("mr0", mask=np.ones((64, 64))), "frames are"),
        (Target("mr0", mask=np.ones((128, 128))), "nonzero only in the target"),
        (Target("liver", (60, 60)), "no view 'liver'"),
    ],
)
def test_a_target_that_cannot_be_tracked_is_refused(target, cause):
    with pytest.raises(InputError, match=f"target 'bad': .*{cause}"):
        mark(aimed()[1], {"bad": target})


def test_what_stands_still_is_refused():
    clip = aimed()[0].training["mr0"]
    frames = clip.frames.copy()
    frames[:, :24, :24] += np.random.default_rng(0).integers(0, 400, (24, 24), frames.dtype)
    with pytest.raises(InputError, match="does not move with the breath"):
        mark(streamgate.fit({"a": replace(clip, frames=frames)}), {"a": Target("a", (12, 12))})


def test_a_point_at_exhale_is_the_planned_place():
    _, reference, _ = aimed()
    planned = reference.targets["vessel"].planned[1:]
    again = mark(replace(reference, targets={}), {"a": Target("mr0", planned, "exhale")})
    assert again.targets["a"].planned[1:] == pytest.approx(planned, abs=0.2)


def test_a_view_that_no_clock_links_to_the_target_cannot_open_a_narrow_margin():
    scan, _, vessel = aimed("mr us", timing="sequential")
    clips = {view: replace(clip, clock=None) for view, clip in scan.training.items()}
    reference = mark(streamgate.fit(clips), {"vessel": vessel.target(0.0)})
    results = run(Gate(reference, rule=TargetWindow()), {"us1": scan.live["us1"]})
    assert not column(results, "open").any() and "target_uncertain" in column(results, "status")


def test_a_view_without_spacing_is_refused():
    clip = replace(aimed()[0].training["mr0"], spacing=None, affine=None)
    with pytest.raises(InputError, match="no spacing"):
        mark(streamgate.fit({"video": clip}), {"vessel": Target("video", (60, 60))})


@pytest.mark.parametrize(
    "make",
    [
        lambda: Target("a"),
        lambda: Target("a", (1, np.nan)),
        lambda: Target("a", "here"),
        lambda: Target("a", (1, 2), frame=-1),
        lambda: Target("a", (1, 2), radius=0),
        lambda: Target("a", mask=np.zeros((9, 9))),
        lambda: TargetWindow("a", 0),
        lambda: TargetWindow("a", (3,)),
        lambda: TargetWindow("a", "3"),
        lambda: TargetWindow(3.0),
    ],
)
def test_nonsense_is_refused_at_once(make):
    with pytest.raises(InputError):
        make()


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.floats(0, 127), st.floats(0, 127), st.floats(3, 40), st.integers(0, 239))
def test_any_point_is_refused_or_found_again_where_it_was_marked(row, col, radius, frame):
    scan, reference, _ = aimed()
    try:
        marked = mark(reference, {"any": Target("mr0", (row, col), frame, radius)})
    except InputError:
        return
    result = run(Gate(marked), {"mr0": scan.training["mr0"][max(frame - 8, 0) : frame + 1]})[-1]
    target = result.targets["any"]
    assert np.linalg.norm(np.subtract(target.point, (row, col)) * 2.5) <= target.error + 0.1


def test_a_saved_reference_finds_its_targets_as_before(tmp_path):
    scan, reference, _ = aimed("mr us")
    reference.save(tmp_path / "marked.npz")
    loaded, live = Reference.load(tmp_path / "marked.npz"), {"mr0": scan.live["mr0"][:20]}
    assert loaded.id == reference.id != person("mr us", 1, **TOGETHER)[1].id
    assert run(Gate(loaded), live)[-1].targets == run(Gate(reference), live)[-1].targets
    assert np.array_equal(loaded.targets["vessel"].mask, reference.targets["vessel"].mask)


def test_a_flip_moves_the_planned_place_to_the_other_end():
    scan, reference, _ = aimed()
    twice = reference.flip("mr0").flip("mr0")
    planned = reference.targets["vessel"].planned
    assert abs(reference.flip("mr0").targets["vessel"].planned - planned).max() > 3
    assert twice.targets["vessel"].planned == pytest.approx(planned)
    assert misses(run(Gate(twice), scan.live), scan, "mr0").mean() < 0.3


def test_a_drifted_target_is_still_tracked_and_the_gate_is_shut_for_that_reason():
    scan, reference, _ = aimed()
    moved = settled(scan, 6, 30, 90)
    results = run(Gate(reference, rule=TargetWindow()), {"mr0": clip_of(moved, "mr0", 30, 90)})
    late = results[-100:]
    assert set(column(results, "status")) == {"ok"} and misses(late, moved, "mr0").mean() < 0.4
    assert not column(late, "open").any() and all("has drifted by" in r.detail for r in late)
    assert late[-1].drift == pytest.approx(6, abs=1.5)
    assert np.linalg.norm(late[-1].targets["vessel"].drift) == pytest.approx(6, abs=1)
