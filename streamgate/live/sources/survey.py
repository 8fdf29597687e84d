"""What arrives from a source, summed up in words for `streamgate probe`."""

from array import array

import numpy as np

from streamgate.data import Frame
from streamgate.respiration.sampling import PAUSE, frame_interval

CLOCK_TOLERANCE = 0.05  # of real time
JITTER_TOLERANCE = 0.1  # seconds


class Survey:
    """One view's frames, of which only the times and the newest are kept."""

    def __init__(self, first: Frame) -> None:
        self._last = first
        self._times, self._arrivals = array("d", [first.time]), array("d", [first.arrival or 0])
        self._lost = self._repeats = self._changes = 0

    def add(self, frame: Frame) -> None:
        last, self._last = self._last, frame
        self._times.append(frame.time)
        self._arrivals.append(frame.arrival or 0)
        self._lost += max(frame.seq - last.seq - 1, 0)
        self._changes += frame.pixels.shape != last.pixels.shape
        self._repeats += np.array_equal(frame.pixels, last.pixels)

    def describe(self) -> dict[str, str]:
        frame, count = self._last, len(self._times)
        size = f"{'x'.join(map(str, frame.pixels.shape))} {frame.pixels.dtype.name}"
        facts = {
            "size": size + (f", changed {self._changes} times" if self._changes else ""),
            "spacing": _numbers(frame.spacing, "x", " mm"),
            "inhale": _numbers(frame.inhale, ", ", ""),
            "frames": f"{count} ({self._repeats} repeat the one before, {self._lost} lost)",
        }
        return facts | _timing(np.array(self._times), np.array(self._arrivals))


def _numbers(values: tuple[float, ...] | None, between: str, unit: str) -> str:
    return between.join(f"{value:.3g}" for value in values) + unit if values else "not given"


def _timing(times: np.ndarray, arrivals: np.ndarray) -> dict[str, str]:
    if len(times) < 3 or not np.ptp(arrivals):
        return {"rate": "too few frames to tell"}
    steps = np.diff(times)
    rate = f"{len(steps) / np.ptp(arrivals):.1f} frames/s arrive"
    if not (steps > 0).any():
        return {"rate": rate, "clock": "BAD: its time does not advance"}
    gaps = steps[steps > PAUSE * frame_interval(np.r_[0, steps[steps > 0].cumsum()])]
    return {
        "rate": f"{rate}, {len(steps) / steps[steps > 0].sum():.1f} by their times",
        "gaps": f"{len(gaps)}, the longest {gaps.max():.3f} s" if len(gaps) else "none",
        "clock": _clock_health(times - times[0], arrivals - arrivals[0]),
    }


def _clock_health(times: np.ndarray, arrivals: np.ndarray) -> str:
    steps = np.diff(times)
    if (steps <= 0).any():
        return f"BAD: went back {(steps < 0).sum()} times, stood still {(steps == 0).sum()} times"
    if np.ptp(arrivals - times) < 1e-7:
        return "none: frames are timed as they arrive, so delays on the way cannot be seen"
    speed = np.polyfit(arrivals, times, 1)[0]
    if abs(speed - 1) > CLOCK_TOLERANCE:
        return f"BAD: runs at {speed:.3g} times real time (a replay, a backlog or a wrong unit)"
    jitter = np.ptp(arrivals - times)
    verdict = "ok" if jitter < JITTER_TOLERANCE else "UNEVEN"
    return f"{verdict}: {speed:.3f} times real time, delay varies by {1000 * jitter:.0f} ms"
