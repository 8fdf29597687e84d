import shutil

import numpy as np
import pydicom
import pytest
from dicom_files import FRAMES, STUDY, clock, item, only, save, save_slice
from pydicom import uid

import streamgate
from streamgate import InputError


@pytest.mark.parametrize("start", [36000.0, 86399.0], ids=["by day", "across midnight"])
def test_frames_are_ordered_by_time(tmp_path, start):
    save_slice(tmp_path, start=start)
    clip = only(tmp_path)
    np.testing.assert_array_equal(clip.frames, FRAMES)
    np.testing.assert_allclose(clip.times, start + np.arange(12) / 4)


def test_geometry(tmp_path):
    save_slice(tmp_path, x=7)
    clip = only(tmp_path)
    assert (clip.spacing, clip.inhale) == ((2, 1.5), (1, 0))
    np.testing.assert_allclose(clip.affine @ [0, 3, 4, 1], [7, -44, 74, 1], atol=1e-3)


def test_an_axial_slice_has_no_inhale(tmp_path):
    save_slice(tmp_path, ImageOrientationPatient=[1, 0, 0, 0, 1, 0])
    assert only(tmp_path).inhale is None


def test_slices_and_series_become_views_without_identifiers(tmp_path):
    save_slice(tmp_path, x=0, SeriesNumber=3)
    save_slice(tmp_path, x=-5, start=36000.1, SeriesNumber=3)
    save_slice(tmp_path / "more", start=36010, SeriesNumber=4, SeriesInstanceUID=f"{STUDY}.2")
    clips = streamgate.read(tmp_path)
    assert list(clips) == ["series3-slice1", "series3-slice2", "series4"]
    assert [len(clip) for clip in clips.values()] == [12] * 3
    (shared,) = {clip.clock for clip in clips.values()}
    assert shared == only(tmp_path / "more").clock
    assert "3680043" not in shared
    save_slice(tmp_path / STUDY, StudyInstanceUID="1.2.3")
    ((name, other),) = streamgate.read(tmp_path / STUDY).items()
    assert other.clock != shared
    assert name == "scan"


def test_a_series_for_each_time_point_is_one_view(tmp_path):
    for i, frame in enumerate(FRAMES):
        save(tmp_path / f"{i}", frame, SeriesInstanceUID=f"1.{i + 1}", AcquisitionTime=clock(i))
    np.testing.assert_array_equal(only(tmp_path).frames, FRAMES)


def test_strays_copies_and_stills_are_skipped_and_noted(tmp_path, caplog):
    save_slice(tmp_path)
    shutil.copy(next(tmp_path.iterdir()), tmp_path / "copy")
    (tmp_path / "notes.txt").write_text("hello")
    save(tmp_path / "localiser", FRAMES[0], SeriesInstanceUID="1.9")
    report = item(SOPClassUID=uid.BasicTextSRStorage, SOPInstanceUID="1.5")
    report.save_as(tmp_path / "report", enforce_file_format=True, implicit_vr=True)
    assert len(only(tmp_path)) == 12
    for note in "notes.txt", "copies", "single frame", "'report'":
        assert note in caplog.text


def test_without_times_a_rate_is_asked_for_and_instances_give_the_order(tmp_path):
    save_slice(tmp_path, AcquisitionTime="101010")
    with pytest.raises(InputError, match="--fps"):
        streamgate.read(tmp_path)
    clip = only(tmp_path, fps=2)
    np.testing.assert_array_equal(clip.frames, FRAMES)
    assert (clip.times[-1], clip.clock) == (5.5, None)


SYNTAXES = None, uid.ImplicitVRLittleEndian, uid.RLELossless, uid.DeflatedExplicitVRLittleEndian


@pytest.mark.parametrize("syntax", SYNTAXES)
def test_cine_loop(tmp_path, syntax):
    region = item(RegionSpatialFormat=1, PhysicalDeltaX=0.03, PhysicalDeltaY=0.02)
    region.PhysicalUnitsXDirection = region.PhysicalUnitsYDirection = 3
    path = save(
        tmp_path / "loop",
        np.repeat(FRAMES[..., None], 3, -1).astype(np.uint8),
        kind=uid.UltrasoundMultiFrameImageStorage,
        photometric="RGB",
        syntax=syntax,
        FrameTimeVector=[0] + [40] * 10 + [100],
        SequenceOfUltrasoundRegions=[region],
    )
    clip = only(path)
    np.testing.assert_array_equal(clip.frames[::-1], FRAMES[::-1])
    np.testing.assert_allclose(clip.times[[1, -1]], [0.04, 0.5])
    assert clip.spacing == pytest.approx((0.2, 0.3))


@pytest.mark.parametrize("syntax", [None, uid.ImplicitVRLittleEndian, uid.RLELossless])
@pytest.mark.parametrize("undefined_length", ["", "groups", "items", "groups items frames"])
def test_enhanced_mr(tmp_path, syntax, undefined_length):
    shared = item(
        PlaneOrientationSequence=[item(ImageOrientationPatient=[1, 0, 0, 0, 0, -1])],
        PixelMeasuresSequence=[item(PixelSpacing=[2, 2], SliceThickness=4)],
        PixelValueTransformationSequence=[item(RescaleSlope=2, RescaleIntercept=1)],
    )
    frames = [
        item(
            FrameContentSequence=[item(FrameAcquisitionDateTime=f"20240101{clock(99 - i)}+0100")],
            PlanePositionSequence=[item(ImagePositionPatient=[0, 4 * (i % 2), 0])],
        )
        for i in range(12)
    ]
    for frame in frames:
        for group in frame:
            group.is_undefined_length = "groups" in undefined_length
            for own in frame, *group.value:
                own.is_undefined_length_sequence_item = "items" in undefined_length
    groups = {
        "SharedFunctionalGroupsSequence": [shared],
        "PerFrameFunctionalGroupsSequence": frames,
    }
    path = save(tmp_path / "mr", FRAMES, kind=uid.EnhancedMRImageStorage, syntax=syntax, **groups)
    image = pydicom.dcmread(path)
    image["PerFrameFunctionalGroupsSequence"].is_undefined_length = "frames" in undefined_length
    image.save_as(path)
    front, back = streamgate.read(path).values()
    np.testing.assert_array_equal(front.frames, 2 * FRAMES[-2::-2] + 1)
    np.testing.assert_array_equal(back.times, [88, 90, 92, 94, 96, 98])
    assert (back.affine[1, 3], back.inhale) == (4, (1, 0))


def test_every_frame_of_uncompressed_ybr_gives_its_brightness(tmp_path):
    ybr = np.stack([FRAMES // 2 + 60, 0 * FRAMES + 120, 0 * FRAMES + 140], -1).astype(np.uint8)
    path = save(tmp_path / "x", ybr, photometric="YBR_FULL", FrameTime=50)
    np.testing.assert_allclose(only(path).frames[:].astype(int), ybr[..., 0], atol=1)


@pytest.mark.parametrize("count", [2, 11])
def test_frames_of_an_odd_size(tmp_path, count):
    frames = FRAMES[:count, :15, :19].astype(np.uint8)
    np.testing.assert_array_equal(only(save(tmp_path / "x", frames, FrameTime=50)).frames, frames)


def test_monochrome1_is_turned_into_brightness(tmp_path):
    path = save(tmp_path / "x", FRAMES.astype(np.uint8), photometric="MONOCHROME1", FrameTime=50)
    np.testing.assert_array_equal(only(path).frames, 255 - FRAMES)


@pytest.mark.parametrize("syntax", [None, uid.RLELossless])
@pytest.mark.parametrize("keep", [150, 400, 560, -50])
def test_a_cut_file_is_named(tmp_path, syntax, keep):
    save_slice(tmp_path)
    path = save(tmp_path / "cut.dcm", FRAMES, syntax=syntax, FrameTime=50)
    path.write_bytes(path.read_bytes()[:keep])
    with pytest.raises(InputError, match=r"cut\.dcm: cut short"):
        streamgate.read(tmp_path)


def test_the_real_folder_equals_its_array(data):
    clip, array = only(data / "mr/liver_b_dicom"), only(data / "mr/liver_b.npz")
    np.testing.assert_array_equal(clip.frames, array.frames[:300])
    np.testing.assert_allclose(clip.times - clip.times[0], array.times[:300], atol=1e-6)


@pytest.mark.parametrize(
    "name",
    [
        *("examples_ybr_color", "US1_J2KR", "examples_palette", "OBXXXX1A_2frame"),
        *("OBXXXX1A_rle_2frame", "emri_small", "emri_small_RLE", "emri_small_jpeg_2k_lossless"),
    ],
)
def test_real_files_agree_with_pydicom(data, name):
    path = data / f"formats/pydicom/{name}.dcm"
    image = pydicom.dcmread(path)
    expected = image.pixel_array
    if image.PhotometricInterpretation == "PALETTE COLOR":
        expected = pydicom.pixels.apply_color_lut(expected, image)
    if expected.shape[-1] == 3:
        expected = expected @ [0.299, 0.587, 0.114]
    frames = only(path, fps=10).frames[:]
    np.testing.assert_allclose(frames.squeeze(), expected, atol=0.005 * expected.max())
