import csv
from dataclasses import replace

import nibabel
import numpy as np
import pytest
from aimed import aimed
from live import finished
from PIL import Image

import streamgate
from streamgate import InputError
from streamgate.analysis.run import known_to
from streamgate.cli.targeting import Targeting, parse_target
from streamgate.data.geometry import FLIP_RAS
from streamgate.files.target_spec import TargetSpec


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    """Frames and times, but no spacing."""
    clip, path = aimed()[0].training["mr0"], tmp_path_factory.mktemp("scan") / "video.npz"
    np.savez(path, frames=clip.frames, times=clip.times)
    return path


def test_from_a_scan_without_spacing_to_a_gate_in_mm(video, tmp_path):
    vessel, saved = aimed()[2], tmp_path / "marked.npz"
    target = "--target", "a,b={},{}".format(*vessel.at(0.0)[0])
    code, output = finished("fit", video, "--inhale", "1,0", *target, "-o", saved)
    assert code and "--spacing" in output and not saved.exists()
    code, output = finished("fit", video, "--inhale", "1,0", "--spacing", 2.5, *target, "-o", saved)
    assert code == 0 and "Target a,b: planned at" in output

    code, output = finished("analyse", video, "--reference", saved, "--margin", 3, "-o", tmp_path)
    assert code == 0 and "Target a,b" in output
    with (tmp_path / "results.csv").open() as file:
        rows = list(csv.DictReader(file))
    points = np.array([[row["point_row:a,b"], row["point_column:a,b"]] for row in rows], float)
    assert abs(points - vessel.at([float(row["time"]) for row in rows])).mean() < 0.1
    is_open = np.array([row["open"] == "1" for row in rows])
    planned = streamgate.Reference.load(saved).targets["a,b"].planned[1:]
    assert (
        is_open.mean() > 0.3 and np.linalg.norm(points - planned, axis=1)[is_open].max() < 3 / 2.5
    )

    code, output = finished(
        "analyse", video, "--inhale", "1,0", "--margin", 3, "-o", tmp_path / "b"
    )
    assert code and "needs one target" in output


@pytest.mark.parametrize(
    ("text", "name", "spec"),
    [
        ("84,61.5", "target", TargetSpec(None, (84, 61.5))),
        ("tumour = (84, 61.5) @ 40", "tumour", TargetSpec(None, (84, 61.5), frame=40)),
        (
            "gtv=series 9: 10:32:4,84,61@2",
            "gtv",
            TargetSpec("series 9: 10:32", (4, 84, 61), frame=2),
        ),
    ],
)
def test_a_target_as_it_is_typed(text, name, spec):
    assert parse_target(text, 15.0) == (name, spec)


@pytest.mark.parametrize("texts", [["84"], ["84;61"], ["missing.nii"], ["1,2@x"], ["1,2", "3,4"]])
def test_a_target_that_is_typed_wrongly_is_refused(texts):
    with pytest.raises(InputError):
        Targeting(texts)


def test_a_nifti_mask_is_cut_by_the_slice_that_shows_most_of_it(tmp_path):
    views = aimed("mr mr")[1].geometry
    centre = views["mr1"][1] @ [0, 70, 50, 1]
    affine = np.diag([1.0, 1, 1, 1])  # an axial grid of 1 mm, as from a planning CT
    affine[:3, 3] = (FLIP_RAS @ centre)[:3] - 30
    ball = np.linalg.norm(np.indices((61,) * 3) - 30, axis=0) <= 10
    nibabel.Nifti1Image(ball.astype("u1"), affine).to_filename(tmp_path / "gtv.nii.gz")
    with pytest.raises(InputError, match="drawn on another image"):
        parse_target(f"{tmp_path}/gtv.nii.gz", 15.0)[1].target(views)
    target = parse_target(f"{tmp_path}/gtv.nii.gz@exhale", 15.0)[1].target(views)
    assert target.frame == "exhale"
    assert target.view == "mr1" and target.mask.sum() == pytest.approx(np.pi * 16, rel=0.15)
    assert np.mean(np.nonzero(target.mask), 1) == pytest.approx((70, 50), abs=0.2)
    with pytest.raises(InputError, match="lies outside mr0"):
        parse_target(f"mr0:{tmp_path}/gtv.nii.gz", 15.0)[1].target(views)


def test_a_mask_of_several_structures_or_of_another_format_is_refused(tmp_path):
    labels = np.zeros((56, 40), "u1")
    labels[5:9, 5:9], labels[30:35, 20:25] = 1, 2
    nibabel.Nifti1Image(labels, np.eye(4)).to_filename(tmp_path / "a.nii")
    np.save(tmp_path / "a.npy", labels)
    for name, cause in ("a.nii", r"labels \[1, 2\]"), ("a.npy", "NIfTI file, or a picture"):
        with pytest.raises(InputError, match=cause):
            TargetSpec(mask=tmp_path / name).target({"a": ((40, 56), None)})


def test_a_scan_that_lies_elsewhere_is_refused_by_a_saved_reference():
    scan, reference, _ = aimed()
    clip = scan.live["mr0"]
    assert known_to(reference, {"day2": replace(clip, spacing=(2.501, 2.5))}).keys() == {"mr0"}
    for change in {"spacing": (3, 3)}, {"affine": clip.affine + np.eye(4, k=3) * 15}:
        with pytest.raises(InputError, match="not as the reference has it"):
            known_to(reference, {"day2": replace(clip, **change)})


@pytest.mark.parametrize("name", ["a.png", "a.jpg", "label.png", "layer.png", "a.nii"])
def test_a_mask_on_the_frames_own_grid(tmp_path, name):
    mask, path = np.zeros((40, 56), bool), tmp_path / name
    mask[8:16, 24:40] = True
    if name == "a.nii":
        nibabel.Nifti1Image(mask.T.astype("u1"), np.eye(4)).to_filename(path)
    elif name == "layer.png":
        Image.fromarray(np.dstack([*3 * [0 * mask], 255 * mask]).astype("u1")).save(path)
    else:
        Image.fromarray(mask.astype("u1") * (1 if name == "label.png" else 255)).save(path)
    spec = TargetSpec(mask=path)
    assert np.array_equal(spec.target({"a": ((40, 56), None)}).mask, mask)
    with pytest.raises(InputError, match="the frames are"):
        spec.target({"a": ((56, 40), None)})
