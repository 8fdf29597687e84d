"""What a target costs: for a frame beside template matching, and to mark beside the fit."""

from collections.abc import Callable
from time import perf_counter

import cv2
import numpy as np

import streamgate
import streamgate_sim
from streamgate_sim.targets import Vessel

CASES = {"mr 128x128": ("mr", 128), "mr 256x256": ("mr", 256), "us 480x640": ("us", (480, 640))}
RADIUS, SEARCH = 15.0, (30.0, 15.0)  # mm: of the template, and the breath's reach along each axis
ROUNDS = 9


def template_matcher(frame: np.ndarray, target: streamgate.Target, spacing: tuple) -> Callable:
    """cv2.matchTemplate in a window around the target, with a sub-pixel peak."""
    centre, half = np.round(target.point).astype(int), np.round(np.divide(RADIUS, spacing))

    def box(reach: np.ndarray) -> tuple[slice, ...]:
        return tuple(map(slice, np.int64(centre - reach).clip(0), np.int64(centre + reach + 1)))

    window = box(half + np.round(np.divide(SEARCH, spacing)))
    template = frame[box(half)].astype(np.float32)

    def match(pixels: np.ndarray, _: float) -> tuple[float, float]:
        score = cv2.matchTemplate(np.float32(pixels[window]), template, cv2.TM_CCOEFF_NORMED)
        j, i = cv2.minMaxLoc(score[1:-1, 1:-1])[3]
        (_, up, _), (left, peak, right), (_, down, _) = score[i : i + 3, j : j + 3].tolist()
        return (
            i + 0.5 * (up - down) / (up - 2 * peak + down),
            j + 0.5 * (left - right) / (left - 2 * peak + right),
        )

    return match


def seconds(function: Callable, *arguments: object) -> float:
    start = perf_counter()
    function(*arguments)
    return perf_counter() - start


def measure(name: str, kind: str, size: int | tuple[int, int]) -> None:
    scan = streamgate_sim.acquire(4, kind, size=size, fps=10, live=15)
    (view, live), target = *scan.live.items(), Vessel(scan, f"{kind}0").target(0.0)
    plain = streamgate.fit(scan.training)
    marked = streamgate.mark(plain, {"vessel": target})
    match = template_matcher(scan.training[view].frames[0], target, live.spacing)

    def per_frame(process: Callable) -> float:
        frames = zip(live.frames, live.times.tolist(), strict=True)
        return float(np.median([seconds(process, *frame) for frame in frames]))

    def gated(reference: streamgate.Reference) -> float:
        gate = streamgate.Gate(reference)
        return per_frame(lambda pixels, time: gate.process(view, pixels, time))

    rounds = [(gated(marked) - gated(plain), per_frame(match)) for _ in range(ROUNDS)]
    ours, theirs = 1e6 * np.median(rounds, 0)
    fit = min(seconds(streamgate.fit, scan.training) for _ in range(3))
    mark = min(seconds(streamgate.mark, plain, {"vessel": target}) for _ in range(3))
    print(
        f"{name}: a target {ours:.0f} us, matchTemplate {theirs:.0f} us = {ours / theirs:.2f} "
        f"(0.5); mark {mark:.2f} s, fit {fit:.2f} s = {mark / fit:.2f} (1)"
    )


if __name__ == "__main__":
    cv2.setNumThreads(1)
    for name, case in CASES.items():
        measure(name, *case)
