"""Simulated people with a fitted reference, shared by the tests of the gate."""

from functools import cache

import numpy as np

import streamgate
import streamgate_sim as sim


@cache
def person(views="mr", seed=1, **options):
    """(scan, reference)."""
    scan = sim.acquire(seed, views, **{"timing": "interleaved", "live": 30.0, **options})
    return scan, streamgate.fit(scan.training)


def in_order(clips):
    """(view, pixels, time) of every frame, by time."""
    frames = [(v, f, t) for v, c in clips.items() for f, t in zip(c.frames, c.times, strict=True)]
    return sorted(frames, key=lambda frame: frame[2])


def run(gate, clips):
    return [gate.process(*frame) for frame in in_order(clips)]


def column(results, name):
    return np.array([getattr(result, name) for result in results])


def opened(gate, scan):
    """Gate live frames until the gate has just opened, and return those still to come."""
    frames, was_open = iter(in_order(scan.live)), True
    for frame in frames:
        is_open = gate.process(*frame).open
        if is_open and not was_open and frame[2] > scan.training_seconds + 3:
            return frames
        was_open = is_open
    raise AssertionError("the gate never opened")
