"""How far the diaphragm jumps between neighbouring slices of a stacked volume.

Thirty simulated slices, taken one after another on one clock, go through `streamgate stack`. The
step is the mean difference in true diaphragm depth between the frames that it puts side by side,
so the dome's own shape does not count. The peer sorts each slice by its first principal component,
scaled to that slice's own range, and is told the true sign.
"""

import argparse
import csv
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from sklearn.decomposition import PCA

import streamgate_sim

SLICES, BINS, TARGET = 30, 8, 0.5
GUIDE = f"mr{SLICES // 2}"


def stacked(files, *options):
    """(volumes, slices) frame indices in the order of `files`, with -1 where a bin is unfilled."""
    output = files[0].with_name("stack.nii")
    command = [sys.executable, "-m", "streamgate", "stack", *files, "-o", output, "--overwrite"]
    subprocess.run([*command, *options], check=True, capture_output=True)
    with output.with_suffix(".csv").open() as file:
        rows = list(csv.DictReader(file))
    views = [file.stem for file in files]
    frames = np.full((len(rows) // SLICES, SLICES), -1)
    for row in rows:
        frames[int(row["volume"]), views.index(row["view"])] = int(row["frame"] or -1)
    return frames


def pca_signal(clip, depth):
    signal = PCA(1, random_state=0).fit_transform(clip.frames.reshape(len(clip), -1).astype("f4"))
    signal = signal[:, 0] * np.sign(np.corrcoef(signal[:, 0], depth)[0, 1])
    low, high = np.percentile(signal, [5, 95])
    return (signal - low) / (high - low)


def pca_matches(signals):
    guide = signals[SLICES // 2]
    return np.transpose([np.abs(guide[:, None] - signal).argmin(axis=1) for signal in signals])


def pca_bins(signals):
    levels = (np.arange(BINS // 2) + 0.5) / (BINS // 2)
    return np.array(
        [
            [np.argmin(np.abs(s - level) + 9 * ((np.gradient(s) > 0) != up)) for s in signals]
            for up, steps in ((True, levels), (False, levels[::-1]))
            for level in steps
        ]
    )


def steps(frames, depths):
    chosen = np.transpose([depth[column] for depth, column in zip(depths, frames.T, strict=True)])
    return np.abs(np.diff(np.where(frames < 0, np.nan, chosen), axis=1))


def measure(seed, seconds):
    scan = streamgate_sim.acquire(seed, "mr " * SLICES, training=seconds, size=96)
    clips = scan.training
    depths = [scan.truth(clip.times)[:, 0] for clip in clips.values()]
    signals = list(map(pca_signal, clips.values(), depths))
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, f"{view}.npz") for view in clips]
        for file, clip in zip(files, clips.values(), strict=True):
            np.savez(
                file, frames=clip.frames, times=clip.times, affine=clip.affine, clock=clip.clock
            )
        pairs = {
            "matches": (stacked(files, "--slice", GUIDE), pca_matches(signals)),
            f"{BINS} bins": (stacked(files, "--bins", str(BINS)), pca_bins(signals)),
        }
    for mode, (ours, peer) in pairs.items():
        # Both are scored only where we fill the slice.
        step, peer_step = (
            np.nanmean(steps(np.where(ours < 0, -1, f), depths)) for f in (ours, peer)
        )
        print(
            f"{seed:>4} {mode:<8} {step:>10.2f} {peer_step:>7.2f} {step / peer_step:>6.2f}"
            f" {TARGET:>7} {np.mean(ours < 0):>9.1%}",
            flush=True,
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3])
    parser.add_argument("--seconds", type=float, default=20, help="of imaging for each slice")
    arguments = parser.parse_args()
    print("seed volumes  streamgate  PCA mm  ratio  target  unfilled")
    for seed in arguments.seeds:
        measure(seed, arguments.seconds)
