"""The numbers that the report plots. Lines are thinned in a long scan, and the gate never is."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from streamgate.analysis.findings import Findings
from streamgate.analysis.results_csv import AXES
from streamgate.analysis.traces import Trace
from streamgate.gating.rules import TargetWindow
from streamgate.gating.shared_forecast import SLOW
from streamgate.reference.model import Reference
from streamgate.respiration.sampling import PAUSE, frame_interval

TRACE_POINTS = 60_000  # over all views
EMBEDDING_POINTS = 6_000


class Course(NamedTuple):
    """Views that are drawn as one trace, and the time that their axis starts from."""

    views: list[str]
    origin: float


def courses(findings: Findings, views: Sequence[str]) -> list[Course]:
    """A view is a course, but those on one clock that are each too slow for one share it."""
    groups: dict[tuple[str, str], list[str]] = {}
    for view in views:
        learned = findings.reference.views.get(view)
        clock = learned.clip.clock if learned else None
        slow = _interval(np.sort(findings.traces[view].time)) > SLOW
        groups.setdefault(("clock", clock) if clock and slow else ("view", view), []).append(view)
    starts = {view: float(findings.traces[view].time.min()) for view in views}
    return [Course(group, min(starts[view] for view in group)) for group in groups.values()]


def plot_course(findings: Findings, course: Course) -> dict[str, Any]:
    traces = [findings.traces[view] for view in course.views]
    order = np.argsort(np.concatenate([trace.time for trace in traces]), kind="stable")

    def joined(name: str) -> np.ndarray:
        return np.concatenate([getattr(trace, name) for trace in traces])[order]

    times, amplitude = joined("time"), joined("amplitude")
    owners = np.repeat(np.arange(len(traces)), [len(trace.time) for trace in traces])
    share = len(times) / sum(len(trace.time) for trace in findings.traces.values())
    kept, seconds = _thinned(amplitude, int(share * TRACE_POINTS) + 2), times - course.origin
    belt = _scaled(findings.belt.at(times), amplitude) if findings.belt else None
    offsets = {
        name: np.concatenate([_offsets(trace, name) for trace in traces])[order]
        for name in dict.fromkeys(name for trace in traces for name in trace.targets)
    }
    millimetres = {**_target_lines(findings, offsets), "drift of end-exhale": joined("drift")}
    events = [
        (e.name, [t for v, t in e.times.items() if v in course.views]) for e in findings.events
    ]
    return {
        "origin": course.origin,
        "views": course.views,
        "view": owners[order][kept].tolist(),  # of each point, as an index into those
        "time": _listed(seconds[kept]),
        "amplitude": _listed(amplitude[kept]),
        "belt": None if belt is None else _listed(belt[kept]),
        "millimetres": [
            (name, _listed(line[kept]))
            for name, line in millimetres.items()
            if np.isfinite(line).any()
        ],
        "open": _spans(seconds + findings.latency, joined("open")),
        "distrusted": _spans(seconds, ~joined("trusted")),
        "events": [(name, at[-1] - course.origin) for name, at in events if at],
        "thinned": len(kept) < len(times),
    }


def embedding(reference: Reference, colours: Mapping[str, str]) -> list[dict[str, Any]]:
    plotted = []
    for name, view in reference.views.items():
        stride = len(view.clip) * len(reference.views) // EMBEDDING_POINTS + 1
        x, y = view.coordinates[::stride, :2].T
        plotted.append({"view": name, "colour": colours[name], "x": _listed(x), "y": _listed(y)})
    return plotted


def _offsets(trace: Trace, target: str) -> np.ndarray:
    return trace.targets.get(target, np.full((len(trace.time), 3), np.nan))


def _target_lines(findings: Findings, offsets: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """What the margin limits: a target's distance, or that along each axis of a box."""
    rule = findings.rule
    lines: dict[str, np.ndarray] = {}
    for name, offset in offsets.items():
        if isinstance(rule, TargetWindow) and len(rule.margins) > 1 and rule.target in ("", name):
            axes = range(-len(rule.margins), 0)
            lines |= {f"{name}, by {AXES[axis]}": abs(offset[:, axis]) for axis in axes}
        else:
            lines[name] = np.linalg.norm(offset, axis=1)
    return lines


def _thinned(amplitude: np.ndarray, most: int) -> np.ndarray:
    """From each stretch of frames, the lowest and the highest."""
    count = len(amplitude)
    if count <= most:
        return np.arange(count)
    width = -(-2 * count // most)
    stretches = np.minimum(np.arange(-(-count // width) * width), count - 1).reshape(-1, width)
    values = np.nan_to_num(amplitude[stretches])
    return np.unique(np.take_along_axis(stretches, np.c_[values.argmin(1), values.argmax(1)], 1))


def _interval(times: np.ndarray) -> float:
    return frame_interval(times) if len(times) > 1 else 0.0


def _spans(times: np.ndarray, holds: np.ndarray) -> dict[str, list[float | None]]:
    """A frame's state lasts until the next frame, or into a pause for a few intervals."""
    usual = _interval(times)
    following = np.r_[times[1:], times[-1] + usual]
    ends = np.minimum(following, times + PAUSE * usual)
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
    return values.astype(float).round(3).tolist()  # NaN becomes null in the page's JSON
