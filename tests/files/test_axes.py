"""Time axes, placeholder orientations and Slicer's sequences, in the formats that hold an array."""

import nibabel
import nrrd
import numpy as np
import pytest
from dicom_files import only
from scipy.ndimage import gaussian_filter

import streamgate
from streamgate import InputError

ANATOMY = gaussian_filter(np.random.default_rng(0).normal(size=(44, 32)), 3)
SHIFTS = np.round(1 + np.sin(np.arange(36))).astype(int)
CINE = np.array([1000 + 3000 * ANATOMY[shift : shift + 40] for shift in SHIFTS]).astype("<i2")


def save(path, array, steps=(1, 1, 1), origin=(0, 0, 0), **more):
    """An array whose axes are listed fastest first, at these LPS steps and origin."""
    steps = np.diag(steps) if np.ndim(steps) == 1 else np.array(steps)
    if path.suffix == ".nii":
        affine = nibabel.affines.from_matvec(steps.T * 1.0, origin) * [[-1], [-1], [1], [1]]
        image = nibabel.Nifti1Image(array, affine)
        image.set_sform(affine, more.get("code", "aligned"))
        nibabel.save(image, path)
    elif path.suffix == ".nrrd":
        directions = [*steps, *[[np.nan] * 3] * (array.ndim - 3)]
        place = {"space": "left-posterior-superior", "space directions": directions}
        nrrd.write(str(path), array, place | {"space origin": origin} | more)
    else:
        full = np.eye(array.ndim)
        full[:3, :3] = steps
        spacing = np.linalg.norm(full, axis=1)
        fields = {
            "NDims": [array.ndim],
            "DimSize": array.shape,
            "ElementSpacing": spacing,
            "Offset": [*origin, 0][: array.ndim],
            "TransformMatrix": (full / spacing[:, None]).flat,
            "ElementType": ["MET_SHORT"],
            "ElementDataFile": ["LOCAL"],
        }
        text = "".join(f"{key} = {' '.join(map(str, value))}\n" for key, value in fields.items())
        path.write_bytes(text.encode() + array.tobytes("F"))
    return path


@pytest.fixture(params=["a.nii", "a.nrrd", "a.mha"])
def path(request, tmp_path):
    return tmp_path / request.param


def test_time_first_is_refused_until_it_is_named(path):
    save(path, CINE.transpose(0, 2, 1), steps=(5, 1.5, 2))
    with pytest.raises(InputError, match="--time-axis first"):
        streamgate.read(path, fps=4)
    clip = only(path, fps=4, time_axis="first")
    np.testing.assert_array_equal(clip.frames, CINE)
    assert (clip.spacing, clip.inhale) == ((2, 1.5), None)
    assert len(only(path, fps=4, time_axis="last")) == 40


def test_time_first_keeps_a_real_orientation(path):
    save(path, CINE.transpose(0, 2, 1), steps=(5, 1.5, -2), origin=(1, 2, 3))
    clip = only(path, fps=4, time_axis="first")
    assert clip.inhale == (1, 0)
    np.testing.assert_allclose(clip.affine @ [0, 1, 2, 1], [1, 5, 1, 1])


def test_time_last_needs_no_option(path):
    np.testing.assert_array_equal(only(save(path, CINE.T), fps=4).frames, CINE)


@pytest.mark.parametrize("order", "CF")
def test_an_array_with_time_last(tmp_path, order):
    np.save(path := tmp_path / "a.npy", np.asarray(np.moveaxis(CINE, 0, -1), order=order))
    with pytest.raises(InputError, match="--time-axis last"):
        streamgate.read(path, fps=4)
    np.testing.assert_array_equal(only(path, fps=4, time_axis="last").frames, CINE)


@pytest.mark.parametrize("name", ["liver_a", "liver_c", "lung_midline", "lung_slice1"])
def test_the_time_axis_of_real_scans(data, tmp_path, name):
    frames = np.load(data / f"mr/{name}.npz")["frames"][:150].astype("<i2")
    assert len(only(save(tmp_path / "a.mha", frames.T), fps=4)) == 150
    for array in frames, frames.transpose(0, 2, 1):
        with pytest.raises(InputError, match="--time-axis first"):
            streamgate.read(save(tmp_path / "a.mha", array), fps=4)


@pytest.mark.parametrize("origin", [(0, 0, 0), (-20, 0, -30)])
@pytest.mark.parametrize("signs", [(1, 1, 1), (-1, -1, 1)], ids=["LPS", "RAS"])
@pytest.mark.parametrize("size", [1, 1.5])
def test_a_placeholder_orientation_gives_no_inhale(path, origin, signs, size):
    clip = only(save(path, CINE[:, :, None].T, np.multiply(signs, size), origin), fps=4)
    np.testing.assert_array_equal(clip.frames, CINE)
    assert clip.inhale is None
    if not any(origin):
        assert (clip.affine, clip.spacing) == (None, None if size == 1 else (size, size))


def test_an_archive_with_the_identity_gives_no_inhale_or_spacing(tmp_path):
    np.savez(path := tmp_path / "a.npz", frames=CINE, affine=np.eye(4))
    assert (only(path, fps=4).inhale, only(path, fps=4).spacing) == (None, None)
    np.savez(path, frames=CINE, affine=[[5, 0, 0, 0], [0, 0, 2, 0], [0, -2, 0, 0], [0, 0, 0, 1]])
    assert (only(path, fps=4).inhale, only(path, fps=4).spacing) == ((1, 0), (2, 2))


def test_a_real_orientation_gives_inhale(path):
    coronal = only(save(path, CINE[:, :, None].T, (2, 5, -2)), fps=4)
    assert (coronal.inhale, coronal.spacing) == ((1, 0), (2, 2))


@pytest.mark.parametrize("name", ["a.nii", "a.nrrd"])
def test_an_axial_volume_from_a_scanner_keeps_its_inhale(tmp_path, name):
    volumes = CINE[:, None].repeat(3, 1).T
    assert only(save(tmp_path / name, volumes, origin=(-9, -8, 70)), fps=1).inhale == (-1, 0, 0)
    assert only(save(tmp_path / name, volumes), fps=1).inhale is None


def sequence(path, values, axis=0, label="time", unit="s", encoding="gzip"):
    def listed(own, others):
        return [*others[:axis], own, *others[axis:]]

    header = {
        "kinds": listed("list", ["domain"] * 3),
        "labels": listed(label, [""] * 3),
        "space directions": listed([np.nan] * 3, [[0, 1.5, 0], [0, 0, -2], [-5, 0, 0]]),
        f"axis {axis} index type": "numeric",
        f"axis {axis} index values": " ".join(map(str, values)),
        "encoding": encoding,
    }
    header |= {"units": listed(unit, [""] * 3)} if unit else {}
    return save(path, np.moveaxis(CINE[:, None].T, -1, axis), origin=(1, 2, 3), **header)


@pytest.mark.parametrize("encoding", ["gzip", "bzip2"])
@pytest.mark.parametrize("axis", [0, 3])
@pytest.mark.parametrize(("unit", "scale"), [("s", 1), ("", 1), ("ms", 1000)])
def test_a_slicer_sequence_has_its_own_times(tmp_path, axis, unit, scale, encoding):
    times = 50 + np.arange(36) ** 1.1 / 8
    path = sequence(tmp_path / "a.seq.nrrd", times * scale, axis, unit=unit, encoding=encoding)
    clip = streamgate.read(path)["a"]
    np.testing.assert_allclose(clip.times, times)
    np.testing.assert_array_equal(clip.frames, CINE)
    assert (clip.spacing, clip.inhale) == ((2, 1.5), (1, 0))


@pytest.mark.parametrize(
    ("step", "label", "unit"), [(1, "time", "s"), (2, "frame", ""), (2.5, "phase", "%")]
)
def test_an_index_that_is_no_time_is_not_taken_for_one(tmp_path, step, label, unit):
    path = sequence(tmp_path / "a.seq.nrrd", np.arange(36) * step, label=label, unit=unit)
    with pytest.raises(InputError, match=r"index values.*--fps"):
        streamgate.read(path)
