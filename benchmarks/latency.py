"""Frame sent to result received over loopback, beside a bare ZeroMQ relay of the same frames."""

import argparse
import itertools
import tempfile
import time
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

import loopback
import numpy as np

import streamgate
import streamgate_sim
from streamgate.data import Frame
from streamgate.protocols import wire

CASES = {"256x256": ("mr mr", (256, 256)), "480x640": ("us us", (480, 640))}
TRAINING, FPS = 20.0, 8.0
LIVE_FPS, LIVE_SECONDS = 100, 10  # played to and fro between two end-exhales, so it never jolts


class Scene:
    """Two views with a saved reference. The first one streams live."""

    def __init__(self, views: str, size: tuple[int, int], folder: Path) -> None:
        scan = streamgate_sim.acquire(
            0, views, timing="interleaved", training=TRAINING, size=size, fps=FPS
        )
        self.training = {view: replace(c, inhale=(1, 0)) for view, c in scan.training.items()}
        self.view, self.other = self.training
        self.reference = folder / "reference.npz"
        streamgate.fit(self.training).save(self.reference)
        times = TRAINING + np.arange(LIVE_SECONDS * LIVE_FPS) / LIVE_FPS
        early, late = np.split(scan.truth(times)[:, 0], 2)
        self.live = scan.render(self.view, times[early.argmin() : len(early) + late.argmin()])
        self._seq = itertools.count()

    def pixels(self, now: float) -> np.ndarray:
        last = len(self.live) - 1
        return self.live.frames[abs(round(now * LIVE_FPS) % (2 * last) - last)]

    def message(self) -> list[Any]:
        now, clip = time.monotonic(), self.live
        frame = Frame(self.view, next(self._seq), now, self.pixels(now), clip.spacing, clip.inhale)
        return wire.encode_frame(frame)


def while_fitting(
    scene: Scene, link: loopback.Link, relay: loopback.Link, rate: float, seconds: float
) -> np.ndarray:
    """(n, 2) latencies of the live view and of the relay, while the other is fitted on and on."""
    clip, found = scene.training[scene.other], []
    with streamgate.Control(link.results.status["control"]) as control:
        for lap in range(100):
            control.retrain(scene.other)
            for i, at in enumerate((clip.times + lap * TRAINING).tolist()):
                frame = Frame(scene.other, i, at, clip.frames[i], clip.spacing, clip.inhale)
                link.time(wire.encode_frame(frame))
            link.results.drain()
            link.results.next(b"status/")  # a fit starts with the status that follows its window
            while link.results.status["views"][scene.other]["progress"] == 1:
                found.append([])
                for each in link, relay:
                    time.sleep(0.5 / rate)
                    found[-1].append(each.time(scene.message())[0])
            if len(found) >= rate * seconds:
                break
    return np.array(found)


def measure(name: str, scene: Scene, seconds: float) -> None:
    options = "--reference", scene.reference, "--training", TRAINING, "--latency", 0.2
    statuses: Counter[str] = Counter()

    def through_service(_: int) -> float:
        latency, result = service.time(scene.message())
        statuses[result["status"]] += 1
        return latency

    with loopback.service(*options) as service, loopback.relay() as relay:
        probes = {"relay": lambda _: relay.time(scene.message())[0], "service": through_service}
        loopback.in_turn(probes, 100, 0.3)
        for rate in 30, 100:
            found = loopback.in_turn(probes, rate, seconds * (1.5 if rate == 30 else 0.75))
            bare, ours = (1e6 * np.percentile(found[key], [50, 99]) for key in probes)
            for label, i, target in ("median", 0, 1.5), ("99th", 1, 2):
                print(
                    f"{name} {rate:3}/s {label:14} {ours[i]:6.0f} us, relay {bare[i]:6.0f} us "
                    + loopback.verdict(ours[i] / bare[i], target)
                )
        busy, beside = 1e6 * np.percentile(
            while_fitting(scene, service, relay, 100, seconds), 99, 0
        )
        print(
            f"{name} 100/s {'99th, fitting':14} {busy:6.0f} us, relay {bare[1]:6.0f} us "
            + loopback.verdict(busy / bare[1], 3)
            + f"; the relay meanwhile took {beside:.0f} us"
        )
        print(f"{name} statuses: {dict(statuses)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=10, help="for each row, roughly")
    parser.add_argument("--size", choices=CASES, help="only this one")
    arguments = parser.parse_args()
    for name in [arguments.size] if arguments.size else CASES:
        with tempfile.TemporaryDirectory() as folder:
            measure(name, Scene(*CASES[name], Path(folder)), arguments.seconds)


if __name__ == "__main__":
    main()
