"""The frame interval: the mean time between frames, with pauses left out."""

import numpy as np

PAUSE = 2.5  # frame intervals; a longer step has lost more than one frame
LONGEST_GAP = 1.0  # seconds between samples; a breath could turn unseen in a longer one
LONG_STEP = 90  # percentile of the steps that stands for the interval where frames come in bursts
LONGEST_COUNTED = 3.0  # frame intervals that one live step counts for, so a pause is no new rate
ADAPTATION = 0.1  # weight of the newest step: a new frame rate takes over in about ten frames


def frame_interval(times: np.ndarray) -> float:
    """Of a whole clip, in seconds. A median would be next to 0 where frames come in bursts."""
    steps = np.diff(times)
    return float(steps[steps <= PAUSE * np.percentile(steps, LONG_STEP)].mean())


def bridged(
    at: np.ndarray, times: np.ndarray, values: np.ndarray, longest: float = LONGEST_GAP
) -> np.ndarray:
    """The values at other times, NaN outside them and in gaps of over `longest` seconds."""
    if len(times) < 2:
        return np.full(len(at), np.nan)
    after = np.searchsorted(times, at).clip(1, len(times) - 1)
    found = np.interp(at, times, values, left=np.nan, right=np.nan)
    return np.where(times[after] - times[after - 1] > longest, np.nan, found)


def next_interval(interval: float, step: float) -> float:
    """Of a live stream: the running mean after a `step` of so many seconds. 0 is not known yet."""
    if not interval:
        return step
    return interval + ADAPTATION * (min(step, LONGEST_COUNTED * interval) - interval)
