"""Matching error across views, beside the published method and PCA, and what each step adds.

usage: accuracy.py [DATA_FOLDER] [--seeds N ...] [--steps] [--only NAME]

The error is the mean distance in true breathing state between a live frame and its match, in mm.
DATA_FOLDER/mr holds .npz files with `frames`, `times` and a `navigator`, feet down. Each is cut
into an upper and a lower view that share no pixel; the error is then in the navigator's unit.
"""

import argparse
from contextlib import nullcontext
from dataclasses import replace
from itertools import permutations
from pathlib import Path
from unittest.mock import patch

import numpy as np
from scipy import ndimage

import streamgate
import streamgate_sim as sim
from streamgate.imaging import registration
from streamgate.manifold import joint
from streamgate.reference.fit import embedding, fitting, simultaneity, view_model
from streamgate.respiration.lead import leads

IRREGULAR = {"variation": 0.3, "drift": 1.0}
CASES = {
    "MR, sequential": ("mr mr mr", {}),
    "MR, sequential, irregular": ("mr mr mr", IRREGULAR),
    "MR, interleaved, irregular": ("mr mr mr", {"timing": "interleaved", **IRREGULAR}),
    "US, sequential": ("us us", {}),
    "US, sequential, irregular": ("us us", IRREGULAR),
    "US and MR, sequential": ("us mr", {}),
    "US and MR, simultaneous, irregular": ("us mr", {"timing": "simultaneous", **IRREGULAR}),
}


def first_component(frames):
    """A function from frames to their score on the first principal component of `frames`."""

    def flat(images):
        step = max(max(images.shape[-2:]) // 32, 1)
        small = ndimage.uniform_filter(images.astype(np.float32), 2 * step, axes=(-2, -1))
        small = small[..., ::step, ::step].reshape(len(images), -1)
        return small / small.mean(1, keepdims=True)

    mean = flat(frames).mean(0)
    axis = np.linalg.svd(flat(frames) - mean, full_matrices=False)[2][0]
    return lambda images: (flat(images) - mean) @ axis


def image_variance(images, *arguments):
    """Motion in which every patch follows the images' first principal component."""
    found = registration.register(images, *arguments)
    course = registration.standardised(first_component(images)(images))
    main = np.tensordot(course, found.shifts, 1) / len(course)
    return found._replace(course=course, shifts=course[:, None, None] * main)


# What to patch, and with what, to leave one step of the default out.
STEPS = {
    "motion": (view_model, "register", image_variance),
    "heartbeat": (view_model, "without_heartbeat", lambda depth, *_: depth),
    "lead": (fitting, "LEAD_WEIGHT", 0.0),
    "mm": (embedding, "MM_ERROR", 1e3),
    "handover": (simultaneity, "handovers", lambda spans: []),
    "overlap": (fitting, "overlaps", lambda *_: []),
    "joint solve": (joint, "anchored", lambda root, anchor, strength: anchor),
}


def ours(training, live, truth, method="anchored"):
    gate = streamgate.Gate(streamgate.fit(training, method=method))
    results = {v: list(map(gate.process, [v] * len(c), c.frames, c.times)) for v, c in live.items()}
    matches = {
        (a, b): [r.matches[b][0].index for r in results[a]] for a, b in permutations(live, 2)
    }
    return {view: [r.amplitude for r in found] for view, found in results.items()}, matches


def with_lead(values, times, weight):
    """The values as complex places, with our second coordinate as the imaginary part."""
    return values + 1j * weight * leads(values, times, fitting.LEAD_LAG)


def pca(training, live, truth, lead=0.0):
    """Favoured: it takes its sign from the truth."""
    learned, amplitude = {}, {}
    for view, clip in training.items():
        project = first_component(clip.frames)
        score = project(clip.frames)
        unit = score.std() * np.sign(np.corrcoef(score, truth(clip.times)[:, 0])[0, 1])
        learned[view], amplitude[view] = score / unit, project(live[view].frames) / unit
    then = {view: with_lead(learned[view], clip.times, lead) for view, clip in training.items()}
    now = {view: with_lead(amplitude[view], clip.times, lead) for view, clip in live.items()}
    pairs = permutations(live, 2)
    return amplitude, {(a, b): abs(now[a][:, None] - then[b]).argmin(1) for a, b in pairs}


def score(method, training, live, truth):
    amplitude, matches = method(training, live, truth)
    errors = [
        np.linalg.norm(truth(live[a].times) - truth(training[b].times[index]), axis=1).mean()
        for (a, b), index in matches.items()
    ]
    # The size of r: a view of unknown polarity may be upside down, and polarity.py counts those.
    r = [np.corrcoef(amplitude[v], truth(clip.times)[:, 0])[0, 1] for v, clip in live.items()]
    return np.mean(errors), np.mean(np.abs(r))


def simulated(views, habits, seeds):
    for seed in seeds:
        # With a clear rest at exhale, so that every ultrasound view's polarity can be decided.
        scan = sim.acquire(seed, views, dwell=2, **habits)
        yield scan.training, scan.live, scan.truth


def recorded(folder, together):
    for path in sorted((folder / "mr").glob("*.npz")):
        with np.load(path) as file:
            frames, times, navigator = file["frames"], file["times"], file["navigator"]
        # Cut at the middle of the motion, so that both halves see some. They share one pixel size.
        change = np.cumsum(np.diff(frames / frames.mean((1, 2), keepdims=True), 1, 0).var(0).sum(1))
        row, third = np.searchsorted(change, change[-1] / 2), len(times) // 3
        upper = streamgate.Clip(frames[:, :row], times, (1, 1), (1, 0), "scanner")
        lower = replace(upper, frames=frames[:, row:])
        second = slice(third) if together else slice(third, 2 * third)
        training = {"upper": upper[:third], "lower": lower[second]}
        if refused := streamgate.fit(training).rejected:
            print(f"{path.stem} is left out: {refused}")
            continue
        yield (
            training,
            {"upper": upper[2 * third :], "lower": lower[2 * third :]},
            lambda at, times=times, navigator=navigator: np.interp(at, times, navigator)[:, None],
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="?")
    parser.add_argument("--seeds", type=int, nargs="+", default=range(100, 104))
    parser.add_argument("--only", default="", help="the cases whose name starts so")
    parser.add_argument("--steps", action="store_true", help="also leave out each step in turn")
    args = parser.parse_args()
    groups = {name: simulated(*case, args.seeds) for name, case in CASES.items()}
    if args.data:
        groups["Real MR, sequential"] = recorded(args.data, together=False)
        groups["Real MR, simultaneous"] = recorded(args.data, together=True)

    columns = {
        "default": (ours, None),
        "self-aligning": (lambda *case: ours(*case, "self-aligning"), None),
        "PCA": (pca, None),
        "PCA with lead": (lambda *case: pca(*case, fitting.LEAD_WEIGHT), None),
    }
    columns |= {f"no {name}": (ours, step) for name, step in STEPS.items() if args.steps}
    print("| Case | r |", " | ".join(columns), "| default / best peer |")
    for name, cases in groups.items():
        if not name.startswith(args.only):
            continue
        scores = []
        for case in cases:
            for method, step in columns.values():
                with patch.object(*step) if step else nullcontext():
                    scores.append(score(method, *case))
        errors, r = np.reshape(scores, (-1, len(columns), 2)).mean(0).T
        cells = " | ".join(f"{error:.2f}" for error in errors)
        print(
            f"| {name} | {r[0]:.3f} | {cells} | {errors[0] / errors[1:4].min():.2f} |", flush=True
        )


if __name__ == "__main__":
    main()
