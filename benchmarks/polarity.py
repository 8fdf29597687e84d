"""Without `inhale`: how often the amplitude is upside down, and how often polarity stays unknown.

usage: polarity.py [DATA_FOLDER] [--people N]

Simulated people alternate between MR and ultrasound and between regular and irregular breathing,
and are turned by a multiple of 90 degrees. Real scans are cut into windows of 30 s.
"""

import argparse
from pathlib import Path

import numpy as np

import streamgate
import streamgate_sim as sim

WINDOW = 30.0


def simulated(people):
    for seed in range(1000, 1000 + people):
        scan = sim.acquire(seed, ("mr", "us")[seed % 2], variation=(0.1, 0.3)[seed // 2 % 2])
        (clip,) = scan.training.values()
        yield np.rot90(clip.frames, seed // 4, (1, 2)), clip.times, scan.truth(clip.times)[:, 0]


def recorded(folder):
    for path in sorted((folder / "mr").glob("*.npz")):
        with np.load(path) as file:
            frames, times, navigator = file["frames"], file["times"], file["navigator"]
        for start in np.arange(times[0], times[-1] - WINDOW, WINDOW / 3):
            part = (times >= start) & (times < start + WINDOW)
            yield frames[part], times[part], navigator[part]


def count(name, windows):
    outcomes = []
    for frames, times, depth in windows:
        view = streamgate.fit({"view": streamgate.Clip(frames, times, breathing="free")}).views[
            "view"
        ]
        upright = np.corrcoef(view.amplitude, depth)[0, 1] > 0
        outcomes.append("unknown" if view.polarity == "unknown" else upright)
    print(
        f"{name}: {len(outcomes)} windows, {outcomes.count(False)} upside down (target 0), "
        f"{outcomes.count('unknown')} unknown (target under 10% of ordinary breathers)"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="?")
    parser.add_argument("--people", type=int, default=100)
    args = parser.parse_args()
    count("simulated", simulated(args.people))
    if args.data:
        count("real MR", recorded(args.data))
