"""The history as the columns that the page plots."""

from collections.abc import Iterator, Mapping
from typing import Any

from streamgate.data.expiry import VALID_INTERVALS
from streamgate.gating.shared_forecast import SLOW
from streamgate.monitor import style
from streamgate.monitor.live.history import History, Sample

PAUSE = 2.5  # seconds without a result that break a line, unless its frames always come so slowly
TAIL = 1.5  # seconds of the way through the embedding
MAX_LINES = 6
AHEAD = 1.0  # seconds that the plot reaches past now


def line_of(status: dict[str, Any], view: str | None) -> list[str]:
    """The views that share a line with this one: all the slow ones, or else itself alone."""
    slow = [name for name, own in status["views"].items() if (own["fps"] or 0) * SLOW < 1]
    return slow if view in slow else [view] if view else []


def columns(
    history: History,
    status: dict[str, Any],
    colours: Mapping[str, str],
    followed: str | None,
    now: float,
) -> dict[str, Any]:
    """{data source: its columns}. The followed view is drawn last, and so on top."""
    groups = {tuple(line_of(status, view)) for view in status["views"] if view in history.samples}
    lines = {group: list(_line(history, status, group)) for group in sorted(groups)}
    drawn = sorted(lines, key=lambda g: (followed in g, lines[g][-1].time if lines[g] else 0))
    drawn = drawn[-MAX_LINES:]
    own = lines.get(tuple(line_of(status, followed)), [])
    tail = [s.coordinate for s in own if s.coordinate and s.time > now - TAIL]
    ahead = own if status["latency"] else []
    doubted = [
        s for line in history.samples.values() for s in line if not s.trusted and s.amplitude
    ]
    states, windows = history.states.spans(now), history.windows.spans(now + AHEAD)
    edges = [status["window"]] if status["window"] else []
    return {
        "traces": {
            "x": [[round(s.time - now, 3) for s in lines[group]] for group in drawn],
            "y": [[_rounded(s.amplitude) for s in lines[group]] for group in drawn],
            "colour": [colours[group[0]] if len(group) == 1 else style.TEXT for group in drawn],
        },
        "doubted": table("x y", [(round(s.time - now, 3), _rounded(s.amplitude)) for s in doubted]),
        "forecast": table(
            "x y",
            [(round(s.time - now + status["latency"], 3), _rounded(s.predicted)) for s in ahead],
        ),
        "states": table("start stop state", [(a - now, b - now, state) for a, b, state in states]),
        "window": table("start stop low high", [(a - now, b - now, *w) for a, b, w in windows]),
        "band": table("low high", edges),
        "tail": table("x y", tail),
        "point": table("x y", tail[-1:]),
    }


def _line(history: History, status: dict[str, Any], views: tuple[str, ...]) -> Iterator[Sample]:
    """The trusted samples in order, with an empty one for each break."""
    samples = [sample for view in views for sample in history.samples.get(view, ())]
    rate = sum(status["views"][view]["fps"] or 0 for view in views)
    longest, last = max(PAUSE, VALID_INTERVALS / rate if rate else 0), None
    for sample in sorted(samples, key=lambda sample: sample.time):
        # One bad slice among many leaves no gap in the trace that they share.
        if (last and sample.time - last > longest) or (not sample.trusted and len(views) == 1):
            yield Sample(sample.time, None, None, None, False)
        if sample.trusted:
            yield sample
            last = sample.time


def table(names: str, rows: list[Any]) -> dict[str, list[Any]]:
    return {name: [row[i] for row in rows] for i, name in enumerate(names.split())}


def _rounded(value: float | None) -> float | None:
    return None if value is None else round(value, 3)
