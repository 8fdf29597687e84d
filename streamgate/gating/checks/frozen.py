"""Is the picture new?

It must differ from the last one, must not be part of a loop of earlier ones, and must keep changing
where tissue changes. `imaging.liveness` measures these.
"""

from functools import cache
from typing import Any

import numpy as np

from streamgate.data import Fault, Status
from streamgate.imaging import liveness
from streamgate.manifold.jit import kernel
from streamgate.reference.view import View

FROZEN_SECONDS, FROZEN_REPEATS = 0.5, 3  # a frame grabber repeats frames for less than both
# Tissue changes twice within both of these: once in a heartbeat's systole, and once after it. A
# codec's key frame changes a frozen picture only once.
TISSUE_SECONDS, TISSUE_FRAMES = 0.95, 4
BREATHED = 0.3  # breaths; so much motion at once is no grabber's jitter
STRIDE, STRIDES = 0.03, 4  # breaths, above the amplitude's noise; nor are so many of them one way
# So many breaths above the rest, lively tissue has left its cells, and less is asked.
INHALED, INHALED_SHARE = 0.5, 0.2
THAW_SECONDS = 1.0  # of life that end a loop or noise, since either can look alive for a moment
# Pictures (a power of two) and seconds of the longest cine loop. A longer one is a replayed scan.
REMEMBERED, LONGEST_LOOP = 512, 17.0
ECHO = 0.25  # of its distance from the last picture, within which one is an earlier picture again
# Pictures in a row that must follow an earlier run. A short loop must have gone round once.
LEAST_RUN, MOST_RUN = 3, 8
NOW, LAST, EARLIER = range(3)  # the pictures that are compared
NEW, REPEATED, LOOPED, LIFELESS = range(4)
_DETAILS = {
    REPEATED: "the image has stopped changing",
    LOOPED: "earlier images are being shown again, as in a cine loop",
    LIFELESS: "the image changes only by noise, and no tissue moves or pulses in it",
}
FAULTS = {NEW: None} | {cause: Fault(Status.FROZEN, text) for cause, text in _DETAILS.items()}

STATE = np.dtype(
    [
        ("stale", "f8"),  # seconds for which the picture has been the same
        ("repeats", "i8"),  # and frames
        ("tissue_seconds", "f8", 2),  # since the last change of tissue, and the one before
        ("tissue_frames", "i8", 2),
        ("amplitude", "f8"),  # after its last stride
        ("rising", "?"),
        ("strides", "i8"),  # that it has gone one way; a turn costs less than a long run has gained
        ("earlier_seconds", "f8"),  # since the picture EARLIER
        ("count", "i8"),  # of the pictures that differed from the one before
        ("interval", "f8"),  # running mean seconds between them
        ("owed", "i8"),  # changes of tissue that must come before a repeated picture counts as over
        ("looping", "?"),
        ("cause", "i8"),  # of the last loop or lifeless stretch
        ("thaw", "f8"),  # seconds until that is over
        ("signature", "f4", liveness.SIGNATURE),
        ("signatures", "f4", (liveness.SIGNATURE, REMEMBERED)),  # of those pictures, in a ring
        ("distances", "f4", REMEMBERED),  # squared, from the signature to each of them
        ("runs", "u1", REMEMBERED),  # pictures in a row that repeated the one so many before
    ],
    align=True,
)


@kernel
def _copy(source: np.ndarray, target: np.ndarray) -> None:
    """Several times faster than numba's assignment to a slice."""
    for i in range(len(source)):
        target[i] = source[i]


@kernel
def _loops(s: Any, step: float) -> bool:
    """Remember the signature, and tell whether the latest pictures follow an earlier run."""
    s.interval += (step - s.interval) / min(s.count + 1, MOST_RUN)
    lags = int(min(s.count, REMEMBERED - 1, LONGEST_LOOP / s.interval))
    squared, newest = s.distances, s.count % REMEMBERED
    for start, stop in (max(newest - lags, 0), newest), (newest - lags + REMEMBERED, REMEMBERED):
        some = squared[start:stop]
        for slot in range(len(some)):
            some[slot] = 0
        for k in range(liveness.SIGNATURE):
            earlier = s.signatures[k, start:stop]
            for slot in range(len(some)):  # capped, so that a running ECG counts for little
                apart = (earlier[slot] - s.signature[k]) ** 2
                some[slot] += apart if apart < np.float32(1) else np.float32(1)
    looping, most = False, ECHO * squared[(s.count - 1) & (REMEMBERED - 1)]
    for lag in range(2, lags + 1):
        if squared[(s.count - lag) & (REMEMBERED - 1)] < most:
            s.runs[lag] = min(s.runs[lag] + 1, MOST_RUN)
            looping |= s.runs[lag] >= min(max(lag, LEAST_RUN), MOST_RUN)
        else:
            s.runs[lag] = 0
    for k in range(liveness.SIGNATURE):
        s.signatures[k, newest] = s.signature[k]
    s.count += 1
    return looping


@kernel
def _breathes(s: Any, amplitude: float) -> bool:
    """Whether the amplitude goes on one way stride after stride, which jitter does not."""
    stride = amplitude - s.amplitude
    if not abs(stride) > STRIDE:
        return False
    onwards = (stride > 0) == s.rising
    s.strides = min(s.strides + 1, 2 * STRIDES - 2) if onwards else max(s.strides - STRIDES + 1, 1)
    s.amplitude, s.rising = amplitude, stride > 0
    return s.strides >= STRIDES or abs(stride) > BREATHED


@kernel
def _pulses(model: np.ndarray, before: np.ndarray, picture: np.ndarray, inhaled: bool) -> bool:
    change = liveness.tissue_change(model, before, picture)
    if not inhaled:
        return change > liveness.TISSUE
    return change > INHALED_SHARE * liveness.TISSUE or liveness.is_uneven(model, before, picture)


@kernel
def _has_tissue_changed(s: Any, model: np.ndarray, pictures: np.ndarray, amplitude: float) -> bool:
    """Since the last picture, or since a moment ago, as a pulse takes several fast frames."""
    inhaled = amplitude > INHALED and s.owed == 0
    return (
        _breathes(s, amplitude)
        or _pulses(model, pictures[LAST], pictures[NOW], inhaled)
        or _pulses(model, pictures[EARLIER], pictures[NOW], inhaled)
    )


@kernel
def check_frozen(
    state: np.ndarray,
    model: np.ndarray,
    pictures: np.ndarray,
    cells: np.ndarray,
    amplitude: float,
    step: float,
) -> tuple[float, int]:
    """(seconds for which the picture has been the same, a key of FAULTS) after `step` seconds."""
    s = state[0]
    liveness.standardise(model, cells, pictures[NOW])
    s.earlier_seconds += step
    for k in range(2):
        s.tissue_seconds[k] += step
        s.tissue_frames[k] += 1
    if s.count and liveness.change(model, pictures[LAST], pictures[NOW]) <= liveness.SAME:
        s.stale, s.repeats = s.stale + step, s.repeats + 1
    else:
        changed = not s.count or _has_tissue_changed(s, model, pictures, amplitude)
        if changed:
            s.owed = max(s.owed - 1, 0)
            s.tissue_seconds[1], s.tissue_frames[1] = s.tissue_seconds[0], s.tissue_frames[0]
            s.tissue_seconds[0], s.tissue_frames[0] = 0, 0
        if changed or s.earlier_seconds > liveness.MOMENT:
            _copy(pictures[NOW], pictures[EARLIER])
            s.earlier_seconds = 0
        _copy(pictures[NOW], pictures[LAST])
        liveness.sign(model, pictures[NOW], s.signature)
        s.stale, s.repeats, s.looping = 0, 0, _loops(s, step)

    lifeless = s.tissue_seconds[1] > TISSUE_SECONDS and s.tissue_frames[1] > TISSUE_FRAMES
    if s.repeats >= FROZEN_REPEATS and s.stale + step > FROZEN_SECONDS:
        s.owed = len(s.tissue_seconds)
    if s.owed:
        return s.stale, REPEATED
    if s.looping or lifeless:
        s.cause, s.thaw = LOOPED if s.looping else LIFELESS, THAW_SECONDS
    else:
        s.thaw -= step
    return s.stale, s.cause if s.thaw > 0 else NEW


@cache
def prepare() -> None:
    rows = np.ones((liveness.ROWS, liveness.SIGNATURE), np.float32)
    check_frozen(np.zeros(1, STATE), rows, rows[:3].copy(), rows[0], 0.0, 1.0)


class FrozenCheck:
    def __init__(self, view: View, cells: np.ndarray, earlier: "FrozenCheck | None") -> None:
        """`cells` will hold each frame. `earlier` is the check under the reference before."""
        model, self._cells = view.calibration.liveness, cells
        self._rest = view.exhales[-1]
        self._state: np.ndarray = np.zeros(1, STATE)
        pictures = np.zeros((3, len(cells)), np.float32)
        # A new reference must not make a frozen image look new.
        if earlier and earlier._cells.shape == cells.shape:
            self._state = earlier._state
            pictures[:] = liveness.standardise_all(model, earlier._cells[None])
        self._arguments = self._state, model, pictures, cells

    def restart(self) -> None:
        """A new stream has begun, which may well be a recording of the last one."""
        self._state["count"] = self._state["runs"] = 0

    def check(self, amplitude: float, step: float) -> tuple[float, Fault | None]:
        stale, cause = check_frozen(*self._arguments, amplitude - self._rest, step)
        return stale, FAULTS[cause]
