"""Time per frame and time to fit on one core, beside OpenCV + FAISS + NumPy and scikit-learn.

usage: speed.py
"""

from time import perf_counter

import cv2
import faiss
import numpy as np
from sklearn.manifold import LocallyLinearEmbedding
from threadpoolctl import threadpool_limits

import streamgate
import streamgate_sim as sim

CASES = {"mr mr mr": [(128, 128), (256, 256)], "us us us": [(480, 640)]}
NEIGHBOURS = 12


class HandTuned:
    """The same job from stock parts: shrink, PCA, neighbours, LLE weights and two matches."""

    def __init__(self, frames):
        self.size = 32 * frames.shape[2] // frames.shape[1], 32
        small = np.array([self.shrink(frame) for frame in frames])
        self.axes = cv2.PCACompute(small, None, maxComponents=16)[1]
        self.features = small @ self.axes.T
        self.places = np.ascontiguousarray(self.features[:, :2])
        self.own, self.others = faiss.IndexFlatL2(16), faiss.IndexFlatL2(2)
        self.own.add(self.features)
        self.others.add(self.places)
        self.ridge, self.ones = 1e-3 * np.eye(NEIGHBOURS), np.ones(NEIGHBOURS)

    def shrink(self, frame):
        return np.float32(cv2.resize(frame, self.size, interpolation=cv2.INTER_AREA)).reshape(-1)

    def __call__(self, frame, time):
        point = self.axes @ self.shrink(frame)
        _, (found,) = self.own.search(point.reshape(1, -1), NEIGHBOURS)
        local = self.features[found] - point
        products = local @ local.T
        weights = np.linalg.solve(products + products.trace() * self.ridge, self.ones)
        place = np.float32([weights @ self.places[found] / weights.sum()])
        return self.others.search(place, 1), self.others.search(place, 1)


def seconds(call, *args):
    start = perf_counter()
    call(*args)
    return perf_counter() - start


def median_per_frame(call, clip):
    return np.median([seconds(call, *each) for each in zip(clip.frames, clip.times, strict=True)])


def gating(reference):
    """A call that gates a frame of the first view, and looks up its match in the others."""
    gate, (view, *others) = streamgate.Gate(reference, latency=0.3), reference.views

    def call(frame, time):
        matches = gate.process(view, frame, time).matches
        return [matches[other][0].index for other in others]

    return call


def compare(views, size):
    scan = sim.acquire(7, views, size=size, fps=15, live=10)
    view = next(iter(scan.views))
    frames, live = scan.training[view].frames, scan.live[view]
    reference, peer = streamgate.fit(scan.training), HandTuned(frames)
    rounds = [[median_per_frame(c, live) for c in (gating(reference), peer)] for _ in range(9)]
    ours, tuned = np.median(rounds, 0)
    our_fit = seconds(streamgate.fit, scan.training) / len(scan.views)

    rows = frames.reshape(len(frames), -1).astype(np.float32)
    lle = LocallyLinearEmbedding(n_neighbors=NEIGHBOURS, eigen_solver="dense")
    their_fit = seconds(lle.fit, rows)
    theirs = median_per_frame(lambda f, _: lle.transform(np.float32(f).reshape(1, -1)), live[:3])
    print(
        f"{view[:2]} {size[0]}x{size[1]}: {ours * 1e6:.0f} us a frame, "
        f"{tuned / ours:.1f}x hand-tuned (target 2), {theirs / ours:.0f}x scikit-learn (500); "
        f"fit {our_fit:.2f} s a view, {their_fit / our_fit:.1f}x scikit-learn (2)",
        flush=True,
    )


if __name__ == "__main__":
    cv2.setNumThreads(1)
    with threadpool_limits(1):
        for views, sizes in CASES.items():
            for size in sizes:
                compare(views, size)
