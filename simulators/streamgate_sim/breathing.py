"""How one person's diaphragm, belly and heart move over time."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from streamgate.data import InputError

STEP = 0.02  # seconds between the samples of a trace
BREATHS = 600  # after these, the trace repeats
COUGH_SECONDS = 1.2


class Hold(NamedTuple):
    """A breath-hold. `level` is 0 at end-exhale and 1 at a typical end-inhale."""

    start: float
    seconds: float
    level: float = 1.0


@dataclass(frozen=True, eq=False)
class Breathing:
    """Quiet breathing, and the events laid over it. Change those with `dataclasses.replace`."""

    trace: np.ndarray  # mm of quiet breathing every STEP seconds
    depth: float  # mm of a typical breath
    belly_share: float  # mm of belly for each mm of diaphragm
    belly_lag: float  # seconds; the cause of hysteresis
    pulse: float  # heartbeats per second
    drift: float = 0.0  # mm per minute, towards the feet
    coughs: Sequence[float] = ()  # the time at which each starts
    holds: Sequence[Hold] = ()

    def diaphragm(self, times: np.ndarray) -> np.ndarray:
        """mm towards the feet from a typical end-exhale."""
        index, part = np.divmod(times / STEP, 1)
        before, after = (self.trace.take(index.astype(int) + i, mode="wrap") for i in (0, 1))
        mm = before + part * (after - before)
        for start, seconds, level in self.holds:  # a second to get there, and one to let go
            held = _ease(times - start + 1) * _ease(start + seconds + 1 - times)
            sag = 0.02 * np.clip(times - start, 0, seconds) + 0.05 * np.sin(2.3 * times)
            mm = mm + held * (level * self.depth - sag - mm)
        for start in self.coughs:  # a gasp, then sharp thrusts
            part = np.clip((times - start) / COUGH_SECONDS, 0, 1)
            mm = mm + 1.1 * self.depth * np.sqrt(4 * part * (1 - part)) * np.sin(5 * np.pi * part)
        return mm + self.drift * times / 60

    def __call__(self, times: ArrayLike) -> np.ndarray:
        """(T, 2) mm: the diaphragm's depth, and the belly's rise, which follows it softly."""
        times = np.atleast_1d(np.asarray(times, float))
        past = self.diaphragm(times[:, None] - self.belly_lag * np.linspace(0, 3, 13))
        memory = np.exp(-np.linspace(0, 3, 13))
        # People shift their effort slowly between chest and belly.
        share = self.belly_share * (1 + 0.08 * np.sin(0.13 * times + self.depth))
        return np.stack([past[:, 0], share * (past @ memory) / memory.sum()], axis=1)

    def heart(self, times: np.ndarray) -> np.ndarray:
        """Contraction, from 0 to 1."""
        beat = self.pulse * times + 0.25 * np.sin(0.7 * times)
        return np.sin(np.pi * beat) ** 4


def breathe(
    seed: int,
    *,
    rate: float | None = None,
    depth: float | None = None,
    dwell: float | None = None,
    variation: float = 0.1,
    drift: float = 0.0,
    coughs: Sequence[float] = (),
    holds: Sequence[tuple[float, ...]] = (),
    trace: tuple[ArrayLike, ArrayLike] | None = None,
) -> Breathing:
    """One person's breathing. What is not given is drawn from the seed.

    `rate` is in breaths per minute and `depth` in mm. `dwell` is 1 for as long at inhale as at
    exhale, and more for a longer rest at exhale. `variation` is the relative spread between
    breaths: 0.1 is regular and 0.3 irregular. `trace` is a recording, (seconds, mm rising on
    inhalation), which takes the place of these four; `depth` rescales it.
    """
    rng = np.random.default_rng([seed, 0])
    own_rate, own_depth, own_dwell = rng.uniform((11, 9, 1.5), (19, 20, 2.6))
    if rng.random() < 0.08:
        own_dwell = rng.uniform(1.0, 1.2)
    share, lag, pulse = rng.uniform((0.25, 0.2, 0.95), (0.45, 0.45, 1.4))
    if trace is None:
        depth = own_depth if depth is None else depth
        mm = depth * _breaths(rng, 60 / (rate or own_rate), dwell or own_dwell, variation)
    else:
        times, values = np.asarray(trace, float)
        low, high = np.percentile(values, (5, 95))
        if not (high > low and np.all(np.diff(times) > 0)):
            raise InputError("a trace needs rising times, and finite values that vary")
        depth = high - low if depth is None else depth
        mm = np.interp(np.arange(times[0], times[-1], STEP), times, values - low)
        back = np.linspace(mm[-1], mm[0], round(2 / STEP))  # so that the loop has no jump
        mm = np.append(mm, back) * depth / (high - low)
    return Breathing(mm, depth, share, lag, pulse, drift, coughs, [Hold(*h) for h in holds])


def _breaths(rng: np.random.Generator, period: float, dwell: float, variation: float) -> np.ndarray:
    """A trace in which a typical breath runs from 0 to 1."""
    rise = rng.uniform(0.38, 0.46) if dwell > 1.2 else rng.uniform(0.46, 0.5)
    # Each breath partly resembles those before it, and deep breaths take longer.
    memory = 0.7 ** np.arange(12)
    memory /= np.linalg.norm(memory)
    size, length, rest = (np.convolve(rng.normal(size=BREATHS), memory, "same") for _ in range(3))
    starts = np.cumsum(period * np.exp(variation * (0.4 * size + 0.7 * length)))
    count = np.interp(np.arange(starts[0], starts[-1], STEP), starts, np.arange(BREATHS))
    breath, part = np.divmod(count, 1)
    swell = np.sin(np.interp(part, (0, rise, 1), (0, np.pi / 2, np.pi))) ** (2 * dwell)
    floor = np.interp(count, np.arange(BREATHS), 0.25 * variation * rest)
    trace = floor + swell * np.exp(variation * size)[breath.astype(int)]
    return np.roll(trace, -rng.integers(int(period / STEP)))


def _ease(x: np.ndarray) -> np.ndarray:
    return np.sin(np.pi / 2 * np.clip(x, 0, 1)) ** 2
