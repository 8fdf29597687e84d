"""How well a real view that was trained at another time places a target, and what it admits to.

Each liver scan is cut into four windows. The target is marked in one, the lower part of the picture
is learned from another as a second view, and that view then places the target in a third. The
yardstick is the target's match in the whole picture, which is not ground truth.
"""

import argparse
from itertools import permutations
from pathlib import Path

import numpy as np

import streamgate

VESSELS = {"liver_a": (88, 77), "liver_b": (90, 77), "liver_c": (58, 117)}  # at end-exhale
SPACING, WINDOW, LOWER = (1.818, 1.818), 120, 60  # mm, frames, and the second view's first row


def follow(reference: streamgate.Reference, view: str, clip: streamgate.Clip) -> list:
    gate = streamgate.Gate(reference)
    frames = zip(clip.frames, clip.times, strict=True)
    return [gate.process(view, *frame).targets["vessel"] for frame in frames]


def measure(path: Path, clock: str | None) -> list[tuple[float, float]]:
    """(miss, stated error) in mm for each frame. With a clock, one window follows the other."""
    scan, rows = np.load(path), []
    whole, lower = (
        streamgate.Clip(scan["frames"][:, top:], scan["times"], SPACING, (1, 0), clock)
        for top in (0, LOWER)
    )
    windows = [slice(i * WINDOW, (i + 1) * WINDOW) for i in range(4)]
    targets = {"vessel": streamgate.Target("whole", VESSELS[path.stem], "exhale")}
    for a, b in permutations(range(4), 2):
        if clock is None or abs(a - b) == 1:
            live = windows[max({*range(4)} - {a, b})]
            clips = {"whole": whole[windows[a]], "lower": lower[windows[b]]}
            reference = streamgate.mark(streamgate.fit(clips), targets)
            seen = follow(reference, "whole", whole[live])
            for ours, true in zip(follow(reference, "lower", lower[live]), seen, strict=True):
                rows.append((np.linalg.norm(np.subtract(ours.offset, true.offset)), ours.error))
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of real scans")
    folder = parser.parse_args().data / "mr"
    for label, clock in ("straight after", "lab"), ("not linked", None):
        rows = [row for name in VESSELS for row in measure(folder / f"{name}.npz", clock)]
        miss, stated = np.transpose(rows)
        print(
            f"{label:15} mean {miss.mean():.1f} mm, 95% within {np.percentile(miss, 95):.1f}; "
            f"stated {np.median(stated):.1f} mm, which holds for {np.mean(miss <= stated):.0%}"
        )


if __name__ == "__main__":
    main()
