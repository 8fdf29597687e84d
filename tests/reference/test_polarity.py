from dataclasses import replace

import numpy as np
import pytest

import streamgate
import streamgate_sim as sim

EVEN = {"trace": (np.arange(0, 200, 0.05), 8 * np.sin(np.arange(0, 200, 0.05) * 1.5))}


def sign(reference, scan, view):
    learned = reference.views[view]
    return np.sign(np.corrcoef(learned.amplitude, scan.truth(learned.clip.times)[:, 0])[0, 1])


def upside_down(clip):
    return replace(clip, frames=clip.frames[:, ::-1], inhale=None)


@pytest.mark.parametrize("seed", range(10, 22))
def test_without_inhale_a_decided_polarity_is_right(seed):
    scan = sim.acquire(seed, "mr", size=64, dwell=2)
    clip = replace(scan.training["mr0"], inhale=None)
    reference = streamgate.fit({"mr0": upside_down(clip) if seed % 2 else clip})
    assert (reference.views["mr0"].polarity, sign(reference, scan, "mr0")) == ("dwell", 1)


def test_weak_evidence_keeps_the_gate_closed_and_says_what_to_set():
    scan = sim.acquire(1, "us", live=5, **EVEN)
    gate, live = streamgate.Gate(streamgate.fit(scan.training)), scan.live["us0"]
    for frame, time in zip(live.frames, live.times, strict=True):
        result = gate.process("us0", frame, time)
        assert (result.open, result.status) == (False, "polarity_unknown")
        assert "inhale" in result.detail and result.amplitude is not None


def test_overlap_with_a_decided_view_settles_it():
    scan = sim.acquire(1, "mr us", timing="simultaneous", **EVEN)
    first = streamgate.fit({"mr0": scan.training["mr0"]})
    for clip in (scan.training["us1"], upside_down(scan.training["us1"])):
        together = streamgate.fit(scan.training | {"us1": clip})
        for reference in (together, streamgate.join(first, {"us1": clip})):
            assert (reference.views["us1"].polarity, sign(reference, scan, "us1")) == ("overlap", 1)


def test_retraining_keeps_the_polarity():
    scan = sim.acquire(1, "mr", live=30, **EVEN)
    later = {"mr0": replace(scan.live["mr0"], inhale=None)}
    reference = streamgate.fit(later, previous=streamgate.fit(scan.training))
    assert reference.views["mr0"].polarity == "previous reference"
    assert sign(reference, scan, "mr0") == 1


def test_an_inhale_across_the_motion_decides_nothing():
    scan = sim.acquire(1, "vol", size=48, **EVEN)
    reference = streamgate.fit({"vol0": replace(scan.training["vol0"], inhale=(1, 0, 0))})
    assert reference.views["vol0"].polarity == "unknown"


@pytest.mark.parametrize("name", ["liver_a", "liver_b", "liver_c", "lung_slice1", "lung_slice2"])
def test_real_scans_are_never_upside_down(data, name):
    with np.load(data / "mr" / f"{name}.npz") as file:
        clip, navigator = streamgate.Clip(file["frames"], file["times"]), file["navigator"]
    view = streamgate.fit({name: clip}).views[name]
    assert view.polarity == "dwell"
    assert np.corrcoef(view.amplitude, navigator)[0, 1] > 0.98


@pytest.mark.parametrize("name", ["lung_a", "lung_b"])
def test_lung_ultrasound_shows_its_four_breaths_without_folding(data, name):
    (view,) = streamgate.fit(streamgate.read(data / "us" / f"{name}.mov")).views.values()
    crossings = np.count_nonzero(np.diff(view.amplitude > view.amplitude.mean()))
    assert crossings // 2 == 4
