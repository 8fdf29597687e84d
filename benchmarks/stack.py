"""What the default bins of `streamgate stack` show of people who breathe irregularly.

Simulated slices, taken one after another on one clock, go through the command. The depth that a
slice shows is that of the noise-free picture which fits it best.

  span   the mean depth of the highest bin less that of the lowest, beside the true range from the
         5th to the 95th percentile; the target is within 1 mm
  step   the mean difference in depth between neighbouring slices; the target is half the peer's
  edges  the steepness of moving edges over that of the noise-free picture, beside the plain mean
         of a bin's frames

The peer sorts each slice by its first principal component, scaled to that slice's own range, and is
told the true sign.
"""

import argparse
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import nibabel
import numpy as np
from scipy.optimize import least_squares
from sklearn.decomposition import PCA

import streamgate_sim

HEIGHTS = np.array([0, 1, 2, 3, 4, 3, 2, 1]) / 4  # of the default bins


def stacked(clips):
    """(bins, slices, rows, columns), with the slices in the order of `clips`."""
    with tempfile.TemporaryDirectory() as folder:
        files, output = [Path(folder, f"{view}.npz") for view in clips], Path(folder, "stack.nii")
        for file, clip in zip(files, clips.values(), strict=True):
            known = {key: getattr(clip, key) for key in ("frames", "times", "affine", "clock")}
            np.savez(file, **known)
        command = [sys.executable, "-m", "streamgate", "stack", *files, "-o", output]
        subprocess.run(command, check=True, capture_output=True)
        return nibabel.load(output).get_fdata().T


def pca_bins(clip, depth):
    """For each bin, (its nearest frame, the mean of its frames)."""
    signal = PCA(1, random_state=0).fit_transform(clip.frames.reshape(len(clip), -1).astype("f4"))
    signal = signal[:, 0] * np.sign(np.corrcoef(signal[:, 0], depth)[0, 1])
    low, high = np.percentile(signal, [5, 95])
    for index, height in enumerate(HEIGHTS):
        wrong_way = 0 < height < 1 and (np.gradient(signal) > 0) != (index < 4)
        away = abs((signal - low) / (high - low) - height) + 9 * wrong_way
        yield clip.frames[away.argmin()], clip.frames[away <= max(1 / 8, away.min())].mean(axis=0)


def shown(camera, image, start):
    """(the depth in mm that `image` shows, the steepness of its moving edges over the truth's)."""

    def picture(state):
        return camera(np.array([*state[:2], 0.4]), np.random.default_rng(0)).astype(float)

    def misfit(state):
        return (state[2] * picture(state) + state[3] - image).ravel()

    guess = np.array([start + 100, start / 3 + 100, 1, 0])  # offset, as the steps are relative
    fitted = least_squares(lambda x: misfit(x - [100, 100, 0, 0]), guess, diff_step=3e-3, xtol=1e-4)
    state = fitted.x - [100, 100, 0, 0]
    true = state[2] * picture(state)
    moving = abs(picture(state + np.array([1, 0, 0, 0])) - picture(state))
    moving = moving > np.percentile(moving, 99)
    ours, theirs = (np.gradient(each, axis=0)[moving] for each in (image.astype(float), true))
    return state[0], ours @ theirs / (theirs @ theirs)


def measure(seed, slices, seconds, variation):
    scan = streamgate_sim.acquire(seed, "mr " * slices, training=seconds, variation=variation)
    clips = scan.training
    depths = [scan.truth(clip.times)[:, 0] for clip in clips.values()]
    low, high = np.percentile(depths, [5, 95])
    volumes, rows = stacked(clips), []
    for place, (view, clip) in enumerate(clips.items()):
        if not volumes[:, place].any():  # the fit refused it
            continue
        camera = replace(scan.views[view], noise=0, flicker=0).camera((0, 0, 0))
        peers = pca_bins(clip, depths[place])
        rows.append(
            [
                [shown(camera, image, low + height * (high - low)) for image in (ours, *theirs)]
                for ours, theirs, height in zip(volumes[:, place], peers, HEIGHTS, strict=True)
            ]
        )
    (ours, peer, _), (edges, _, plain) = np.transpose(rows, (3, 2, 1, 0))
    span, (step, peer_step) = np.ptp(ours.mean(axis=1)), abs(np.diff([ours, peer])).mean((1, 2))
    print(
        f"{seed:>4} {span:>6.1f} {high - low:>6.1f} {span - high + low:>+6.1f}"
        f" {step:>7.2f} {peer_step:>6.2f} {step / peer_step:>6.2f}"
        f" {edges.mean():>7.2f} {plain.mean():>6.2f} {slices - len(rows):>6}",
        flush=True,
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3])
    parser.add_argument("--slices", type=int, default=30)
    parser.add_argument("--seconds", type=float, default=20, help="of imaging for each slice")
    parser.add_argument("--variation", type=float, default=0.3, help="between breaths")
    given = parser.parse_args()
    print("seed   span   true  error    step    PCA  ratio   edges  plain  blank")
    for seed in given.seeds:
        measure(seed, given.slices, given.seconds, given.variation)
