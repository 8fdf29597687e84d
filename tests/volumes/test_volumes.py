import re
import runpy
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import streamgate
import streamgate_sim
from streamgate import InputError, Volumes
from streamgate.volumes.grid import Box, find_grid
from streamgate.volumes.levelling import levels


@cache
def person(views, **options):
    scan = streamgate_sim.acquire(4, views, training=20, live=4, size=64, fps=6, **options)
    return scan, streamgate.fit(scan.training)


@cache
def built(views):
    return Volumes(person(views)[1])


def results(views, driver="us0"):
    scan, reference = person(views)
    gate, clip = streamgate.Gate(reference), scan.live[driver]
    return [gate.process(driver, *frame) for frame in zip(clip.frames, clip.times, strict=True)][6:]


def likeness(a, b):
    return np.corrcoef(np.ravel(a), np.ravel(b))[0, 1]


def with_clip(reference, name, **changes):
    view = reference.views[name]
    changed = replace(view, clip=replace(view.clip, **changes))
    return replace(reference, views={**reference.views, name: changed})


def patient_mm(volume, where):
    return volume.affine[:3, :3] @ np.array(where.nonzero()) + volume.affine[:3, 3:]


MR = "us mr mr mr"


def test_a_view_without_geometry_drives_a_stack_that_beats_the_best_matches():
    (scan, reference), volumes = person(MR), built(MR)
    clean = streamgate_sim.acquire(4, MR, size=64, noise=0, flicker=0)
    np.testing.assert_allclose(volumes.affine, scan.training["mr1"].affine, atol=1e-9)
    errors = []
    for result in results(MR):
        volume = volumes.at(result)
        assert volume.voxels.dtype == np.float32 and (volume.view, volume.time) == (
            "us0",
            result.time,
        )
        truth = [clean.render(name, [result.time]).frames[0] for name in volume.seen]
        matched = [reference.views[n].clip.frames[result.matches[n][0].index] for n in volume.seen]
        errors.append([1 - likeness(each, truth) for each in (volume.voxels, matched)])
    ours, theirs = np.mean(errors, axis=0)
    assert ours < 0.6 * theirs


@pytest.mark.parametrize("views", ["us us3d us3d", "us tracked tracked"])
def test_probes_at_any_angle_are_compounded_in_their_places(views):
    scan, volumes = person(views)[0], built(views)
    chosen = sorted(results(views), key=lambda result: result.amplitude)
    for result, other in (chosen[0], chosen[-1]), (chosen[-1], chosen[0]):
        volume = volumes.at(result)
        known = np.isfinite(volume.voxels)
        now, then = (scan.echoes(patient_mm(volume, known), r.time) for r in (result, other))
        assert 1 - likeness(volume.voxels[known], now) < 0.5 * (1 - likeness(now, then))


def test_overlapping_views_agree_though_the_fit_scaled_one_wrongly():
    scan, reference = person("us us3d us3d")
    view = reference.views["us3d2"]
    wrong = replace(
        view, coordinates=view.coordinates * 1.25 + [0.1, 0], clip=replace(view.clip, clock=None)
    )
    volumes = Volumes(replace(reference, views={**reference.views, "us3d2": wrong}))
    shown = []
    for name, cycle in volumes.cycles.items():
        depth = scan.truth(scan.training[name].times[cycle.frames])[:, 0]
        amplitude = volumes.level(name).common(cycle.states)[:, 0]
        shown.append(np.polyval(np.polyfit(amplitude, depth, 1), [0, 1]))
    assert abs(shown[0] - shown[1]).max() < 0.06 * scan.breathing.depth


def test_nothing_comes_from_outside_a_sector():
    reference = person("us tracked tracked")[1]
    clip = reference.views["tracked1"].clip
    sector = clip.frames.any(axis=0)
    frames = np.where(sector, clip.frames / 4 + 100, 16).astype("u1")  # video's black is 16
    frames[:, 1:4, 1:6], frames[::7, 1:4, -6:-1] = 255, 255  # a label, and one that blinks
    volumes = Volumes(with_clip(reference, "tracked1", frames=frames), ["tracked1"])
    for amplitude in -0.3, 0.5, 1.6:
        voxels = volumes.at(amplitude=amplitude).voxels
        assert voxels.shape == (1, 64, 64)
        np.testing.assert_array_equal(np.isfinite(voxels[0]), sector)
        assert np.nanmin(voxels) > 90 and np.nanmax(voxels) < 180


def test_a_probe_that_slid_is_noticed_and_one_that_rides_on_the_belly_is_not():
    views = "us tracked tracked"
    reference = person(views)[1]
    assert not built(views).notes
    poses = reference.views["tracked2"].clip.poses.copy()
    poses[90:, 0, 3] += 12
    poses[:5] = np.nan
    volumes = Volumes(with_clip(reference, "tracked2", poses=poses), voxel=4)
    assert "moved by up to 12 mm in 30 and was not tracked in 5" in volumes.notes["tracked2"]
    assert set(volumes.cycles["tracked2"].frames) <= set(range(5, 90))

    poses[:, 0, 3] += np.linspace(0, 60, len(poses))
    swept = with_clip(reference, "tracked2", poses=poses)
    assert list(Volumes(swept, voxel=4).at(amplitude=0).seen) == ["tracked1"]
    with pytest.raises(InputError, match="the probe moved"):
        Volumes(swept, ["tracked2"])


def test_poses_are_saved(tmp_path):
    reference = person("us tracked tracked")[1]
    reference.save(tmp_path / "r.npz")
    loaded = streamgate.Reference.load(tmp_path / "r.npz").views["tracked1"].clip
    np.testing.assert_array_equal(loaded.poses, reference.views["tracked1"].clip.poses)


def test_a_state_that_was_not_seen_is_extrapolated_and_says_so():
    (scan, reference), volumes = person(MR), built(MR)
    assert all(volumes.at(amplitude=0.5, direction=1).seen.values())
    deep = volumes.at(amplitude=1.7)
    assert not any(deep.seen.values())
    camera = replace(scan.views["mr2"], noise=0).camera((0, 0, 0))
    depths = scan.breathing.depth * np.arange(0.9, 2.5, 0.1)
    pictures = [camera(np.array([d, d * 0.35, 0]), np.random.default_rng(0)) for d in depths]
    shown = depths[np.argmax([likeness(deep.voxels[1], picture) for picture in pictures])]
    assert shown == pytest.approx(1.7 * scan.breathing.depth, rel=0.15)

    blank = streamgate.Gate(reference).process("us0", np.zeros((64, 64), "u1"), 0.0)
    assert not any(volumes.at(blank).seen.values())


def test_a_finer_voxel_interpolates_between_slices():
    own = built(MR).at(amplitude=0.4).voxels
    fine = Volumes(person(MR)[1], voxel=(10, 5, 5), like=built(MR)).at(amplitude=0.4).voxels
    np.testing.assert_allclose(fine[::2], own, rtol=1e-4)
    np.testing.assert_allclose(fine[1::2], (own[1:] + own[:-1]) / 2, rtol=1e-3)


def test_views_that_have_not_changed_are_not_prepared_again():
    reference, old = person(MR)[1], built(MR)
    flipped = Volumes(reference.flip("mr1"), like=old)
    assert flipped.cycles["mr2"] is old.cycles["mr2"]
    assert flipped.cycles["mr1"] is not old.cycles["mr1"]


def test_a_slice_that_moves_little_is_not_taken_for_a_shallow_breath():
    reference, places = person(MR)[1], {"mr1": 0, "mr2": 5, "mr3": 10}
    view = reference.views["mr3"]
    stiff = {**reference.views, "mr3": replace(view, millimetres=0.3 * view.millimetres)}
    assert levels(replace(reference, views=stiff), places, {})["mr3"].scale > 0.8


def test_refusals_name_their_cause():
    reference, volumes = person(MR)[1], built(MR)
    mixed = with_clip(reference, "mr1", poses=np.tile(np.eye(4), (120, 1, 1)))
    unplaced = streamgate.Gate(reference).process("nobody", np.zeros((64, 64)), 0.0)
    for cause, attempt in {
        "'us0' has no affine": lambda: Volumes(reference, ["us0", "mr1"]),
        "has the views": lambda: Volumes(reference, ["mr9"]),
        "over the limit of 67,108,864": lambda: Volumes(reference, voxel=0.05),
        "voxel is one positive": lambda: Volumes(reference, voxel=(1, 2)),
        "only some are tracked": lambda: Volumes(mixed),
        "no size": lambda: Volumes(with_clip(reference, "mr1", affine=np.zeros((4, 4)))),
        "no breathing state": lambda: volumes.at(unplaced),
        "finite number": lambda: volumes.at(amplitude=np.nan),
        "or else an amplitude": volumes.at,
    }.items():
        with pytest.raises(InputError, match=cause):
            attempt()


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.integers(0, 2**32), st.sampled_from([None, 3.0, (2, 5, 4)]))
def test_the_grid_holds_every_view(seed, voxel):
    rng, boxes = np.random.default_rng(seed), []
    for depth in rng.choice([1, 9], 3):
        affine = np.eye(4)
        affine[:3] = np.c_[
            np.linalg.qr(rng.normal(size=(3, 3)))[0] * rng.uniform(1, 4, 3), rng.normal(0, 30, 3)
        ]
        boxes.append(Box(affine, (depth, 20, 30)))
    grid = find_grid(boxes, voxel)
    corners = np.linalg.solve(grid.affine, np.hstack([box.corners() for box in boxes]))[:3].T
    assert (corners > -0.5).all() and (corners < np.array(grid.shape) - 0.5).all()


def test_a_real_frame_is_foretold_better_than_by_its_best_match(data):
    with np.load(data / "mr/liver_b.npz") as scan:
        frames, times = scan["frames"][:300], scan["times"]
    driver = streamgate.Clip(frames[:200, :, :70], times[:200], inhale=(1, 0))
    other = replace(driver, frames=frames[:200, :, 70:], affine=np.diag([4, 1.8, 1.8, 1]))
    reference = streamgate.fit({"front": driver, "back": other})
    gate, volumes, errors = streamgate.Gate(reference), Volumes(reference), []
    for frame, time in zip(frames[200:], times[200:], strict=False):
        result = gate.process("front", frame[:, :70], time)
        matched = other.frames[result.matches["back"][0].index]
        shown = np.nan_to_num(volumes.at(result).voxels[0]), matched
        errors.append([1 - likeness(image, frame[:, 70:]) for image in shown])
    ours, theirs = np.median(errors, axis=0)
    assert ours < 0.8 * theirs


def test_the_example_follows_the_truth(capsys):
    runpy.run_path(str(Path(__file__).parents[2] / "examples/compound_ultrasound.py"))
    found = [float(r) for r in re.findall(r"r = (\S+)", capsys.readouterr().out)]
    assert len(found) == 10 and min(found) > 0.8
