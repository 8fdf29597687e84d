"""How the fit's time and memory grow with frames and views, and the cost of very large frames.

usage: scale.py

Memory is the peak that the fit allocates, beyond the frames that it is given.
"""

import tracemalloc
from dataclasses import replace

import numpy as np
from speed import gating, median_per_frame, seconds
from threadpoolctl import threadpool_limits

import streamgate
import streamgate_sim as sim


def cost(views, frames, timing):
    clips = sim.acquire(8, "mr " * views, timing=timing, fps=5, training=frames / 5).training
    tracemalloc.start()
    streamgate.fit(clips)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return np.array([min(seconds(streamgate.fit, clips) for _ in range(2)), peak / 2**20])


def growth(timing):
    usual = cost(4, 300, timing)
    print(f"{timing}, 4 views of 300 frames: {usual[0]:.2f} s, {usual[1]:.0f} MiB")
    for views, frames in ((4, 3000), (40, 300)):
        time, memory = cost(views, frames, timing) / usual
        print(f"  {views} of {frames}: {time:.1f}x the time (15), {memory:.1f}x the memory (12)")


def enlarged(clip, factors):
    frames = clip.frames
    for axis, factor in enumerate(factors, 1):
        frames = frames.repeat(factor, axis)
    return replace(clip, frames=frames, spacing=np.divide(clip.spacing, factors), affine=None)


def large(scan, factors):
    ((view, training),), (live,) = scan.training.items(), scan.live.values()
    clips, live = {view: enlarged(training, factors)}, enlarged(live, factors)
    fit, reference = seconds(streamgate.fit, clips), streamgate.fit(clips)
    frame = median_per_frame(gating(reference), live)
    shape = "x".join(map(str, live.frames.shape[1:]))
    print(f"{shape}: {frame * 1e6:.0f} us a frame; fit of {len(training)} frames {fit:.2f} s")


if __name__ == "__main__":
    with threadpool_limits(1):
        streamgate.fit(sim.acquire(8, "mr").training)  # compile outside the timing
        growth("sequential")
        growth("interleaved")
        large(sim.acquire(8, "us", size=(270, 480), fps=15, live=5), (4, 4))
        large(sim.acquire(8, "vol", slices=16, live=10), (8, 1, 1))
