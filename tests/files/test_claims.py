"""A small file that claims to be huge is refused at once, and a kill leaves no draft."""

import io
import resource
import signal
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pydicom
import pytest
from pydicom import uid

REFERENCE = Path(__file__).parents[1] / "fixtures" / "reference-v1.npz"
CAP = 3 * 2**30


def last_words(call):
    """Of a process under a memory cap."""
    child = subprocess.run(
        [sys.executable, "-c", f"import streamgate; streamgate.{call}"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (CAP, CAP)),
        capture_output=True,
        text=True,
    )
    return child.stderr.splitlines()[-1]


@pytest.mark.parametrize("syntax", [None, uid.RLELossless])
@pytest.mark.parametrize("claimed", [1_000_000, 2_000_000_000])
def test_a_dicom_file_that_claims_countless_frames(tmp_path, syntax, claimed):
    image, path = pydicom.Dataset(), tmp_path / "cine.dcm"
    image.SOPClassUID, image.FrameTime = uid.UltrasoundMultiFrameImageStorage, 50
    image.set_pixel_data(np.arange(12 * 32 * 32, dtype="u2").reshape(12, 32, 32), "MONOCHROME2", 16)
    if syntax:
        image.compress(syntax)
    image.NumberOfFrames = claimed
    image.save_as(path, enforce_file_format=True)
    assert "InputError" in last_words(f"read({str(path)!r}).popitem()[1].frames[:]")


@pytest.mark.parametrize("array", ["frames", "times", "axes"])
def test_a_reference_that_claims_huge_arrays(tmp_path, array):
    header = {"descr": "<f8", "fortran_order": False, "shape": (100_000, 4096, 4096)}
    np.lib.format.write_array_header_1_0(claim := io.BytesIO(), header)
    with zipfile.ZipFile(REFERENCE) as old, zipfile.ZipFile(tmp_path / "huge.npz", "w") as new:
        for name in old.namelist():
            new.writestr(name, claim.getvalue() if f"{array}.npy" in name else old.read(name))
    assert "InputError" in last_words(f"Reference.load({str(tmp_path / 'huge.npz')!r})")


@pytest.mark.parametrize("kill", [signal.SIGTERM, signal.SIGKILL])
def test_a_kill_during_a_save_leaves_nothing(tmp_path, kill):
    script = f"""
import os, streamgate
reference = streamgate.Reference.load({str(REFERENCE)!r})
os.fsync = lambda _: os.kill(os.getpid(), {kill:d})
reference.save({str(tmp_path / "patient.npz")!r})
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == -kill
    assert not list(tmp_path.iterdir())
