from dataclasses import replace

import av
import numpy as np
import pytest
from gated import column, person, run

import streamgate
import streamgate_sim as sim
from streamgate import Gate

RNG = np.random.default_rng(0)


def through_h264(frames):
    encoder, decoder = av.CodecContext.create("libx264", "w"), av.CodecContext.create("h264", "r")
    (encoder.height, encoder.width), encoder.pix_fmt = frames.shape[1:], "yuv420p"
    encoder.framerate, encoder.gop_size, scale = 25, 12, 255 / frames.max()
    images = [av.VideoFrame.from_ndarray(np.uint8(f * scale), "gray") for f in frames]
    packets = [packet for image in [*images, None] for packet in encoder.encode(image)]
    decoded = [image for packet in [*packets, None] for image in decoder.decode(packet)]
    return np.array([image.to_ndarray(format="gray") for image in decoded]) / scale


GRABBERS = {
    "noise": lambda held, _: held + RNG.normal(0, 0.02 * held.mean(), held.shape),
    "flicker": lambda held, _: held * RNG.normal(1, 0.03, (len(held), 1, 1)),
    "jitter": lambda held, _: (
        held + RNG.uniform(0, 0.3, (len(held), 1, 1)) * np.gradient(held, axis=2)
    ),
    "h264": lambda held, _: through_h264(held),
    "cine loop": lambda held, three: three[np.arange(len(held)) % 3],
}


@pytest.mark.parametrize("grabber", GRABBERS)
@pytest.mark.parametrize("name", ["liver_a", "liver_c"])
def test_a_real_scan_that_freezes_at_exhale_shuts_the_gate(data, name, grabber):
    with np.load(data / "mr" / f"{name}.npz") as file:
        clip = streamgate.Clip(np.float32(file["frames"]), file["times"], inhale=(1, 0))
    gate, live = Gate(streamgate.fit({name: clip[:120]})), clip[120:180]
    at = 3 + int(np.argmax(column(run(Gate(gate.reference), {name: live}), "open")[3:]))
    frames, held = live.frames.copy(), live.frames[[at] * (len(live) - at)]
    frames[at:] = GRABBERS[grabber](held, live.frames[at - 2 : at + 1])
    results = run(gate, {name: replace(live, frames=frames)})[at + 7 :]
    assert not column(results, "open").any() and "frozen" in column(results, "status")


@pytest.mark.parametrize("level", [0.0, 0.5, 0.9])
@pytest.mark.parametrize("view", ["mr0", "us1"])
def test_a_true_hold_is_not_frozen(view, level):
    scan, reference = person("mr us")
    held = replace(scan, breathing=replace(scan.breathing, holds=[sim.Hold(36, 15, level)]))
    results = [r for r in run(Gate(reference), {view: held.live[view]}) if 39 < r.time < 50]
    assert np.mean(column(results, "status") == "ok") > 0.97


def test_slow_deep_breaths_are_not_frozen():
    scan = sim.acquire(2, "mr", live=30, rate=8, depth=25, fps=10)
    results = run(Gate(streamgate.fit(scan.training)), scan.live)
    assert "frozen" not in column(results, "status")


def test_a_scan_that_is_replayed_in_a_loop_is_no_cine_loop():
    scan, reference = person()
    live = scan.live["mr0"]
    twice = streamgate.Clip(np.vstack([live.frames] * 2), np.r_[live.times, live.times + 30])
    assert "frozen" not in column(run(Gate(reference), {"mr0": twice}), "status")
