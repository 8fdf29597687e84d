from dataclasses import replace
from functools import cache
from pathlib import Path

import nibabel
import numpy as np
import pytest
from scan_commands import column, invoke, rows, save

import streamgate_sim
from streamgate import InputError


@cache
def scan():
    return streamgate_sim.acquire(2, "mr " * 5, training=20, size=(64, 48))


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def stack(clips, *options, output="out.nii", **saving):
    printed = invoke("stack", *save(Path(), clips, **saving), "-o", output, *options)
    return printed, nibabel.load(output, mmap=False), rows(Path("out.csv"))


@pytest.mark.parametrize("output", ["out.nii", "out.nii.gz"])
def test_each_voxel_is_its_frames_pixel_in_its_place(output):
    clips = {view: scan().training[view] for view in ("mr3", "mr0", "mr4", "mr1", "mr2")}
    _, image, table = stack(clips, "--bins", 4, output=output)
    assert image.shape == (48, 64, 5, 4)
    np.testing.assert_allclose(image.get_qform(), image.get_sform(), atol=1e-3)
    volumes = image.get_fdata()
    for row in table:
        clip, place = clips[row["view"]], int(row["slice"])
        frame = volumes[:, :, place, int(row["volume"])].T
        np.testing.assert_array_equal(frame, clip.frames[int(row["frame"])])
        lps = image.affine @ [7, 9, place, 1] * [-1, -1, 1, 1]
        np.testing.assert_allclose(lps, clip.affine @ [0, 9, 7, 1], atol=1e-3)


def test_bins_rise_while_inhaling_and_then_fall():
    _, _, table = stack(scan().training, "--bins", 6)
    times = column(table, "time")
    depth, before, after = (scan().truth(times + t)[:, 0].reshape(6, 5) for t in (0, -0.1, 0.1))
    assert (after > before)[:3].all() and (after < before)[3:].all()
    assert (np.diff(depth[:3], axis=0) > 0).all() and (np.diff(depth[3:], axis=0) < 0).all()


def test_a_volume_for_each_frame_of_a_slice():
    _, image, table = stack(scan().training, "--slice", "mr2")
    assert (image.shape[3], image.header.get_zooms()[3]) == (160, 1 / 8)
    assert column(table, "frame")[2::5].tolist() == list(range(160))
    depth = scan().truth(column(table, "time"))[:, 0].reshape(160, 5)
    assert np.abs(np.diff(depth, axis=1)).mean() < 0.06 * np.ptp(depth)


def test_a_navigator_guides_without_being_stacked():
    _, image, _ = stack({**scan().training, "nav": scan().live["mr1"]}, "--slice", "nav")
    assert image.shape[2:] == (5, 160)


def test_what_cannot_be_filled_is_blank_and_reported():
    clips = dict(scan().training)
    clips["mr0"] = replace(clips["mr0"], frames=clips["mr0"].frames[[0] * 160])
    printed, image, table = stack(clips, "--bins", 80)
    blank = ~image.get_fdata().any(axis=(0, 1)).T
    assert blank.ravel().tolist() == [row["good"] == "0" for row in table]
    assert "(mr0) could not be sorted" in printed
    assert printed.count("is unfilled") == blank[:, 1:].any(axis=1).sum() > 0


def test_without_geometry_the_voxel_size_is_asked_for():
    with pytest.raises(InputError, match="--voxel"):
        stack(scan().training, keys=["times"])
    _, image, _ = stack(scan().training, "--voxel", "6,5,4", "--inhale", "1,0", keys=["times"])
    assert image.header.get_zooms()[:3] == (4, 5, 6)
    assert image.header["sform_code"] == image.header["qform_code"] == 0


def test_slices_that_make_no_volume_are_refused():
    a, b, _, d, _ = scan().training.values()
    for cause, clips in {
        "at least two": [a],
        "not evenly spaced": [a, b, d],
        "same place": [a, b, b],
        "direction": [a, replace(b, affine=b.affine[:, [0, 2, 1, 3]])],
        "one size": [a, replace(b, frames=b.frames[:, 1:])],
    }.items():
        with pytest.raises(InputError, match=cause):
            stack({f"s{i}": clip for i, clip in enumerate(clips)})
    with pytest.raises(InputError, match="even number"):
        stack(scan().training, "--bins", 5)
