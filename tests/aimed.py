"""Simulated people with a marked vessel, and the ways in which they settle."""

from dataclasses import replace
from functools import cache

import numpy as np
from gated import person

import streamgate
from streamgate_sim.targets import Vessel

TOGETHER = {"timing": "simultaneous", "fps": 8}


@cache
def aimed(views="mr", seed=1, **options):
    """(scan, reference with the target "vessel" in the first view, the vessel)."""
    scan, reference = person(views, seed, **TOGETHER | options)
    vessel = Vessel(scan, next(iter(scan.views)))
    return scan, streamgate.mark(reference, {"vessel": vessel.target(0.0)}), vessel


def settled(scan, mm, start=-2.0, stop=-1.0):
    """The person, whose end-exhale sinks by so many mm between these times."""
    trace = scan.breathing.trace
    trace = trace + mm * np.interp(0.02 * np.arange(len(trace)), (start, stop), (0, 1))
    return replace(scan, breathing=replace(scan.breathing, trace=trace))


def clip_of(scan, view, start, seconds, shift=(0, 0, 0)):
    return scan.render(view, start + np.arange(0, seconds, 1 / scan.fps[view]), shift)


def misses(results, scan, home, moved=(0, 0)):
    """mm between where each result has the vessel and where it is."""
    truth = Vessel(scan, home).at([result.time for result in results]) + moved
    points = np.array([result.targets["vessel"].point for result in results])
    return np.linalg.norm((points - truth) * scan.views[home].geometry["spacing"], axis=1)
