from dataclasses import replace

import numpy as np
import pytest
from gated import column, run

import streamgate
import streamgate_sim as sim

TIMES = np.arange(0, 200, 0.05)
# Breaths of changing length and depth, whose shape is the same upside down.
EVEN = {
    "trace": (TIMES, (8 + 2 * np.sin(TIMES / 2.3)) * np.sin(1.5 * TIMES + 2 * np.sin(TIMES / 4)))
}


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
        clip = streamgate.Clip(file["frames"], file["times"], breathing="free")
        navigator = file["navigator"]
    view = streamgate.fit({name: clip}).views[name]
    assert view.polarity == "dwell"
    assert np.corrcoef(view.amplitude, navigator)[0, 1] > 0.98


@pytest.mark.parametrize("name", ["lung_a", "lung_b"])
def test_lung_ultrasound_shows_its_25_breaths_a_minute_without_folding(data, name):
    (view,) = streamgate.fit(streamgate.read(data / "us" / f"{name}.mov")).views.values()
    rises = view.clip.times[1:][np.diff(1 * (view.amplitude > 0.35)) > 0]
    assert 60 / np.diff(rises).mean() == pytest.approx(25, abs=3)


@pytest.mark.parametrize(
    ("inhale", "breathing", "polarity"),
    [
        ((1, 0), None, "inhale"),
        ((1, 0), "free", "inhale"),
        ((1, 0), "controlled", "inhale"),
        ((-1, 0), None, "unknown"),
        ((-1, 0), "free", "unknown"),
        ((0, 1), "free", "unknown"),
        (None, "free", "dwell"),
        (None, None, "unknown"),
        (None, "controlled", "unknown"),
    ],
)
def test_polarity_follows_what_was_stated(inhale, breathing, polarity):
    scan = sim.acquire(1, "mr", size=64, dwell=2)
    clip = replace(scan.training["mr0"], inhale=inhale, breathing=breathing)
    reference = streamgate.fit({"mr0": clip})
    assert reference.views["mr0"].polarity == polarity
    assert polarity == "unknown" or sign(reference, scan, "mr0") == 1


def test_a_ventilator_that_rests_at_inhale_is_never_upside_down():
    scan = sim.acquire(1, "mr", size=64, trace=(TIMES, -14 * np.sin(TIMES * 0.8) ** 4))
    clip = scan.training["mr0"]
    for inhale, breathing in (None, None), (None, "controlled"), ((1, 0), None):
        reference = streamgate.fit({"mr0": replace(clip, inhale=inhale, breathing=breathing)})
        assert not reference.views["mr0"].decided
    reference = streamgate.fit({"mr0": replace(clip, breathing="controlled")})
    assert reference.views["mr0"].decided and sign(reference, scan, "mr0") == 1


@pytest.mark.parametrize("turned", [False, True])
def test_following_the_advice_gives_a_gate_at_exhale(turned):
    scan = sim.acquire(1, "mr", size=64, **EVEN)
    training, live = (
        upside_down(clips["mr0"]) if turned else replace(clips["mr0"], inhale=None)
        for clips in (scan.training, scan.live)
    )
    gate = streamgate.Gate(streamgate.fit({"mr0": training}))
    advice = gate.process("mr0", live.frames[0], live.times[0]).detail
    (gate.confirm if f"moves {'up' if turned else 'down'}" in advice else gate.flip)("mr0")
    results = run(gate, {"mr0": live[1:]})
    depth = scan.truth(live.times[1:])[:, 0]
    assert np.corrcoef(column(results, "amplitude"), depth)[0, 1] > 0.99
    assert depth[column(results, "open")].max() < depth.mean()


@pytest.mark.parametrize("seed", range(6))
def test_views_taken_in_turn_and_both_stamped_from_zero_are_not_coupled(seed):
    scan = sim.acquire(seed, "mr mr", size=64, variation=0.05)
    first, second = (replace(c, times=c.times - c.times[0]) for c in scan.training.values())
    second = replace(second, inhale=None, breathing=None)
    assert not streamgate.fit({"mr0": first, "mr1": second}).views["mr1"].decided
