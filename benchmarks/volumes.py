"""Volumes: their cost by size, their truth on real slices, and what a live one costs the gate.

scale  time and memory beside the views' pixels; neither may grow faster than those
real   a chest slice is called up by its neighbour, and compared with the frame taken with that
live   frame sent to result received, with the volume on and off, beside a bare ZeroMQ relay
"""

import argparse
import tempfile
import time
import tracemalloc
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import loopback
import numpy as np
from scipy import ndimage

import streamgate
import streamgate_sim
from streamgate.data import Frame
from streamgate.protocols import wire

SIZES = [("mr", 16, 128), ("mr", 40, 256), ("us3d", 3, 120), ("us3d", 3, 256)]  # us3d halves it
READER = "import streamgate, sys\nfor volume in streamgate.VolumeSubscriber(sys.argv[1]): pass"


def scale(_):
    streamgate.Volumes(streamgate.fit(streamgate_sim.acquire(0, size=64).training))  # compiles
    for kind, count, size in SIZES:
        scan = streamgate_sim.acquire(1, f"{kind} " * count, training=20, size=size, fps=4)
        reference = streamgate.fit(scan.training)
        pixels = sum(clip.frames[0].size for clip in scan.training.values())
        start = time.perf_counter()
        volumes = streamgate.Volumes(reference)
        times = [time.perf_counter()]
        for amplitude in np.linspace(0, 1, 15):
            volumes.at(amplitude=amplitude, direction=1)
            times.append(time.perf_counter())
        tracemalloc.start()
        volumes = streamgate.Volumes(reference)
        kept, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        prepared, each = times[0] - start, np.median(np.diff(times))
        shape = "x".join(map(str, next(iter(scan.training.values())).frames.shape[1:]))
        print(
            f"{count:2} of {shape:11} prepared in {prepared:4.1f} s ({1e6 * prepared / pixels:.1f} "
            f"us a pixel), a volume in {1e3 * each:5.1f} ms ({1e9 * each / pixels:.0f} ns), holds "
            f"{kept / 1e6:4.0f} MB ({kept / pixels:.0f} B), at most {peak / 1e6:4.0f} MB",
            flush=True,
        )


def _offset(image, true, moving):
    """Pixels down from `true`, by Lucas-Kanade steps with a gain and an offset."""
    image, true = (ndimage.gaussian_filter(each.astype(float), 1.5) for each in (image, true))
    causes = np.c_[np.gradient(true, axis=0)[moving], true[moving], np.ones(moving.sum())]
    offset = 0.0
    for _ in range(5):
        slope, gain, _ = np.linalg.lstsq(
            causes, ndimage.shift(image, (-offset, 0), order=1)[moving]
        )[0]
        offset -= slope / gain
    return offset


def real(arguments):
    slices = [dict(np.load(arguments.data / f"mr/lung_slice{n}.npz")) for n in (1, 2)]
    for driver, other in slices, slices[::-1]:
        # No clock ties them, and the frames that are scored are new to both.
        clips = [streamgate.Clip(s["frames"], s["times"], inhale=(1, 0)) for s in (driver, other)]
        placed = replace(clips[1], affine=np.eye(4))
        reference = streamgate.fit({"driver": clips[0][:100], "other": placed[:100]})
        gate, volumes, frames = (
            streamgate.Gate(reference),
            streamgate.Volumes(reference),
            placed.frames,
        )
        even = frames / frames.mean(axis=(1, 2), keepdims=True)
        change = abs(np.tensordot(other["navigator"] - other["navigator"].mean(), even, 1))
        change[: len(change) // 2] = 0  # the diaphragm and liver are in the lower half
        change[:, : len(change.T) // 3] = 0  # and behind the chest wall
        moving, rows = change > np.percentile(change, 99), []
        for i in range(100, 200):
            result = gate.process("driver", driver["frames"][i], driver["times"][i])
            shown = np.nan_to_num(volumes.at(result).voxels[0])
            images = shown, frames[result.matches["other"][0].index], frames[:100].mean(axis=0)
            rows.append([abs(_offset(image, frames[i], moving)) for image in images])
        mean, most = np.mean(rows, axis=0), np.percentile(rows, 95, axis=0)
        for name, each, worst in zip(
            ("volume", "best match", "mean image"), mean, most, strict=True
        ):
            print(f"{name:10}: moving edges off by {each:.2f} pixels, 95% within {worst:.2f}")


def live(arguments):
    scan = streamgate_sim.acquire(0, "mr " * 40, training=20, fps=5)
    clip = scan.render("mr0", 900 + np.arange(round(30 * arguments.seconds)) / 30)
    for count in 2, 10, 40:
        with tempfile.TemporaryDirectory() as folder, ExitStack() as running:
            saved, url = Path(folder, "reference.npz"), loopback.free_url()
            streamgate.fit(dict(list(scan.training.items())[:count])).save(saved)
            contexts = {
                "relay": loopback.relay(),
                "off": loopback.service("--reference", saved),
                "on": loopback.service("--reference", saved, "--volume", url),
            }
            links = {name: running.enter_context(each) for name, each in contexts.items()}
            running.enter_context(loopback.process("-c", READER, url))
            while links["on"].results.next(b"status/")[0]["outputs"]["volume"] != "ok":
                pass

            def probe(link):
                def send(i):
                    frame = Frame("mr0", i, time.monotonic(), clip.frames[i], inhale=(1, 0))
                    return link.time(wire.encode_frame(frame))[0]

                return send

            probes = {name: probe(link) for name, link in links.items()}
            found = loopback.in_turn(probes, 30, arguments.seconds)
        bare, off, on = (np.percentile(found[name][30:], [50, 99]) for name in links)
        for label, at in ("median", 0), ("99th", 1):
            print(
                f"{count:2} views, {label:6}: relay {1e6 * bare[at]:4.0f} us, "
                f"volume off {off[at] / bare[at]:.2f}x, on {on[at] / bare[at]:.2f}x"
            )


if __name__ == "__main__":
    parts = {"scale": scale, "real": real, "live": live}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--seconds", type=float, default=20, help="for each row of live")
    parser.add_argument("data", type=Path, nargs="?", help="the folder of real scans, for real")
    given = parser.parse_args()
    if given.part == "real" and given.data is None:
        parser.error("real needs the folder of real scans")
    parts[given.part](given)
