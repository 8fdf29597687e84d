"""Continue a whole trace a little beyond its end, by linear prediction."""

import numpy as np

from streamgate.respiration.sampling import frame_interval

TAPS, TAP_SPACING = 5, 0.1  # past samples, and the seconds between them: enough for a curve
LONGEST_STRIDE = 1 / 16  # of the trace, so that a short one still has samples to learn from


def continuation(trace: np.ndarray, times: np.ndarray, ahead: float) -> tuple[float, float]:
    """(value, variance) of the trace `ahead` seconds after its end, as learned from its past."""
    stride = max(1, round(TAP_SPACING / frame_interval(times)))
    lags = np.unique([1, *(min(stride, int(len(times) * LONGEST_STRIDE)) * np.arange(TAPS))])
    ends = np.arange(lags[-1], len(trace))
    past = np.c_[trace[ends[:, None] - lags], np.ones(len(ends))]
    seen = times[ends] + ahead <= times[-1]
    if seen.sum() < 2 * past.shape[1]:
        return float(trace.mean()), float(trace.var())
    later = np.interp(times[ends[seen]] + ahead, times, trace)
    taps = np.linalg.lstsq(past[seen], later)[0]
    return float(past[-1] @ taps), float(np.var(past[seen] @ taps - later))
