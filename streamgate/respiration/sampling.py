"""The frame interval: the mean time between frames, with pauses left out."""

import numpy as np

PAUSE = 2.5  # frame intervals; a longer step has lost more than one frame
LONG_STEP = 90  # percentile of the steps that stands for the interval where frames come in bursts
LONGEST_COUNTED = 3.0  # frame intervals that one live step counts for, so a pause is no new rate
ADAPTATION = 0.1  # weight of the newest step: a new frame rate takes over in about ten frames


def frame_interval(times: np.ndarray) -> float:
    """Of a whole clip, in seconds. A median would be next to 0 where frames come in bursts."""
    steps = np.diff(times)
    return float(steps[steps <= PAUSE * np.percentile(steps, LONG_STEP)].mean())


def next_interval(interval: float, step: float) -> float:
    """Of a live stream: the running mean after a `step` of so many seconds. 0 is not known yet."""
    if not interval:
        return step
    return interval + ADAPTATION * (min(step, LONGEST_COUNTED * interval) - interval)
