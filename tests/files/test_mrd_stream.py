"""MRD streams, written by the ismrmrd package."""

import warnings

import numpy as np
import pytest
from dicom_files import FRAMES, only

import streamgate
from streamgate import InputError

with warnings.catch_warnings():  # importing it changes the filters
    import ismrmrd

XML = b"<ismrmrdHeader><patientName>Doe</patientName><systemVendor>SIEMENS</systemVendor>"
HEADER, CLOSE = b"\3\0" + len(XML).to_bytes(4, "little") + XML, b"\4\0"


def write(path, frames=FRAMES, start=HEADER, end=CLOSE):
    with path.open("wb") as file:
        file.write(start + (1008).to_bytes(2, "little"))
        ismrmrd.Acquisition.from_array(np.ones((2, 8), "c8")).serialize_into(file.write)
        for i, frame in enumerate(frames):
            for kind in ismrmrd.IMTYPE_MAGNITUDE, ismrmrd.IMTYPE_PHASE:
                image = ismrmrd.Image.from_array(frame * kind, transpose=False, image_type=kind)
                image.acquisition_time_stamp, image.field_of_view = 40_000 + 100 * i, (30, 32, 5)
                image.read_dir, image.phase_dir = (0, 1, 0), (0, 0, -1)
                file.write((1022).to_bytes(2, "little"))
                image.serialize_into(file.write)
        file.write(end)
    return path


@pytest.mark.parametrize("end", [CLOSE, b""])
@pytest.mark.parametrize("dtype", ["u2", "f4", "c8"])
def test_a_stream_is_read(tmp_path, caplog, end, dtype):
    clip = only(write(tmp_path / "a.mrd", FRAMES.astype(dtype), end=end))
    np.testing.assert_array_equal(clip.frames[::-1], FRAMES[::-1])
    np.testing.assert_allclose(clip.times, 100 + np.arange(12) / 4)
    assert (clip.spacing, clip.inhale) == ((2, 1.5), (1, 0))
    assert "skipped 12 phase" in caplog.text


def test_a_stream_without_a_header_needs_the_tick(tmp_path):
    path = write(tmp_path / "a.mrd", start=b"")
    with pytest.raises(InputError, match="--tick"):
        streamgate.read(path)
    assert np.diff(only(path, tick=0.001).times) == pytest.approx(0.1)


def test_sessions_in_one_file_are_views_of_their_own(tmp_path):
    path = write(tmp_path / "a.mrd")
    path.write_bytes(2 * path.read_bytes())
    assert list(streamgate.read(path)) == ["run1-series0-slice0", "run2-series0-slice0"]


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda data: data[:-100], "cut short"),
        (lambda data: data[:-1], "cut short"),
        (lambda data: HEADER + CLOSE, "no ISMRMRD images"),
        (lambda data: b"yardl" + data, "version 2"),
        (lambda data: b"hello", "not the MRD protocol"),
    ],
)
def test_what_is_no_whole_stream_is_refused(tmp_path, spoil, cause):
    path = write(tmp_path / "a.mrd")
    path.write_bytes(spoil(path.read_bytes()))
    with pytest.raises(InputError, match=rf"a\.mrd: .*{cause}"):
        streamgate.read(path)
