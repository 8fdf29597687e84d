import shutil
import subprocess
from dataclasses import replace
from functools import cache
from pathlib import Path

import dicom_files
import nibabel
import numpy as np
import pydicom
import pytest
from PIL import Image
from scan_commands import column, invoke, rows, save
from scipy.stats import zscore

import streamgate
import streamgate_sim
from streamgate import InputError

DEPTHS = np.arange(-5, 30, 0.25)
BACK = np.s_[:, 24:40]  # where the belly, which lags, hardly pulls


@cache
def scan():
    return streamgate_sim.acquire(2, "mr " * 5, training=20, size=(64, 48), variation=0.3)


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def stack(clips, *options, output="out.nii", **saving):
    printed = invoke("stack", *save(Path(), clips, **saving), "-o", output, *options)
    return printed, nibabel.load(output, mmap=False), rows(Path("out.csv"))


@cache
def reference():
    return streamgate.fit(scan().training)


def depth_shown(voxels):
    """(slices,) mm: that of the noise-free picture which is most like each."""
    found = []
    for image, pictures in zip(voxels, _pictures(), strict=True):
        found.append(DEPTHS[np.argmax(pictures @ zscore(image[BACK].ravel()))])
    return np.array(found)


@cache
def _pictures():
    stacks, rng, belly = [], np.random.default_rng(0), scan().breathing.belly_share
    for view in scan().views.values():
        camera = replace(view, noise=0, flicker=0).camera((0, 0, 0))
        own = [camera(np.array([mm, belly * mm, 0.4]), rng)[BACK].ravel() for mm in DEPTHS]
        stacks.append(zscore(own, axis=1))
    return stacks


@pytest.mark.parametrize("output", ["out.nii", "out.nii.gz"])
def test_each_slice_lies_in_its_place_and_looks_like_its_listed_frame(output):
    clips = {view: scan().training[view] for view in ("mr3", "mr0", "mr4", "mr1", "mr2")}
    _, image, table = stack(clips, "--bins", 4, output=output)
    assert (image.shape, image.get_data_dtype()) == ((48, 64, 5, 4), np.uint16)
    np.testing.assert_allclose(image.get_qform(), image.get_sform(), atol=1e-3)
    volumes = image.get_fdata()
    for row in table:
        clip, place = clips[row["view"]], int(row["slice"])
        blend = volumes[:, :, place, int(row["volume"])].T
        if row["good"] == "1":
            assert np.corrcoef(blend.ravel(), clip.frames[int(row["frame"])].ravel())[0, 1] > 0.98
        lps = image.affine @ [7, 9, place, 1] * [-1, -1, 1, 1]
        np.testing.assert_allclose(lps, clip.affine @ [0, 9, 7, 1], atol=1e-3)


def test_the_default_bins_span_the_motion_of_an_irregular_breather():
    printed, image, table = stack(scan().training)
    true = scan().truth(np.concatenate([clip.times for clip in scan().training.values()]))[:, 0]
    volumes = image.get_fdata().T
    depth = np.mean([depth_shown(volume) for volume in volumes], axis=1)
    assert np.ptp(depth) == pytest.approx(np.ptp(np.percentile(true, [5, 95])), abs=1)
    assert (np.diff(depth[:5]) > 0).all() and (np.diff(depth[4:]) < 0).all()
    times = column(table, "time")
    speed = (scan().truth(times + 0.1) - scan().truth(times - 0.1))[:, 0].reshape(8, 5)
    assert (np.sign(np.median(speed, axis=1))[[1, 2, 3, 5, 6, 7]] == [1, 1, 1, -1, -1, -1]).all()
    assert "Range kept" in printed and "Frames left out" in printed

    mid, most, mean = (nibabel.load(f"out-{n}.nii").get_fdata().T for n in ("mid", "max", "mean"))
    assert depth_shown(mid).mean() == pytest.approx(true.mean(), abs=0.7)
    assert (most >= volumes.max(axis=0) - 1).all()
    over_time = np.array([clip.frames.mean(axis=0) for clip in scan().training.values()])
    assert abs(mean - over_time).mean() < 0.7 * abs(mid - over_time).mean()
    with Image.open("out.gif") as loop:
        assert loop.n_frames == 16


def test_phase_bins_start_at_inhale():
    phased = streamgate.Stack(reference(), bins=5, by="phase")
    depth = [depth_shown(volume.voxels).mean() for volume in phased]
    assert np.argmax(depth) == 0 and np.argmin(depth) in (2, 3)
    assert phased.labels[1] == "phase 20%"
    counts = np.bincount(np.concatenate([phased.frame_bins(v) for v in phased.views]) + 1)[1:]
    assert counts.min() > 0.8 * counts.max()


def test_a_saved_reference_is_stacked_as_in_python():
    reference().save("r.npz")
    invoke("stack", "--reference", "r.npz")
    own = [volume.voxels for volume in streamgate.Stack(reference())]
    np.testing.assert_allclose(nibabel.load("r-4d.nii").get_fdata().T, own, atol=0.51)
    other = {view: scan().live[view] for view in scan().training}
    with pytest.raises(InputError, match="not learned from this scan"):
        stack(other, "--reference", "r.npz")


def test_blank_and_faulty_frames_are_never_used():
    clip, rng = scan().training["mr2"], np.random.default_rng(0)
    frames = clip.frames.copy()
    frames[3::16], frames[7::32] = 0, 300
    frames[11::32] = rng.integers(0, 900, frames[11::32].shape)
    frames[13::48, 40:] = 0
    frames[30::64] = np.roll(frames[30::64], 5, axis=2)
    faulty = np.flatnonzero((frames != clip.frames).any(axis=(1, 2)))
    # As if the fit had taken them all for good frames.
    view = replace(reference().views["mr2"], clip=replace(clip, frames=frames))
    spoilt = replace(reference(), views={**reference().views, "mr2": view})
    binned, clean = streamgate.Stack(spoilt), streamgate.Stack(reference())
    assert set(faulty) <= set(np.flatnonzero(binned.frame_bins("mr2") < 0))
    assert len(binned.traces["mr2"].frames) >= len(clip) - len(faulty) - 2
    for ours, theirs in zip(binned, clean, strict=True):
        assert np.corrcoef(ours.voxels[2].ravel(), theirs.voxels[2].ravel())[0, 1] > 0.998


def test_a_blank_first_frame_does_not_put_its_slice_out_of_step():
    clips, clean = dict(scan().training), streamgate.Stack(reference())
    for view in "mr1", "mr3":
        clips[view] = replace(clips[view], frames=clips[view].frames.copy())
        clips[view].frames[:2] = 0
    spoilt = streamgate.Stack(streamgate.fit(clips))
    assert abs(depth_shown(spoilt[0].voxels) - depth_shown(clean[0].voxels)).max() <= 0.75


def test_a_volume_for_each_frame_of_a_slice():
    clips = dict(scan().training)
    clips["mr2"] = replace(clips["mr2"], frames=clips["mr2"].frames.copy())
    clips["mr2"].frames[50] = 0
    _, image, table = stack(clips, "--slice", "mr2")
    assert (image.shape[3], image.header.get_zooms()[3]) == (160, 1 / 8)
    frames, good = (column(table, name)[2::5] for name in ("frame", "good"))
    assert 50 not in frames and good.tolist() == [index != 50 for index in range(160)]
    depth = [depth_shown(volume) for volume in image.get_fdata().T[::5]]
    assert abs(depth - scan().truth(clips["mr2"].times[::5])[:, :1]).mean() < 1


def test_a_navigator_guides_without_being_stacked():
    _, image, _ = stack({**scan().training, "nav": scan().live["mr1"]}, "--slice", "nav")
    assert image.shape[2:] == (5, 160)


def test_a_slice_that_cannot_be_sorted_is_blank_and_reported():
    clips = dict(scan().training)
    clips["mr1"] = replace(clips["mr1"], frames=clips["mr1"].frames[[0] * 160])
    printed, image, table = stack(clips)
    assert image.get_fdata().any(axis=(0, 1, 3)).tolist() == [True, False, True, True, True]
    assert {row["good"] for row in table if row["view"] == "mr1"} == {"0"}
    assert "(mr1) could not be sorted" in printed
    saved = streamgate.Stack(streamgate.fit(clips))[0].voxels
    assert np.isnan(saved).all(axis=(1, 2)).tolist() == [False, True, False, False, False]


def test_3d_ultrasound_is_compounded():
    probes = streamgate_sim.acquire(4, "us3d us3d", training=20, size=48)
    _, image, _ = stack(probes.training, "--voxel", "8,8,8", keys=["times", "poses", "inhale"])
    assert image.header.get_zooms() == (8, 8, 8, 1) and min(image.shape[:3]) > 15


def as_dicom(folder):
    for view, clip in list(scan().training.items())[:3]:
        tags = {"Modality": "MR", "PatientID": "p7", "FrameOfReferenceUID": "1.2.3.4"}
        tags |= {"ImagePositionPatient": clip.affine[:3, 3].round(4).tolist()}
        tags |= {"ImageOrientationPatient": [0, 1, 0, 0, 0, -1], "InstitutionName": "St Elsewhere"}
        tags |= {"PixelSpacing": np.round(clip.spacing, 6).tolist(), "SliceThickness": 8}
        for i in range(0, len(clip), 2):
            at = dicom_files.clock(36000 + clip.times[i])
            dicom_files.save(folder / f"{view}-{i}", clip.frames[i], AcquisitionTime=at, **tags)


def test_dicom_series_keep_the_patient_and_pass_other_programs():
    if not (shutil.which("dciodvfy") and shutil.which("dcm2niix")):
        pytest.skip("it needs dciodvfy and dcm2niix")
    as_dicom(Path("scan"))
    invoke("stack", "scan", "--bins", 2)
    invoke("stack", "scan", "--bins", 2, "--format", "dicom", "-o", "series")
    files = sorted(Path("series").glob("*/*.dcm"))
    images = list(map(pydicom.dcmread, files))
    kept = {(i.PatientID, i.StudyInstanceUID, i.FrameOfReferenceUID) for i in images}
    assert kept == {("p7", dicom_files.STUDY, "1.2.3.4")} and "InstitutionName" not in images[0]
    assert len({i.SeriesInstanceUID for i in images}) == 5
    assert len({i.SOPInstanceUID for i in images}) == len(files) == 15
    for line in ["dciodvfy", files[0]], ["dciodvfy", files[-1]], ["dcentvfy", *files]:
        assert "Error" not in subprocess.run(line, capture_output=True, text=True).stderr

    subprocess.run(
        ["dcm2niix", "-f", "back", "-o", ".", "series/bin01"], capture_output=True, check=True
    )
    theirs, ours = (
        nibabel.as_closest_canonical(nibabel.load(n)) for n in ("back.nii", "scan-4d.nii")
    )
    np.testing.assert_array_equal(theirs.get_fdata(), ours.get_fdata()[..., 1])
    np.testing.assert_allclose(theirs.affine, ours.affine, atol=1e-3)
    for file in Path().glob("scan-4d*"):
        assert b"Doe^Jane" not in file.read_bytes()

    with pytest.raises(InputError, match="not a DICOM stack"):
        invoke("stack", "scan", "--format", "dicom", "-o", "scan", "--overwrite")
    with pytest.raises(InputError, match="needs a DICOM scan"):
        invoke("stack", *save(Path(), scan().training), "--format", "dicom")


def test_without_geometry_the_voxel_size_is_asked_for():
    with pytest.raises(InputError, match="--voxel"):
        stack(scan().training, keys=["times"])
    _, image, _ = stack(scan().training, "--voxel", "6,5,4", "--inhale", "1,0", keys=["times"])
    assert image.header.get_zooms()[:3] == (4, 5, 6)
    assert image.header["sform_code"] == image.header["qform_code"] == 0


def test_a_voxel_size_never_replaces_real_geometry():
    with pytest.raises(InputError, match="their own size and place"):
        stack(scan().training, "--voxel", "2,2,2")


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
