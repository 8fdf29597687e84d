"""Gate a whole treatment through drift: frames trusted, a target's error, memory and latency."""

import argparse
from collections import Counter
from dataclasses import replace
from time import perf_counter

import numpy as np
import psutil

import streamgate
import streamgate_sim
from streamgate_sim.targets import Vessel

TRAINING, MARGIN = 40.0, 3.0
PARTS = 6  # of the treatment, of which the first and the last are compared


def treat(seed: int, views: str, minutes: float, drift: float, fps: float) -> None:
    """The vessel is marked in the first view, and only the last one runs after training."""
    scan = streamgate_sim.acquire(
        seed, views, timing="simultaneous", training=TRAINING, fps=fps, variation=0.15
    )
    scan = replace(scan, breathing=replace(scan.breathing, drift=drift / minutes))
    home, live = next(iter(scan.views)), list(scan.views)[-1]
    vessel = Vessel(scan, home)
    reference = streamgate.fit(scan.training)
    for name, view in reference.views.items():  # as an operator would, where the shape is unclear
        if not reference.views[name].decided:
            upright = np.corrcoef(view.amplitude, scan.truth(view.clip.times)[:, 0])[0, 1] > 0
            reference = reference.confirm(name) if upright else reference.flip(name)
    reference = streamgate.mark(reference, {"vessel": vessel.target(0.0)})
    gate = streamgate.Gate(reference, rule=streamgate.TargetWindow("vessel", MARGIN))

    times = TRAINING + np.arange(round(60 * minutes * fps)) / fps
    rows, statuses, memory = np.zeros((len(times), 5)), Counter[str](), []
    for part in np.array_split(np.arange(len(times)), PARTS):
        for i, pixels in zip(part, scan.frames(live, times[part]), strict=True):
            start = perf_counter()
            result = gate.process(live, pixels, times[i])
            seconds, found = perf_counter() - start, result.targets["vessel"]
            rows[i] = *found.point, found.error, result.open, seconds
            statuses[result.status.value] += 1
        memory.append(psutil.Process().memory_info().rss / 2**20)

    truth, spacing = vessel.at(times), reference.views[home].clip.spacing
    errors = np.linalg.norm((rows[:, :2] - truth) * spacing, axis=1)
    away = np.linalg.norm((truth - reference.targets["vessel"].planned[1:]) * spacing, axis=1)
    first, *_, last = np.array_split(np.c_[errors, 1e6 * rows[:, 4]], PARTS)
    print(
        f"{views:5} seed {seed} {drift:+.0f} mm: trusted {statuses.pop('ok', 0) / len(times):.1%}, "
        f"error {first[:, 0].mean():.2f} to {last[:, 0].mean():.2f} mm "
        f"({last[:, 0].mean() / first[:, 0].mean():.2f}), "
        f"covered {np.mean(errors <= rows[:, 2]):.0%}, "
        f"farthest while open {away[rows[:, 3] > 0].max():.1f} mm, drift {result.drift:+.1f} mm, "
        f"{np.median(first[:, 1]):.0f} to {np.median(last[:, 1]):.0f} us, "
        f"{memory[0]:.0f} to {memory[-1]:.0f} MB",
        *(f"{count} {status}" for status, count in statuses.most_common()),
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2, 3])
    parser.add_argument("--views", nargs="+", default=["mr", "us", "mr us"])
    parser.add_argument("--minutes", type=float, default=60)
    parser.add_argument("--drift", type=float, default=8, help="mm; odd seeds drift upwards")
    parser.add_argument("--fps", type=float, default=8)
    args = parser.parse_args()
    for views in args.views:
        for seed in args.seeds:
            treat(seed, views, args.minutes, args.drift * (-1) ** seed, args.fps)


if __name__ == "__main__":
    main()
