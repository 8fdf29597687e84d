from dataclasses import replace

import numpy as np
import pytest
from live import finished, frames_of, reference, rig, scan

import streamgate
from streamgate.analysis.rerun import rerun
from streamgate.live.session.session import Session


def undecided(folder):
    clip = replace(scan().training["mr0"], inhale=None, breathing=None)
    streamgate.fit({"mr0": clip}).save(folder / "undecided.npz")
    return str(folder / "undecided.npz")


def live_frames():
    return frames_of({"mr0": replace(scan().live["mr0"], inhale=None)})


def fidelity(results):
    times, amplitudes = np.array([(r["time"], r["amplitude"]) for r in results]).T
    return np.corrcoef(amplitudes, scan().truth(times)[:, 0])[0, 1]


def test_confirm_and_flip_reach_the_gate_and_the_recording(tmp_path):
    frames, record = live_frames(), tmp_path / "run.mcap"
    with rig(reference=undecided(tmp_path), record=str(record)) as made:
        results = made.ask_all(frames[:5])
        assert {r["status"] for r in results} == {"polarity_unknown"}
        with pytest.raises(streamgate.InputError, match="nobody"):
            made.control.confirm("nobody")
        made.control.confirm("mr0")
        results += (confirmed := made.ask_all(frames[5:80]))
        assert any(r["open"] for r in confirmed) and fidelity(confirmed) > 0.99
        assert finished("control", "--results", made.service.results_url, "flip", "mr0")[0] == 0
        results += (flipped := made.ask_all(frames[80:]))
        assert fidelity(flipped) < -0.99
    again = [r for r in rerun(record) if isinstance(r, streamgate.Result)]
    assert [r.amplitude for r in again] == pytest.approx([r["amplitude"] for r in results])
    assert b"undecided" not in record.read_bytes()


@pytest.mark.parametrize("said_by", ["config", "frames"])
def test_free_breathing_settles_a_stored_guess(tmp_path, said_by):
    settings = {"breathing": "free"} if said_by == "config" else {}
    frames = [f if settings else replace(f, breathing="free") for f in live_frames()]
    with rig(reference=undecided(tmp_path), **settings) as made:
        results = made.ask_all(frames)
    assert any(r["open"] for r in results) and fidelity(results) > 0.99


def test_only_resync_forgives_a_delay():
    session, frames = Session(20), live_frames()
    session.swap(reference())

    def statuses(part, delay):
        late = [replace(f, arrival=f.time + delay) for f in part]
        return {session.process(f, session.arrive(f)).status for f in late}

    assert statuses(frames[:20], 0) == {"ok"}
    assert statuses(frames[20:40], 2) == {"late"}
    session.apply({"kind": "retrain", "views": ["mr0"]})
    assert statuses(frames[40:60], 2) == {"late"}
    session.apply({"kind": "resync", "views": ["mr0"]})
    assert statuses(frames[60:80], 2) == {"ok"}
