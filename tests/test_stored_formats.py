"""What users stored with a release must open in every later one. Never regenerate a fixture.

Those of version 1 come from one run on two simulated MR slices: 60 frames each of training, then
16 gated.
"""

from pathlib import Path

import msgpack
import numpy as np
import pytest
from mcap.reader import make_reader

import streamgate
from streamgate.analysis.rerun import rerun

FIXTURES = Path(__file__).parent / "fixtures"
REFERENCE, RECORDING = FIXTURES / "reference-v1.npz", FIXTURES / "recording-v1.mcap"


def results_in(recording):
    """The gated results of the live run, read without our own reader."""
    with recording.open("rb") as file:
        messages = make_reader(file).iter_messages(["result"], log_time_order=False)
        results = [msgpack.unpackb(message.data) for _, _, message in messages]
    return [result for result in results if result["reference"]]


@pytest.fixture(scope="module")
def published():
    return results_in(RECORDING)


def test_the_reference_opens_whole_and_gates_as_it_did(published):
    reference, clips = streamgate.Reference.load(REFERENCE), streamgate.read(RECORDING)
    assert reference.id == published[0]["reference"]
    sums = {name: int(view.clip.frames.sum()) for name, view in reference.views.items()}
    assert sums == {"mr0": 7781573, "mr1": 7729915}
    gate = streamgate.Gate(reference, latency=0.2)
    for then in published:
        now = gate.process(then["view"], clips[then["view"]].frames[then["seq"]], then["time"])
        assert now.status == "ok"
        assert now.coordinate == pytest.approx(then["coordinate"], abs=1e-3)


def test_the_recording_opens_whole():
    clips = streamgate.read(RECORDING)
    found = {name: (len(clip), int(clip.frames[:].sum())) for name, clip in clips.items()}
    assert found == {"mr0": (76, 9885800), "mr1": (76, 9770051)}
    assert clips["mr0"].inhale == (1, 0) and clips["mr0"].times[-1] == 18.75


def test_the_recording_runs_again_with_its_commands(published):
    again = [r for r in rerun(RECORDING) if isinstance(r, streamgate.Result) and r.reference]
    assert len(again) == len(published) == 32
    assert [r.status for r in again] == ["ok"] * 24 + ["held"] * 8
    assert [r.amplitude for r in again] == pytest.approx(
        [r["amplitude"] for r in published], abs=1e-3
    )


def test_a_stored_polarity_from_dwell_waits_for_confirm_or_free_breathing(tmp_path):
    with np.load(REFERENCE) as file:
        arrays = dict(file)
    header = arrays["header"].item()
    assert '"polarity": "inhale"' in header
    arrays["header"] = np.array(header.replace('"polarity": "inhale"', '"polarity": "dwell"'))
    np.savez(tmp_path / "dwell.npz", **arrays)
    reference = streamgate.Reference.load(tmp_path / "dwell.npz")
    view = streamgate.Reference.load(REFERENCE).views["mr0"]
    assert not reference.views["mr0"].decided
    for settled in reference.confirm("mr0"), reference.breathing_freely("mr0"):
        assert settled.views["mr0"].decided
        assert np.array_equal(settled.views["mr0"].amplitude, view.amplitude)
        assert np.array_equal(settled.views["mr0"].clip.frames, view.clip.frames)


def test_version_2_opens_whole_and_runs_again_with_its_confirm():
    """Learned from the frames of the first recording, without `inhale`, and confirmed."""
    reference, recording = FIXTURES / "reference-v2.npz", FIXTURES / "recording-v2.mcap"
    view, clip = (
        streamgate.Reference.load(reference).views["mr0"],
        streamgate.read(RECORDING)["mr0"],
    )
    assert view.polarity == "confirmed" and np.array_equal(view.clip.frames, clip.frames[:60])
    assert np.array_equal(streamgate.read(recording)["mr0"].frames[:], clip.frames[60:])
    again = [r for r in rerun(recording) if isinstance(r, streamgate.Result)]
    assert [r.status for r in again] == ["polarity_unknown"] * 4 + ["ok"] * 12
    assert [r.amplitude for r in again] == pytest.approx(
        [r["amplitude"] for r in results_in(recording)], abs=1e-3
    )


def test_version_3_opens_whole_and_runs_again_with_its_recentre():
    """One simulated MR slice with a target, grown by a drift of 3 mm, and recentred in the run."""
    reference, recording = FIXTURES / "reference-v3.npz", FIXTURES / "recording-v3.mcap"
    loaded, published = streamgate.Reference.load(reference), results_in(recording)
    assert loaded.id == published[0]["reference"] and len(loaded.views["mr0"].growth) == 1
    assert loaded.targets["vessel"].mask.shape == loaded.views["mr0"].clip.frames.shape[1:]
    again = [r for r in rerun(recording) if isinstance(r, streamgate.Result)]
    assert len({r.reference for r in again}) == 2 and {r.status for r in again} == {"ok"}
    for now, then in zip(again, published, strict=True):
        assert now.amplitude == pytest.approx(then["amplitude"], abs=1e-3)
        offset = then["targets"]["vessel"]["offset"]
        assert now.targets["vessel"].offset == pytest.approx(offset, abs=0.05)
