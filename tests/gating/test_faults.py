from dataclasses import replace

import numpy as np
import pytest
from gated import column, opened, person, run
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

import streamgate
import streamgate_sim as sim
from streamgate import Gate
from streamgate_sim.faults import FAULTS, inject

EXPECTED = {
    "blank": {"blank"},
    "noise": {"noise"},
    "not finite": {"not_finite"},
    "shape": {"shape_changed"},
    "frozen": {"frozen"},
    "shift": {"moved", "unfamiliar"},
    "other anatomy": {"unfamiliar"},
    "other person": {"unfamiliar"},
    "cough": {"cough"},
    "too deep": {"out_of_range"},
    "drift": {"drift"},
    "time reversed": {"time_reversed"},
    "late": {"late"},
}


def known(modality):
    """A person whose polarity is not in doubt."""
    scan, view = sim.acquire(2, modality, live=20), f"{modality}0"
    clip = scan.training[view]
    return scan, view, replace(clip, inhale=clip.inhale or (-0.5, 0.85))


@pytest.fixture(scope="module", params=["mr", "us"])
def patient(request):
    scan, view, clip = known(request.param)
    return scan, view, clip, streamgate.fit({view: clip})


@pytest.mark.parametrize("kind", FAULTS)
def test_a_fault_shuts_the_gate_with_its_own_status_until_it_ends(patient, kind):
    scan, view, _, reference = patient
    episode, gate = inject(scan, view, kind, 0), Gate(reference, 0.3)
    frames = zip(episode.frames, episode.times, episode.ages, strict=True)
    results = [gate.process(view, *frame) for frame in frames]
    during = results[episode.shut]
    assert not column(during, "open").any()
    assert np.isin(column(during, "status"), list(EXPECTED[kind])).mean() > 0.2
    assert all(bool(r.detail) == (r.status != "ok") for r in results)
    assert results[0].status == "ok"
    assert kind == "drift" or results[-1].status == "ok"
    if kind not in ("shape", "not finite"):
        assert all(None not in (r.amplitude, r.coordinate, r.matches, r.predicted) for r in during)


@pytest.mark.parametrize("shift", [*(5 * np.eye(3)), *(-5 * np.eye(3))], ids=str)
def test_a_shift_of_5_mm_shuts_an_open_gate_on_its_first_frame(patient, shift):
    scan, view, _, reference = patient
    gate = Gate(reference, 0.3)
    times = [time for *_, time in opened(gate, scan)][1:60]
    results = run(gate, {view: scan.render(view, times, shift)})
    assert results[0].status != "ok"
    assert not column(results, "open").any()
    assert {"moved", "out_of_range"} & set(column(results, "status"))


@pytest.mark.parametrize("kind", ["shift", "other person"])
def test_a_gate_at_inhale_shuts_too(patient, kind):
    scan, view, _, reference = patient
    for seed in range(5):
        episode = inject(scan, view, kind, seed)
        gate = Gate(reference, 0.3, rule=streamgate.AmplitudeWindow(0.7, 1.3))
        frames = zip(episode.frames, episode.times, strict=True)
        is_open = column([gate.process(view, *frame) for frame in frames], "open")
        assert is_open.any() and not is_open[episode.shut].any()


@pytest.mark.parametrize(
    "spoil",
    [
        lambda clip: sim.with_ecg(sim.with_text(clip)),
        lambda clip: sim.change_gain(clip, 38, 0.6),
        lambda clip: sim.repeat_frames(clip, 45),
    ],
    ids=["overlays", "gain", "grabber"],
)
def test_nuisances_are_trusted_and_do_not_hide_a_frozen_image(patient, spoil):
    scan, view, clip, _ = patient
    reference, live = streamgate.fit({view: spoil(clip)}), scan.live[view]
    results = run(Gate(reference, 0.3), {view: spoil(live)})
    assert np.mean(column(results, "status") == "ok") > 0.99
    assert 0.3 < column(results, "open").mean() < 0.7
    frozen = replace(live, frames=live.frames[np.minimum(np.arange(len(live)), 20)])
    results = run(Gate(reference, 0.3), {view: spoil(frozen)})
    stuck = [r.status for r in results if live.times[20] + 0.55 < r.time < 38]
    assert set(stuck) == {"frozen"}


@pytest.mark.parametrize("mm_per_minute", [-12, 12])
def test_drift_raises_the_alarm_and_is_not_re_centred(mm_per_minute):
    scan, reference = person()
    breathing = scan.breathing
    creep = np.interp(0.02 * np.arange(len(breathing.trace)), (30, 80, 110, 120), (0, 1, 1, 0))
    trace = breathing.trace + creep * mm_per_minute * 50 / 60
    drifting = replace(scan, breathing=replace(breathing, trace=trace), live_seconds=120)
    results = run(Gate(reference, 0.3), drifting.live)
    times, status = column(results, "time"), column(results, "status")
    assert not column(results, "open")[(times > 80) & (times < 110)].any()
    assert "drift" in status[(times > 100) & (times < 110)]
    assert set(status[times > 135]) == {"ok"}


def test_a_slightly_deeper_exhale_is_normal():
    scan, reference = person()
    deeper = replace(scan, breathing=replace(scan.breathing, holds=[sim.Hold(40, 3, -0.1)]))
    results = run(Gate(reference), deeper.live)
    assert set(column(results, "status")) == {"ok"}
    assert all(r.open for r in results if 40 < r.time < 43)


def test_a_clock_that_was_reset_is_believed_after_a_second():
    scan, reference = person()
    clip = scan.live["mr0"]
    reset = clip.times - 500 * (clip.times >= 40)
    gate = Gate(reference, 0.3)
    results = [gate.process("mr0", *frame) for frame in zip(clip.frames, reset, strict=True)]
    doubted = clip.times[column(results, "status") == "time_reversed"]
    assert (doubted[0], doubted[-1]) == (40, 41)
    assert column(results, "open")[clip.times > 41].any()


ANY_NUMBER = st.one_of(st.floats(), st.integers(), st.none(), st.text(max_size=3))
ANY_PIXELS = st.one_of(
    arrays.arrays(arrays.scalar_dtypes(), st.sampled_from([(128, 128), (3,), (0, 4), ()])),
    st.sampled_from([None, b"bytes", [[1, 2], [3]], {}]),
)


@given(st.lists(st.tuples(ANY_PIXELS, ANY_NUMBER, ANY_NUMBER), min_size=1, max_size=4))
def test_whatever_comes_in_gives_a_closed_gate_and_does_no_lasting_harm(frames):
    scan, reference = person()
    gate, clip = Gate(reference, 0.3), scan.live["mr0"]
    run(gate, {"mr0": clip[:20]})
    for frame in frames:
        result = gate.process("mr0", *frame)
        assert result.status != "ok" and result.detail and not result.open
    results, clean = (run(g, {"mr0": clip[20:120]})[-40:] for g in (gate, Gate(reference, 0.3)))
    assert set(column(results, "status")) == {"ok"}
    assert column(results, "predicted") == pytest.approx(column(clean, "predicted"), abs=0.1)


@pytest.mark.parametrize("name", ["liver_a", "liver_b", "liver_c", "lung_slice1"])
def test_real_scans_are_trusted_until_they_are_shifted(data, name):
    with np.load(data / "mr" / f"{name}.npz") as file:
        clip = streamgate.Clip(file["frames"], file["times"], inhale=(1, 0))
    half = len(clip) // 2
    reference, live = streamgate.fit({"mr": clip[:half]}), clip[half:]
    assert np.mean(column(run(Gate(reference, 0.3), {"mr": live}), "status") == "ok") >= 0.95
    for axis, pixels in ((1, 3), (1, -3), (2, 3)):
        frames = np.roll(live.frames, pixels, axis)
        frames[:10] = live.frames[:10]
        results = run(Gate(reference, 0.3), {"mr": replace(live, frames=frames)})
        assert not column(results[10:], "open").any()
