"""What is learned must be breathing."""

from dataclasses import replace

import numpy as np
import pytest
from gated import column, run
from scipy import ndimage

import streamgate
import streamgate_sim as sim
from streamgate import FitError, Gate


def real(data, name):
    with np.load(data / "mr" / f"{name}.npz") as file:
        clip = streamgate.Clip(np.float32(file["frames"]), file["times"], inhale=(1, 0))
        return clip, file["navigator"]


def test_the_breath_is_found_beside_a_beating_heart(data):
    clip, navigator = real(data, "lung_midline")
    view = streamgate.fit({"a": clip}).views["a"]
    assert abs(np.corrcoef(view.amplitude, navigator)[0, 1]) > 0.95


def test_a_sliding_probe_is_left_out_and_never_opens_the_gate(data):
    ((name, clip),) = streamgate.read(data / "us" / "sliding_probe.mp4").items()
    reference = streamgate.fit({name: clip})
    assert clip.times[reference.views[name].steady[0]] > 8
    results = run(Gate(reference.confirm(name)), {name: clip})
    assert not any(result.open for result in results if result.time < 8)


@pytest.mark.parametrize("pixels", [(4, 0), (-4, 0), (0, 5)])
def test_a_step_in_training_is_not_learned(data, pixels):
    clip, navigator = real(data, "liver_a")
    frames = clip.frames.copy()
    frames[:60] = ndimage.shift(frames[:60], (0, *pixels), order=0, mode="nearest")
    moved = replace(clip, frames=frames)
    with pytest.raises(FitError, match="moved"):  # the rest holds too few of these slow breaths
        streamgate.fit({"a": moved[:120]})
    reference = streamgate.fit({"a": moved[:220]})
    assert reference.views["a"].steady[0] >= 60
    is_open = column(run(Gate(reference), {"a": clip[220:]}), "open")
    exhale, inhale = np.percentile(navigator, [10, 90])
    assert is_open.mean() > 0.2 and navigator[220:][is_open].max() < (exhale + inhale) / 2


@pytest.mark.parametrize("moved_from", [225, 242])
@pytest.mark.parametrize("name", ["liver_b", "liver_c"])
def test_a_move_in_the_last_seconds_of_training_does_not_pass_afterwards(data, name, moved_from):
    clip, _ = real(data, name)
    clip.frames[moved_from:] = ndimage.shift(
        clip.frames[moved_from:], (0, -4, 0), order=0, mode="nearest"
    )
    results = run(Gate(streamgate.fit({"a": clip[:249]})), {"a": clip[249:349]})
    assert not column(results, "open").any()


def test_a_clip_that_freezes_is_learned_from_the_rest_or_refused():
    scan = sim.acquire(1, "mr")
    clip = scan.training["mr0"]
    frozen = replace(clip, frames=clip.frames[np.minimum(np.arange(len(clip)), 88)])
    try:
        view = streamgate.fit({"mr0": frozen}).views["mr0"]
    except FitError as error:
        assert error.status == "no_breathing"
    else:
        assert np.corrcoef(view.amplitude[:88], scan.truth(clip.times[:88])[:, 0])[0, 1] > 0.99


def with_contrast(frames, onset, seed):
    """One frame a second, in which three organs light up in turn and wash out."""
    rng, tissue = np.random.default_rng(seed), ndimage.gaussian_filter(frames, (0, 1.5, 1.5))
    places, gain = np.moveaxis(np.indices(frames.shape[1:]), 0, -1), np.ones_like(frames)
    for organ in range(3):
        centre = rng.uniform(0.2, 0.8, 2) * frames.shape[1:]
        region = np.exp(-(np.square((places - centre) / 32).sum(-1) ** 2))
        own = np.percentile(tissue, rng.uniform(35, 75))
        kind = np.exp(-((np.log(tissue / own + 1e-3) / 0.6) ** 2))
        since = np.clip((np.arange(len(frames)) - onset) / 5 - organ, 0, None)
        bolus = 0.7 * since**2 * np.exp(2 * (1 - since)) + 0.3 * (1 - np.exp(-since))
        gain += 2 * bolus[:, None, None] * region * kind
    return frames * gain


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("onset", [20, 48], ids=["in training", "live"])
def test_a_contrast_agent_is_not_motion(data, onset, seed):
    clip, navigator = real(data, "liver_a")
    every = round(1 / np.diff(clip.times).mean())
    frames, times, navigator = clip.frames[::every], clip.times[::every], navigator[::every]
    clip = streamgate.Clip(with_contrast(frames, onset, seed), times, inhale=(1, 0))
    try:
        reference = streamgate.fit({"a": clip[:45]})
    except FitError as error:
        assert onset < 45 and error.status == "no_breathing"
        return
    results = run(Gate(reference), {"a": clip})
    exhale, inhale = np.percentile(navigator, [10, 90])
    error = column(results, "amplitude") - (navigator - exhale) / (inhale - exhale)
    assert abs(error[column(results, "status") == "ok"]).max(initial=0) < 0.3
