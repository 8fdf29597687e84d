import gzip
import tracemalloc
import warnings
import zlib
from fractions import Fraction

import av
import nibabel
import nrrd
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import streamgate
from streamgate import InputError
from streamgate.files.read import read_scans

with warnings.catch_warnings():  # importing it changes the filters
    import ismrmrd

FRAMES = np.random.default_rng(0).integers(0, 250, (12, 16, 20)).astype(np.uint8)
TIMES = 100 + np.arange(12) / 4


def only(path, **options):
    (clip,) = streamgate.read(path, **options).values()
    return clip


def plus_fields(count, invalid=()):
    for i in range(count):
        yield f"Seq_Frame{i:04}_Timestamp", str(100 + i / 4)
        yield f"Seq_Frame{i:04}_ImageStatus", "INVALID" if i in invalid else "OK"


def write_mha(path, frames, *, packed=True, invalid=(), more=""):
    pixels = zlib.compress(frames.tobytes(), 1) if packed else frames.tobytes()
    header = {
        "NDims": frames.ndim,
        "DimSize": " ".join(map(str, frames.shape[::-1])),
        "ElementType": {"|u1": "MET_UCHAR", ">i2": "MET_SHORT"}[frames.dtype.str],
        "BinaryDataByteOrderMSB": frames.dtype.str[0] == ">",
        "CompressedData": packed,
        **dict(plus_fields(len(frames), invalid)),
    }
    text = "".join(f"{key} = {value}\n" for key, value in header.items())
    path.write_bytes(f"{text}{more}ElementDataFile = LOCAL\n".encode() + pixels)


def write_nifti(path, frames):
    image = nibabel.Nifti1Image(frames[:, None].T, np.eye(4))
    image.header.set_xyzt_units("mm", "msec")
    image.header["pixdim"][4], image.header["toffset"] = 250, 100_000
    nibabel.save(image, path)


def write_nrrd(path, frames, **header):
    header |= dict(plus_fields(len(frames)))
    nrrd.write(str(path), frames, header, index_order="C", compression_level=1)


def write_video(path, frames, codec="ffv1", stamps=None, pixels="gray", **options):
    with av.open(path, "w", options=options) as container:
        height, width = frames.shape[1:]
        stream = container.add_stream(codec, 4, height=height, width=width, pix_fmt=pixels)
        for stamp, image in zip(stamps or range(len(frames)), frames, strict=True):
            frame = av.VideoFrame.from_ndarray(image, "gray")
            frame.pts, frame.time_base = stamp, Fraction(1, 4)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())


def write_mrd(path, frames, vendor="SIEMENS", slices=1, start=40_000, per_stamp=1):
    with ismrmrd.Dataset(path, "2024-01-01 Doe") as file:
        file.write_xml_header(f"<systemVendor>{vendor}</systemVendor>")
        for i, frame in enumerate(frames):
            image = ismrmrd.Image.from_array(frame * np.complex64(1j), transpose=False)
            image.acquisition_time_stamp = (start + 100 * (i // per_stamp)) % 34_560_000
            image.slice, image.field_of_view = i % slices, (30, 32, 5)
            image.read_dir, image.phase_dir, image.slice_dir = (0, 1, 0), (0, 0, 1), (1, 0, 0)
            file.append_image("image_0", image)


WRITERS = {
    "a.npz": lambda path, f: np.savez_compressed(path, frames=f, times=100 + np.arange(len(f)) / 4),
    "a.igs.mha": write_mha,
    "raw.mha": lambda path, f: write_mha(path, f.astype(">i2"), packed=False),
    "a.nrrd": write_nrrd,
    "raw.nrrd": lambda path, f: write_nrrd(path, f.astype(">f4"), encoding="raw"),
    "a.nii": write_nifti,
    "a.nii.gz": write_nifti,
    "a.h5": write_mrd,
    "a.mkv": lambda path, f: write_video(path, f, stamps=range(400, 400 + len(f))),
}


@pytest.mark.parametrize("name", WRITERS)
def test_frames_and_times_in_any_order_of_access(tmp_path, name):
    WRITERS[name](tmp_path / name, FRAMES)
    ((view, clip),) = streamgate.read(tmp_path / name).items()
    assert view == name.split(".")[0]
    np.testing.assert_allclose(clip.times, TIMES)

    @given(st.integers(-12, 11) | st.slices(12))
    def indexes_like_an_array(key):
        np.testing.assert_array_equal(clip.frames[key], FRAMES[key])

    indexes_like_an_array()


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize("share", [0, 0.03, 0.6])
def test_a_cut_file_is_refused_by_name(tmp_path, name, share):
    WRITERS[name](path := tmp_path / name, FRAMES)
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(InputError, match=rf"{name}: .*(cut short|empty)"):
        streamgate.read(path)


@pytest.mark.parametrize("name", ["a.npz", "a.igs.mha", "a.nrrd", "a.nii.gz", "a.mkv"])
def test_a_long_file_is_not_held_in_memory(tmp_path, name):
    frames = np.zeros((400, 256, 256), np.uint8)
    WRITERS[name](tmp_path / name, frames)
    only(tmp_path / name)
    tracemalloc.start()
    count = sum(1 for _ in only(tmp_path / name).frames)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 400
    assert peak < frames.nbytes / 2


@pytest.mark.parametrize(
    "array", [FRAMES, np.asfortranarray(FRAMES), FRAMES[..., None].repeat(3, 3)]
)
def test_an_array_needs_a_rate(tmp_path, array):
    np.save(path := tmp_path / "a.npy", array)
    with pytest.raises(InputError, match=r"a\.npy.*--fps.*--timestamps"):
        streamgate.read(path)
    clip = only(path, fps=4)
    np.testing.assert_array_equal(clip.frames, FRAMES)
    np.testing.assert_allclose(clip.times, TIMES - 100)


def test_pickled_arrays_are_refused(tmp_path):
    np.save(path := tmp_path / "a.npy", FRAMES.astype(object))
    with pytest.raises(InputError, match="real numbers"):
        streamgate.read(path, fps=1)


def test_scans_get_distinct_names_and_no_shared_clock(tmp_path):
    WRITERS["a.npz"](path := tmp_path / "a.npz", FRAMES)
    clips = read_scans([path, path], inhale=(1, 0))
    assert {v: (c.clock, c.inhale) for v, c in clips.items()} == dict.fromkeys(
        ["a", "a-2"], (None, (1, 0))
    )


def test_invalid_frames_are_skipped_and_keep_their_place_in_time(tmp_path, caplog):
    write_mha(path := tmp_path / "a.mha", FRAMES, invalid={0, 5})
    clip = only(path, fps=1)
    np.testing.assert_array_equal(clip.frames, np.delete(FRAMES, [0, 5], 0))
    np.testing.assert_array_equal(clip.times, np.delete(np.arange(12), [0, 5]))
    assert "2 frames marked invalid" in caplog.text


def test_metaimage_geometry(tmp_path):
    more = "ElementSpacing = 1.5 2 1\nOffset = 1 2 3\nTransformMatrix = 0 1 0 0 0 -1 -1 0 0\n"
    write_mha(path := tmp_path / "a.mha", FRAMES, more=more)
    clip = only(path)
    assert (clip.spacing, clip.inhale) == ((2, 1.5), (1, 0))
    np.testing.assert_allclose(clip.affine @ [0, 1, 2, 1], [1, 5, 1, 1])


def test_a_header_cannot_name_a_file_elsewhere(tmp_path):
    (tmp_path / "secret").write_bytes(bytes(999))
    (path := tmp_path / "in" / "a.mhd").parent.mkdir()
    path.write_text(
        "NDims = 2\nDimSize = 9 9\nElementType = MET_UCHAR\nElementDataFile = ../secret"
    )
    with pytest.raises(InputError, match="beside it"):
        streamgate.read(path)


def test_nrrd_with_time_first_in_ras(tmp_path):
    header = {
        "kinds": ["list", "domain", "domain"],
        "space": "right-anterior-superior",
        "space directions": [[np.nan] * 3, [0, 0, 2], [3, 0, 0]],
        "space origin": [1, 2, 3],
    }
    nrrd.write(str(path := tmp_path / "a.nrrd"), FRAMES, header)
    clip = only(path, fps=4)
    np.testing.assert_array_equal(clip.frames, FRAMES.transpose(0, 2, 1))
    assert (clip.spacing, clip.inhale) == ((3, 2), (0, -1))
    np.testing.assert_allclose(clip.affine @ [0, 1, 1, 1], [-4, -2, 5, 1])


@pytest.mark.parametrize("shape", [(9, 10, 11), (1, 10, 11), (9, 1, 11), (9, 10, 1)])
def test_a_nifti_voxel_keeps_its_place_and_value(tmp_path, shape):
    ras = np.array([[0, 2, 0, 5], [0, 0, 3, 6], [4, 0, 0, 7], [0, 0, 0, 1.0]])
    volumes, voxel = np.zeros((*shape, 3)), tuple(size // 3 for size in shape)
    volumes[voxel] = 0.25
    nibabel.save(nibabel.Nifti1Image(volumes, ras, dtype=np.int16), path := tmp_path / "a.nii")
    with pytest.raises(InputError, match="unit"):
        streamgate.read(path)
    clip = only(path, fps=1)
    frame = clip.frames[1]
    place = (0, *np.unravel_index(frame.argmax(), frame.shape), 1)[-4:]
    np.testing.assert_allclose(clip.affine @ place, ras @ (*voxel, 1) * [-1, -1, 1, 1])
    assert frame.max() == pytest.approx(0.25)


def test_mrd_slices_share_a_clock_across_midnight(tmp_path):
    write_mrd(path := tmp_path / "a.h5", FRAMES, slices=2, start=34_560_000 - 300)
    clips = streamgate.read(path)
    first, second = clips.values()
    assert "Doe" not in repr(clips)
    np.testing.assert_array_equal(second.frames, FRAMES[1::2])
    np.testing.assert_allclose(second.times - first.times[0], np.arange(1, 12, 2) / 4)
    assert first.clock == second.clock is not None
    assert (first.spacing, first.inhale) == ((2, 1.5), (-1, 0))


def test_mrd_slices_with_equal_stamps_share_no_clock(tmp_path):
    write_mrd(path := tmp_path / "a.h5", FRAMES, slices=2, per_stamp=2)
    assert [clip.clock for clip in streamgate.read(path).values()] == [None, None]


def test_an_unknown_mrd_tick_is_not_guessed(tmp_path):
    write_mrd(path := tmp_path / "a.h5", FRAMES, vendor="Other")
    with pytest.raises(InputError, match="--tick"):
        streamgate.read(path)
    assert np.diff(only(path, tick=0.001).times) == pytest.approx(0.1)


@pytest.mark.parametrize("name", ["a.mp4", "a.avi", "a.ts", "a.h264"])
def test_video_with_reordered_frames(tmp_path, name):
    ramp = np.arange(10, 250, 6, np.uint8)[:, None, None] * np.ones((32, 32), np.uint8)
    write_video(path := tmp_path / name, ramp, "h264", pixels="yuv420p")
    if name == "a.h264":  # a bare stream has no times
        with pytest.raises(InputError, match="--fps"):
            streamgate.read(path)
    clip = only(path, fps=4 if name == "a.h264" else None)
    np.testing.assert_allclose(clip.frames[:].astype(int), ramp, atol=4)
    assert np.diff(clip.times) == pytest.approx(0.25)


@pytest.mark.parametrize("name", ["a.mp4", "a.avi"])
def test_a_cut_video_with_its_header_in_front(tmp_path, name):
    options = {"movflags": "faststart"} if name == "a.mp4" else {}
    frames = np.tile(FRAMES, (4, 4, 4))
    write_video(path := tmp_path / name, frames, "mpeg4", pixels="yuv420p", **options)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 4])
    with pytest.raises(InputError, match="cut short"):
        streamgate.read(path)


def test_video_at_an_uneven_rate(tmp_path):
    stamps = [0, 1, 2, 5, 6, 7, 8, 12, 13, 14, 15, 16]
    write_video(path := tmp_path / "a.mkv", FRAMES, stamps=stamps)
    np.testing.assert_allclose(only(path).times * 4, stamps)


def test_pictures(tmp_path, caplog):
    for index, frame in enumerate(FRAMES):
        Image.fromarray(frame).convert("RGB" if index % 2 else "P").save(tmp_path / f"f{index}.png")
    Image.new("L", (50, 50)).save(tmp_path / "logo.png")
    rows = "".join(f"C:\\scan\\f{index}.png,{20 - index}\n" for index in range(12))
    (table := tmp_path / "times.csv").write_text("file,time\n" + rows)
    np.testing.assert_array_equal(only(tmp_path, fps=4).frames, FRAMES)
    np.testing.assert_array_equal(only(tmp_path, timestamps=table).frames, FRAMES[::-1])
    assert "logo.png" in caplog.text


def test_a_deep_tiff_of_many_pages(tmp_path):
    first, *rest = map(Image.fromarray, FRAMES * np.uint16(200))
    first.save(path := tmp_path / "a.tif", save_all=True, append_images=rest)
    np.testing.assert_array_equal(only(path, fps=4).frames, FRAMES * np.uint16(200))


@pytest.mark.parametrize(("name", "cause"), [("no.npz", "No such"), ("a.txt", "not a supported")])
def test_other_paths(tmp_path, name, cause):
    (tmp_path / "a.txt").write_bytes(gzip.compress(b"hello"))
    with pytest.raises(InputError, match=f"{name}: {cause}"):
        streamgate.read(tmp_path / name)


def test_real_plus_files(data):
    folder = data / "formats/plus"
    mha, twin = (only(folder / f"NwirePhantomFreehand.igs.{kind}") for kind in ("mha", "nrrd"))
    assert mha.frames.shape == (97, 616, 820)
    assert mha.times[[0, -1]].tolist() == twin.times[[0, -1]].tolist() == [345.627957, 355.783014]
    assert np.array_equal(mha.frames, twin.frames)
    assert len(only(folder / "WaterTankBottomTranslationVideoBuffer.igs.mha")) == 201
    assert only(folder / "ColorNrrdSample.igs.nrrd").frames.shape == (1, 648, 1152)
    still = folder / "NrrdSample.igs.nrrd"
    assert np.array_equal(only(still).frames[0], nrrd.read(str(still), index_order="C")[0])
    with pytest.raises(InputError, match="tracker poses only"):
        streamgate.read(folder / "WaterTankBottomTranslationTrackerBuffer-trimmed.igs.mha")


def test_other_real_files(data):
    assert only(data / "formats/ismrmrd/image.h5").frames.shape == (1, 512, 512)
    assert np.diff(only(data / "us/lung_a.mov").times) == pytest.approx(1 / 39)
    path = data / "formats/nibabel/example4d.nii.gz"
    with pytest.raises(InputError, match="2000 s apart"):
        streamgate.read(path)
    assert np.array_equal(only(path, fps=0.5).frames, nibabel.load(path).get_fdata().T)
