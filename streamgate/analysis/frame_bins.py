"""Each analysed frame's breathing bin, as `stack` sorts them."""

from collections.abc import Mapping

import numpy as np

from streamgate.analysis.traces import Trace
from streamgate.reference.model import Reference
from streamgate.volumes import bins
from streamgate.volumes.grid import slice_gap
from streamgate.volumes.levelling import Level, levels
from streamgate.volumes.selection import box_of


def frame_bins(
    reference: Reference, traces: Mapping[str, Trace], count: int, by: str
) -> dict[int, int]:
    """By the frame's place among the results. One that is left out has none."""
    frames = {view: breath for view, trace in traces.items() if len(breath := trace.breath)}
    if not frames:
        return {}
    evened = _levels(reference)
    amplitudes = {
        view: evened.get(view, Level()).common(np.c_[(own := traces[view].amplitude[i]), own])[:, 0]
        for view, i in frames.items()
    }
    span = bins.span_of(amplitudes.values())
    found: dict[int, int] = {}
    for view, amplitude in amplitudes.items():
        times, rows = traces[view].time[frames[view]], traces[view].rows[frames[view]]
        if by == "phase":
            own = bins.phase_bins(amplitude, times, count)
        elif span[0] < span[1]:
            own = bins.amplitude_bins(amplitude, times, count, span)
        else:
            continue
        found |= zip(
            rows[own != bins.NO_BIN].tolist(), own[own != bins.NO_BIN].tolist(), strict=True
        )
    return found


def _levels(reference: Reference) -> dict[str, Level]:
    """Where the views are parallel slices, their depths of breathing are evened out."""
    boxes = {n: box_of(v) for n, v in reference.views.items() if v.clip.affine is not None}
    if not (boxes and slice_gap([*boxes.values()])):
        return {}
    normal = next(iter(boxes.values())).normal
    return levels(reference, {name: box.affine[:3, 3] @ normal for name, box in boxes.items()}, {})
