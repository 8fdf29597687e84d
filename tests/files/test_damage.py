import errno
import io
import os
import tempfile

import nrrd
import numpy as np
import pytest

import streamgate
from streamgate import InputError

FRAMES = np.arange(4 * 8 * 9).reshape(4, 8, 9) % 100


@pytest.mark.parametrize("encoding", ["raw", "gzip"])
@pytest.mark.parametrize(
    "dtype", ["i1", "u1", "<i2", ">u2", ">i4", "<u4", "<i8", ">u8", ">f4", "<f8"]
)
def test_nrrd_of_every_type(tmp_path, dtype, encoding):
    frames = FRAMES.astype(dtype)
    nrrd.write(str(tmp_path / "a.nrrd"), frames, {"encoding": encoding}, index_order="C")
    read = streamgate.read(tmp_path / "a.nrrd", fps=1)["a"].frames[:]
    assert read.dtype == frames.dtype.newbyteorder("=") and (read == frames).all()


@pytest.mark.parametrize(
    "error", [OSError(errno.EMFILE, "Too many open files"), MemoryError(), TypeError("a bug")]
)
def test_a_failure_of_the_machine_or_the_program_is_not_damage(tmp_path, monkeypatch, error):
    def fail(*_):
        raise error

    np.save(tmp_path / "a.npy", FRAMES)
    monkeypatch.setattr("streamgate.files.formats.raw.grey", fail)
    with pytest.raises(type(error)) as raised:
        streamgate.read(tmp_path / "a.npy", fps=1)
    assert raised.value is error


@pytest.mark.skipif(not os.access("/dev/full", os.W_OK), reason="needs Linux")
def test_a_full_temporary_folder_loses_no_frame(tmp_path, monkeypatch):
    np.savez_compressed(tmp_path / "a.npz", frames=FRAMES)
    monkeypatch.setattr(tempfile, "TemporaryFile", lambda **_: io.FileIO("/dev/full", "r+"))
    kept = streamgate.read(tmp_path / "a.npz", fps=1)["a"].frames.keeping(3)
    assert (kept[:] == FRAMES).all() and (kept[:] == FRAMES).all()


def test_an_unknown_nrrd_type_is_named(tmp_path):
    header = "NRRD0004\ntype: block\ndimension: 3\nsizes: 9 8 4\nencoding: raw\n\n"
    (tmp_path / "a.nrrd").write_bytes(header.encode() + bytes(288))
    with pytest.raises(InputError, match="'block' are not supported"):
        streamgate.read(tmp_path / "a.nrrd", fps=1)
