"""The breathing state of each volume of a 4D stack."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from streamgate.data import InputError
from streamgate.respiration.sampling import frame_interval
from streamgate.volumes import bins
from streamgate.volumes.volumes import Volumes

PHASE_FRAMES = 0.05  # share of all frames, nearest in phase, whose mean is a phase bin's state
_WAYS = {1: "inhaling", -1: "exhaling"}


class Trace(NamedTuple):
    """A view's sound frames."""

    frames: np.ndarray  # indices into its clip
    times: np.ndarray
    states: np.ndarray  # (frames, 2) on the views' common scale


class Sorting(NamedTuple):
    labels: list[str]
    states: np.ndarray  # (volumes, 2)
    believed: np.ndarray  # (volumes,) False where the guide's own frame was faulty
    bins: Mapping[str, np.ndarray]  # by view, for each frame of its Trace; none with a guide
    interval: float | None = None  # seconds between volumes, where they follow in time


def by_amplitude(
    volumes: Volumes, traces: Mapping[str, Trace], count: int, span: bins.Span
) -> Sorting:
    """Equal steps from one end of the span to the other while inhaling, and back."""
    steps = list(zip(*bins.amplitude_steps(count), strict=True))
    return Sorting(
        [f"{_WAYS.get(way, 'inhale' if up else 'exhale')} {up:.0%}" for up, way in steps],
        np.array([volumes.state(np.interp(up, (0, 1), span), way) for up, way in steps]),
        np.ones(count, bool),
        {v: bins.amplitude_bins(t.states[:, 0], t.times, count, span) for v, t in traces.items()},
    )


def by_phase(traces: Mapping[str, Trace], count: int) -> Sorting:
    """Equal steps of time from end-inhale, each at the mean state of the breaths at that phase."""
    phases = np.concatenate([bins.phases(t.states[:, 0], t.times) for t in traces.values()])
    states, known = np.vstack([t.states for t in traces.values()]), np.isfinite(phases)
    if not known.any():
        raise InputError("no view shows a whole breath, so there are no phases; bin by amplitude")
    centres = np.arange(count) / count
    apart = abs((phases[known] - centres[:, None] + 0.5) % 1 - 0.5)
    near = apart <= np.quantile(apart, PHASE_FRAMES, axis=1, keepdims=True)
    return Sorting(
        [f"phase {centre:.0%}" for centre in centres],
        near @ states[known] / near.sum(axis=1, keepdims=True),
        np.ones(count, bool),
        {view: bins.phase_bins(t.states[:, 0], t.times, count) for view, t in traces.items()},
    )


def by_guide(trace: Trace, times: np.ndarray) -> Sorting:
    """A volume for each of the guide's `times`. A faulty frame's lies between its neighbours'."""
    return Sorting(
        [f"{time:.3f} s" for time in times - times[0]],
        np.transpose([np.interp(times, trace.times, values) for values in trace.states.T]),
        np.isin(np.arange(len(times)), trace.frames),
        {},
        frame_interval(times),
    )
