from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest

import streamgate
import streamgate_sim as sim
from streamgate import Clip, FitError, InputError


def gated(reference, view, clip):
    gate = streamgate.Gate(reference)
    return [gate.process(view, f, t) for f, t in zip(clip.frames, clip.times, strict=True)]


def fidelity(reference, scan, view, live=None):
    live = scan.live[view] if live is None else live
    amplitude = [result.amplitude for result in gated(reference, view, live)]
    return np.corrcoef(amplitude, scan.truth(live.times)[:, 0])[0, 1]


def mismatch(reference, scan, a, b):
    """Mean mm between the true states of a live frame and its match."""
    index = [result.matches[b][0].index for result in gated(reference, a, scan.live[a])]
    times = scan.training[b].times[index]
    return np.linalg.norm(scan.truth(times) - scan.truth(scan.live[a].times), axis=1).mean()


@pytest.fixture(scope="module")
def scan():
    return sim.acquire(2, "mr us", live=10)


def test_views_of_any_kind_size_type_and_rate_match_each_other():
    scan = sim.acquire(3, "mr us vol", size=(64, 80), live=8)
    clips = scan.training | {"us1": scan.training["us1"][:-77]}
    clips["mr0"] = replace(clips["mr0"], frames=clips["mr0"].frames.astype(">f8") / 1e4)
    reference = streamgate.fit(clips)
    for view in clips:
        assert fidelity(reference, scan, view) > 0.99
        assert reference.views[view].quality > 0.9
    for a, b in permutations(clips, 2):
        assert mismatch(reference, scan, a, b) < 1.5


def test_amplitude_runs_from_exhale_to_inhale_and_is_given_in_mm(scan):
    view = streamgate.fit(scan.training).views["mr0"]
    assert np.percentile(view.amplitude, [10, 97]) == pytest.approx([0, 1], abs=0.15)
    true = np.polyfit(view.amplitude, scan.truth(view.clip.times)[:, 0], 1)[0]
    assert view.millimetres == pytest.approx(true, rel=0.25)


def test_the_published_method_works_and_the_default_beats_it(scan):
    published = streamgate.fit(scan.training, method="self-aligning")
    assert fidelity(published, scan, "mr0") > 0.9
    error = mismatch(published, scan, "mr0", "us1")
    assert mismatch(streamgate.fit(scan.training), scan, "mr0", "us1") < error / 2 < 2


@pytest.mark.parametrize("method, most", [("anchored", 1.2), ("self-aligning", 4)])
def test_a_view_joins_without_moving_the_others(scan, method, most):
    first = streamgate.fit({"mr0": scan.training["mr0"]}, method=method)
    both = streamgate.join(first, {"us1": scan.training["us1"]})
    before, after = (gated(reference, "mr0", scan.live["mr0"]) for reference in (first, both))
    assert [r.coordinate for r in before] == [r.coordinate for r in after]
    assert both.id != first.id
    assert mismatch(both, scan, "us1", "mr0") < most


def test_a_shared_clock_ties_together_views_that_saw_different_breaths():
    errors = []
    for seed in range(4):
        scan = sim.acquire(seed, "mr mr", size=64, variation=0.3, drift=3, live=10)
        apart = {view: replace(clip, clock=None) for view, clip in scan.training.items()}
        references = map(streamgate.fit, (scan.training, apart))
        errors.append([mismatch(reference, scan, "mr0", "mr1") for reference in references])
    tied, loose = np.mean(errors, 0)
    assert tied < 0.7 * loose


def test_two_files_that_both_start_at_zero_are_not_simultaneous(scan):
    zeroed = {view: replace(c, times=c.times - c.times[0]) for view, c in scan.training.items()}
    reference = streamgate.fit(zeroed)
    assert reference.views["us1"].polarity == "dwell"
    assert mismatch(reference, scan, "mr0", "us1") < 1.5


def test_a_breath_that_the_other_view_never_saw_is_a_poor_match(scan):
    reference = streamgate.fit(scan.training)
    deep = replace(scan, breathing=replace(scan.breathing, holds=[sim.Hold(70, 5, 1.6)]))
    assert not gated(reference, "mr0", deep.render("mr0", [72.0, 72.1]))[-1].matches["us1"][0].good
    usual = [result.matches["us1"] for result in gated(reference, "mr0", scan.live["mr0"])]
    assert np.mean([matches[0].good for matches in usual]) > 0.9
    assert all(a.distance <= b.distance <= c.distance for a, b, c in usual)


def test_a_useless_view_is_left_out_and_changes_nothing(scan):
    noise = np.random.default_rng(0).integers(0, 255, (240, 64, 64), np.uint8)
    reference = streamgate.fit(
        scan.training | {"noise": replace(scan.training["mr0"], frames=noise)}
    )
    assert reference.rejected["noise"].status == "no_breathing"
    assert reference.id == streamgate.fit(scan.training).id


def brighter(clip):
    """Ultrasound is logarithmic, so its gain adds to the sector."""
    return replace(
        clip, frames=clip.frames + 25.0 * (clip.frames > 0) * (clip.times > 15)[:, None, None]
    )


def with_blanks(clip):
    return replace(clip, frames=clip.frames * (abs(clip.times - 5) > 0.5)[:, None, None])


@pytest.mark.parametrize(
    "spoil",
    [
        sim.with_text,
        sim.with_ecg,
        brighter,
        with_blanks,
        lambda clip: sim.change_gain(clip, 15, 1.4),
        lambda clip: sim.repeat_frames(clip, 50),
    ],
)
@pytest.mark.parametrize("view", ["mr0", "us0"])
def test_breathing_is_found_without_inhale_or_a_crop(view, spoil):
    scan = sim.acquire(5, view[:2], flicker=0.17, live=8, coughs=[11])
    reference = streamgate.fit({view: replace(spoil(scan.training[view]), inhale=None)})
    assert fidelity(reference, scan, view, spoil(scan.live[view])) > 0.98


def test_blank_frames_and_repeats_are_never_matches(scan):
    spoiled = sim.repeat_frames(with_blanks(scan.training["mr0"]), 16)
    reference = streamgate.fit(scan.training | {"mr0": spoiled})
    for result in gated(reference, "us1", scan.live["us1"]):
        frames = spoiled.frames[[match.index for match in result.matches["mr0"]]]
        assert frames.any((1, 2)).all() and len(np.unique(frames, axis=0)) == 3


def test_pixels_outside_the_roi_do_not_matter(scan):
    clip, roi = scan.training["mr0"], {"mr0": ((20, 120), (10, 128))}
    frames = clip.frames.astype(float)
    frames[:, :20] = np.nan
    references = [streamgate.fit({"mr0": c}, roi=roi) for c in (clip, replace(clip, frames=frames))]
    assert references[0].id == references[1].id
    assert fidelity(references[0], scan, "mr0") > 0.99


def test_a_long_clip_is_learned_from_landmarks():
    scan = sim.acquire(6, "mr", size=64, training=200, live=10)
    reference = streamgate.fit(scan.training)
    view = reference.views["mr0"]
    assert len(view.landmarks) < len(view.clip) / 2
    assert np.corrcoef(view.amplitude, scan.truth(view.clip.times)[:, 0])[0, 1] > 0.995


@pytest.mark.parametrize(
    "spoil, status, words",
    [
        (lambda c: c[:10], "too_few_frames", "10 frames"),
        (lambda c: c[:32], "no_breathing", "under two breaths"),
        (lambda c: c[::-1], "time_reversed", "backwards"),
        (lambda c: replace(c, times=0 * c.times), "time_reversed", "stands still"),
        (lambda c: replace(c, frames=0 * c.frames), "no_breathing", "blank"),
        (lambda c: replace(c, frames=c.frames[[0] * len(c)]), "no_breathing", "changes"),
        (lambda c: replace(c, frames=c.frames[:, :9]), "no_breathing", "16 rows"),
        (lambda c: replace(c, frames=c.frames * np.nan), "not_finite", "frame 0"),
        (lambda c: sim.acquire(1, "mr", holds=[(-5, 99, 0)]).training["mr0"], "no_breathing", ""),
    ],
)
def test_a_window_that_cannot_be_learned_gets_its_reason(scan, spoil, status, words):
    with pytest.raises(FitError, match=f"'liver'.*{words}") as raised:
        streamgate.fit({"liver": spoil(scan.training["mr0"])})
    assert raised.value.status == status


@pytest.mark.parametrize(
    "call, words",
    [
        (lambda c: streamgate.fit({}), "one or more clips"),
        (lambda c: streamgate.fit(c), "one or more clips"),
        (lambda c: streamgate.fit({"a/b": c}), "view name"),
        (lambda c: streamgate.fit({"a": c}, method="pca"), "self-aligning"),
        (lambda c: streamgate.fit({"a": c}, roi={"b": ()}), "roi names"),
        (lambda c: streamgate.fit({"a": c}, roi={"a": ((0, 999), (0, 99))}), "roi must"),
        (lambda c: streamgate.fit({str(i): c for i in range(300)}), "at most"),
        (lambda c: Clip(c.frames, c.times[1:]), "times must have shape"),
        (lambda c: Clip(c.frames, c.times, inhale=(0, 0)), "direction"),
        (lambda c: Clip(c.frames, c.times, spacing=(1, -1)), "positive"),
        (lambda c: Clip(np.zeros((4, 64, 64, 3)), range(4)), "grey"),
        (lambda c: Clip(c.frames * 1j, c.times), "real numbers"),
    ],
)
def test_a_wrong_argument_is_named(scan, call, words):
    with pytest.raises(InputError, match=words):
        call(scan.training["mr0"])


def test_slices_that_take_turns_slowly_are_not_pulled_together():
    scan = sim.acquire(1, "mr " * 8, fps=1, training=60, size=64, timing="interleaved")
    for view in streamgate.fit(scan.training).views.values():
        assert np.corrcoef(view.amplitude, scan.truth(view.clip.times)[:, 0])[0, 1] > 0.99


def test_a_blank_frame_does_not_disturb_the_next_coordinates(scan):
    reference, live = streamgate.fit(scan.training), scan.live["mr0"]
    rest = int(scan.truth(live.times[5:-5])[:, 0].argmin()) + 5
    blanked = replace(live, frames=live.frames * (np.arange(len(live)) != rest)[:, None, None])
    clean, spoiled = (gated(reference, "mr0", clip)[rest + 1] for clip in (live, blanked))
    assert spoiled.coordinate == pytest.approx(clean.coordinate, abs=0.03)


@pytest.mark.parametrize("softness, pixels", [(0.01, 8), (1.5, 8), (1.5, 3)])
def test_a_lone_edge_is_followed_the_right_way_up(softness, pixels):
    times, rows = np.arange(500) / 10, np.arange(64)[:, None]
    depth = np.sin(np.pi * times / 4.1) ** 4
    edge = np.tanh((rows - 28 - pixels * depth[:, None, None]) / softness / 2)
    frames = 115 + 85 * edge + np.random.default_rng(1).normal(0, 3, (500, 64, 64))
    clip = Clip(frames, times, inhale=(1, 0))
    results = gated(streamgate.fit({"edge": clip[:300]}), "edge", clip[300:])
    assert np.corrcoef([result.amplitude for result in results], depth[300:])[0, 1] > 0.95


def test_frames_stamped_in_bursts_are_learned(scan):
    clip = scan.training["mr0"]
    stamps = clip.times[2::3].repeat(3) + 1e-4 * (np.arange(len(clip)) % 3)
    assert fidelity(streamgate.fit({"mr0": replace(clip, times=stamps)}), scan, "mr0") > 0.99


def test_the_depth_follows_the_diaphragm_where_the_lagging_belly_fills_the_slice():
    scan = sim.acquire(2, "mr " * 30, size=96)
    clip = scan.render("mr5", np.arange(160) / 8)
    amplitude = streamgate.fit({"mr5": clip}).views["mr5"].amplitude
    assert np.corrcoef(amplitude, scan.truth(clip.times)[:, 0])[0, 1] > 0.995


def test_thick_slices_do_not_turn_the_motion_across_them():
    view = streamgate.fit(sim.acquire(3, "vol", live=1).training).views["vol0"]
    assert view.decided and abs(view.direction[0]) < 0.3
