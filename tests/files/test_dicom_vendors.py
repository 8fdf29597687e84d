"""Times, order and kinds of image, as each vendor marks them."""

import numpy as np
import pydicom
import pytest
from dicom_files import FRAMES, clock, item, only, save, save_slice
from pydicom import uid

import streamgate
from streamgate import InputError
from streamgate.files.read import read_scans

START = 36000.0
TRUE = START + np.arange(12) * 0.6 + np.arange(3)[:, None] * 0.2  # (slice, dynamic)
PLANE = {"ImageOrientationPatient": [0, 1, 0, 0, 0, -1], "PixelSpacing": [2, 2]}


def save_dynamics(folder, tags, slices=3):
    """`tags(k, i)` are those of slice k in dynamic i. Names and instances are in no order."""
    shuffled = np.random.default_rng(1).permutation(12)
    for k, i in np.ndindex(slices, 12):
        own = {"InstanceNumber": int(shuffled[i]), "TemporalPositionIdentifier": i + 1}
        own |= PLANE | {"ImagePositionPatient": [-5 * k, 0, 0]} | tags(k, i)
        save(folder / f"{k}-{shuffled[i]}.dcm", FRAMES[i], **own)


def ms(seconds):
    return f"{1000 * seconds:.0f}"


def philips(more):
    return lambda k, i: {"AcquisitionTime": clock(TRUE[0, i])} | more(k, i)


@pytest.mark.parametrize(
    "more",
    [
        lambda k, i: {},
        lambda k, i: {"TriggerTime": 0, "ContentTime": clock(TRUE[0, i])},
        lambda k, i: {"TriggerTime": ms(TRUE[0, i] - START)},
        lambda k, i: {"ContentTime": clock(TRUE[0, i] + 7 + k / 100)},
        lambda k, i: {"SeriesInstanceUID": f"1.{k + 1}"},
    ],
    ids=["no more", "copies", "trigger of the dynamic", "reconstructed", "a series each"],
)
def test_equal_stamps_do_not_tie_slices(tmp_path, caplog, more):
    save_dynamics(tmp_path, philips(more))
    clips = streamgate.read(tmp_path).values()
    assert [clip.clock for clip in clips] == [None] * 3
    np.testing.assert_allclose([clip.times for clip in clips], TRUE[[0, 0, 0]], rtol=1e-9)
    assert "3 views have equal time stamps" in caplog.text


def test_nor_do_they_where_each_slice_is_given_as_a_scan(tmp_path):
    for x in 0, 5:
        save_slice(tmp_path / str(x), x)
    assert [clip.clock for clip in read_scans(list(tmp_path.iterdir())).values()] == [None] * 2


@pytest.mark.parametrize(
    "tags",
    [
        philips(lambda k, i: {"TriggerTime": ms(TRUE[k, i] - START)}),
        philips(lambda k, i: {"TriggerTime": ms(TRUE[k, 0] - START)}),
        philips(lambda k, i: {"TriggerTime": 0, "ContentTime": clock(TRUE[k, i])}),
        lambda k, i: {"AcquisitionTime": "100000", "TriggerTime": ms(TRUE[k, i] - START)},
        lambda k, i: {
            "AcquisitionTime": clock(TRUE[k, i] // 1),
            "TriggerTime": ms(TRUE[k, i] - START),
        },
        lambda k, i: {
            "AcquisitionTime": clock(TRUE[k, 0]),
            "TriggerTime": ms(TRUE[0, i] - START),
        },
    ],
    ids=["since start", "in dynamic", "content", "GE", "whole seconds", "a start each"],
)
def test_a_finer_stamp_gives_each_slice_its_time(tmp_path, tags):
    save_dynamics(tmp_path, tags)
    clips = streamgate.read(tmp_path).values()
    np.testing.assert_allclose([clip.times for clip in clips], TRUE, rtol=1e-9)
    np.testing.assert_array_equal([clip.frames for clip in clips], [FRAMES] * 3)
    (shared,) = {clip.clock for clip in clips}
    assert shared is not None


@pytest.mark.parametrize(
    "more",
    [
        lambda k, i: {"MRAcquisitionType": "3D"},
        lambda k, i: {"EchoNumbers": k + 1, "ImagePositionPatient": [0, 0, 0]},
    ],
    ids=["3D", "echoes"],
)
def test_what_is_taken_together_stays_tied(tmp_path, more):
    save_dynamics(tmp_path, philips(more))
    assert None not in [clip.clock for clip in streamgate.read(tmp_path).values()]


def test_trigger_times_outlast_an_anonymiser(tmp_path):
    save_dynamics(tmp_path, lambda k, i: {"TriggerTime": 250 * i}, slices=1)
    np.testing.assert_allclose(only(tmp_path).times, np.arange(12) / 4)


@pytest.mark.parametrize("slices", [1, 3])
@pytest.mark.parametrize("trigger", [lambda i: 70 * i, lambda i: 250 * (i % 4) + i])
def test_a_cardiac_cine_is_not_taken_for_breathing(tmp_path, slices, trigger):
    save_dynamics(
        tmp_path,
        lambda k, i: {"AcquisitionTime": clock(START + 15 * k), "TriggerTime": trigger(i)},
        slices,
    )
    with pytest.raises(InputError, match="cardiac cine"):
        streamgate.read(tmp_path)


@pytest.mark.parametrize("stamp", [{}, {"AcquisitionTime": "100000"}])
def test_temporal_position_outranks_the_instance_number(tmp_path, stamp):
    save_dynamics(tmp_path, lambda k, i: stamp, slices=1)
    np.testing.assert_array_equal(only(tmp_path, fps=4).frames, FRAMES)


@pytest.mark.parametrize("syntax", [None, uid.ImplicitVRLittleEndian])
def test_enhanced_mr_with_one_stamp_and_phase_frames(tmp_path, caplog, syntax):
    order = np.random.default_rng(2).permutation(24).tolist()
    frames = [
        item(
            FrameContentSequence=[
                item(FrameAcquisitionDateTime="20240101100000", TemporalPositionIndex=n % 12 + 1)
            ],
            CardiacSynchronizationSequence=[item(NominalCardiacTriggerDelayTime=n % 12 * 250.0)],
            MRImageFrameTypeSequence=[item(ComplexImageComponent=["MAGNITUDE", "PHASE"][n // 12])],
            PlanePositionSequence=[item(ImagePositionPatient=[0, 0, 0])],
        )
        for n in order
    ]
    pixels = np.concatenate([FRAMES, 0 * FRAMES])[order]
    path = save(tmp_path / "mr", pixels, syntax=syntax, PerFrameFunctionalGroupsSequence=frames)
    np.testing.assert_allclose(only(path).times, START + np.arange(12) / 4, rtol=1e-9)
    np.testing.assert_array_equal(only(path, fps=4).frames, FRAMES)
    assert "skipped 12 phase" in caplog.text


@pytest.mark.parametrize("syntax", [None, uid.ImplicitVRLittleEndian])
@pytest.mark.parametrize("creator", [True, False])
def test_ge_marks_the_component_in_a_private_tag(tmp_path, caplog, syntax, creator):
    for code, i in np.ndindex(4, 12):
        tags = {"ImageType": ["ORIGINAL", "PRIMARY", "OTHER"], "AcquisitionTime": clock(i)}
        path = save(tmp_path / f"{3 - code}-{i}", FRAMES[i] + code, syntax=syntax, **tags)
        image = pydicom.dcmread(path)
        image.private_block(0x0043, "GEMS_PARM_01", create=True).add_new(0x2F, "SS", code)
        if not creator:
            del image[0x0043, 0x0010]
        image.save_as(path)
    np.testing.assert_array_equal(only(tmp_path).frames, FRAMES)
    assert "skipped 36 phase" in caplog.text


@pytest.mark.parametrize("kind", [["P", "ND"], ["PHASE MAP", "P", "FFE"], ["I_FFE", "I", "FFE"]])
def test_other_vendors_mark_it_in_the_image_type(tmp_path, kind):
    other = {"ImageType": ["ORIGINAL", "PRIMARY", *kind], "SeriesInstanceUID": "1.2"}
    save_slice(tmp_path / "phase", **other)
    with pytest.raises(InputError, match="only phase"):
        streamgate.read(tmp_path)
    save_slice(tmp_path, x=9, ImageType=["ORIGINAL", "PRIMARY", "M", "ND"])
    assert only(tmp_path).affine[0, 3] == pytest.approx(9, abs=0.01)


def test_real_images_alone_are_anatomy(tmp_path):
    save_slice(tmp_path, ImageType=["ORIGINAL", "PRIMARY", "R_IR", "R", "IR"])
    np.testing.assert_array_equal(only(tmp_path).frames, FRAMES)


@pytest.mark.parametrize("slices", [1, 3])
def test_files_named_one_by_one_are_read_as_their_folder(tmp_path, slices):
    save_dynamics(tmp_path / "scan", lambda k, i: {"AcquisitionTime": clock(TRUE[k, i])}, slices)
    folder, files = read_scans([tmp_path / "scan"]), read_scans(list(tmp_path.glob("scan/*.dcm")))
    assert list(files) == list(folder)
    for view, clip in files.items():
        np.testing.assert_array_equal(clip.frames, FRAMES)
        assert (clip.clock, *clip.times) == (folder[view].clock, *folder[view].times)


def test_cine_loops_stay_scans_of_their_own(tmp_path):
    loops = [save(tmp_path / f"{name}.dcm", FRAMES, FrameTime=50) for name in ("left", "right")]
    assert list(read_scans(loops)) == ["left", "right"]
