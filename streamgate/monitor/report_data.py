"""The numbers that the report plots, thinned so that a long scan makes a small page."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from streamgate.analysis.findings import Findings
from streamgate.analysis.traces import Trace
from streamgate.reference.model import Reference
from streamgate.respiration.sampling import frame_interval

TRACE_POINTS = 30_000  # over all views
EMBEDDING_POINTS = 6_000


def traces(findings: Findings, colours: Mapping[str, str]) -> list[dict[str, Any]]:
    plotted = []
    for view, trace in findings.traces.items():
        kept = _thinned(trace, TRACE_POINTS // len(findings.traces))
        times, amplitude = trace.time[kept], trace.amplitude[kept]
        belt = _scaled(findings.belt.at(times), amplitude) if findings.belt else None
        seconds = times - trace.time.min()
        plotted.append(
            {
                "view": view,
                "colour": colours[view],
                "time": _listed(seconds),
                "amplitude": _listed(amplitude),
                "belt": None if belt is None else _listed(belt),
                "open": _spans(seconds + findings.latency, trace.open[kept]),
                "distrusted": _spans(seconds, ~trace.trusted[kept]),
                "thinned": len(kept) < len(trace.time),
            }
        )
    return plotted


def embedding(reference: Reference, colours: Mapping[str, str]) -> list[dict[str, Any]]:
    plotted = []
    for name, view in reference.views.items():
        stride = len(view.clip) * len(reference.views) // EMBEDDING_POINTS + 1
        x, y = view.coordinates[::stride, :2].T
        plotted.append({"view": name, "colour": colours[name], "x": _listed(x), "y": _listed(y)})
    return plotted


def _thinned(trace: Trace, most: int) -> np.ndarray:
    """From each stretch of frames the lowest, the highest and, if any, one that is distrusted."""
    count = len(trace.time)
    if count <= most:
        return np.arange(count)
    width = -(-3 * count // most)
    stretches = np.minimum(np.arange(-(-count // width) * width), count - 1).reshape(-1, width)
    amplitude = np.nan_to_num(trace.amplitude[stretches])
    picks = amplitude.argmin(1), amplitude.argmax(1), trace.trusted[stretches].argmin(1)
    return np.unique(np.take_along_axis(stretches, np.transpose(picks), axis=1))


def _spans(times: np.ndarray, holds: np.ndarray) -> dict[str, list[float | None]]:
    """A frame's state lasts until the next frame, or through a gap for a few intervals."""
    usual = frame_interval(times) if len(times) > 1 else 0
    following = np.r_[times[1:], times[-1] + usual]
    ends = np.minimum(following, times + 4 * usual)
    joined = holds[:-1] & holds[1:] & (ends == following)[:-1]
    return {
        "left": _listed(times[holds & ~np.r_[False, joined]]),
        "right": _listed(ends[holds & ~np.r_[joined, False]]),
    }


def _scaled(belt: np.ndarray, amplitude: np.ndarray) -> np.ndarray | None:
    both = np.isfinite(belt + amplitude)
    if not both.any() or not belt[both].std():
        return None
    gain = amplitude[both].std() / belt[both].std()
    return (belt - belt[both].mean()) * gain + amplitude[both].mean()


def _listed(values: np.ndarray) -> list[float | None]:
    return np.where(np.isfinite(values), values.astype(float).round(3), np.array(None)).tolist()
