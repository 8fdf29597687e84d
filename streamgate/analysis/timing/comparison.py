"""One view against a belt. `analyse --belt` and `latency` both ask this."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from streamgate.analysis.belt import LEAST_FRAMES, Belt
from streamgate.analysis.timing.delay import LEAST_BLUR, MARGIN, Delay, NoDelay, amplitude_delay
from streamgate.analysis.timing.shifts import Signal
from streamgate.analysis.timing.tissue_delay import image_delay
from streamgate.analysis.traces import Trace
from streamgate.data import Clip
from streamgate.respiration.filters import correlation

MOST_DOUBT = 0.1  # seconds either way; breathing moves tissue by up to 2 mm in that time


@dataclass(frozen=True)
class Comparison:
    """The belt is on the view's clock. Both delays raise NoDelay where there is none to tell."""

    belt: Belt
    trace: Trace
    clip: Clip | None = None
    within: float | None = None  # seconds that the delay is known not to exceed

    @cached_property
    def frames(self) -> np.ndarray:
        """The sound ones, in order of time."""
        sound = np.flatnonzero(self.trace.sound)
        return sound[np.argsort(self.trace.time[sound], kind="stable")]

    @cached_property
    def signal(self) -> Signal:
        times = self.trace.time
        return self.belt.smoothed(times.min() - MARGIN, times.max() + MARGIN, LEAST_BLUR)

    @property
    def _samples(self) -> tuple[np.ndarray, np.ndarray]:
        return self.trace.time[self.frames], self.trace.amplitude[self.frames]

    @property
    def correlation(self) -> float | None:
        """With the times as they stand. None where the two hardly overlap."""
        times, amplitude = self._samples
        known = np.isfinite(values := self.belt.at(times))
        return correlation(amplitude[known], values[known]) if known.sum() >= LEAST_FRAMES else None

    @cached_property
    def of_amplitude(self) -> Delay:
        return amplitude_delay(*self._samples, self.signal, self.within)

    @cached_property
    def delay(self) -> Delay:
        delay = image_delay(self.of_amplitude, self.clip, *self._samples, self.belt)
        if delay.uncertainty > MOST_DOUBT:
            raise NoDelay(
                f"it is too uncertain, at {delay.seconds:+.2f} s +/- {delay.uncertainty:.2f}. "
                "Record for longer, or use a trace of the tissue that is imaged"
            )
        return delay
