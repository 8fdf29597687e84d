"""Things that go wrong in a scan, with the frames during which a gate must be shut."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from streamgate_sim.anatomy import Torso
from streamgate_sim.breathing import COUGH_SECONDS, STEP, Hold
from streamgate_sim.scan import Scan

BEFORE, AFTER = 3.0, 5.0  # seconds of healthy frames around a fault
LEAST_SHIFT, MOST_SHIFT = 5.0, 30.0  # mm
COUGH_SHOWS = 3.0  # mm from quiet breathing at which a cough counts as begun


@dataclass
class Episode:
    """Frames of one view: healthy, at fault, and (but for drift) healthy again."""

    frames: list[np.ndarray]
    times: np.ndarray
    ages: np.ndarray
    shut: slice  # the frames during which the gate must be shut
    note: str = ""


Inject = Callable[[Episode, Scan, str, np.random.Generator], None]


def _replace_frames(episode: Episode, make: Callable[[np.ndarray], np.ndarray]) -> None:
    episode.frames[episode.shut] = [make(frame) for frame in episode.frames[episode.shut]]


def _blank(episode: Episode, scan: Scan, view: str, rng: np.random.Generator) -> None:
    level = rng.choice([0, 16, 255])
    _replace_frames(episode, lambda frame: np.full_like(frame, level))


def _noise(episode: Episode, scan: Scan, view: str, rng: np.random.Generator) -> None:
    top = rng.integers(4, 256)
    _replace_frames(episode, lambda frame: rng.integers(top, size=frame.shape).astype(frame.dtype))


def _not_finite(episode: Episode, scan: Scan, view: str, rng: np.random.Generator) -> None:
    spot = np.zeros(episode.frames[0].shape, np.float32)
    spot.flat[rng.integers(spot.size)] = rng.choice([np.nan, np.inf, -np.inf])
    _replace_frames(episode, lambda frame: frame + spot)


def _shape(episode: Episode, scan: Scan, view: str, rng: np.random.Generator) -> None:
    _replace_frames(episode, lambda frame: frame[..., 1:])


def _frozen(episode: Episode, scan: Scan, view: str, rng: np.random.Generator) -> None:
    """The gate has 0.5 s or three frames, whichever is longer, to notice."""
    start, times = episode.shut.start, episode.times
    _replace_frames(episode, lambda _: episode.frames[start - 1])
    due = max(start + 2, int(np.searchsorted(times, times[start - 1] + 0.5, "right")) - 1)
    episode.shut = slice(due, episode.shut.stop)


def _shift(episode: Episode, scan: Scan, view: str, rng: np.random.Generator) -> None:
    """Half are the least shift, and half lie along an axis, such as that of the breathing."""
    mm = LEAST_SHIFT * (MOST_SHIFT / LEAST_SHIFT) ** max(rng.uniform(-1, 1), 0)
    way = rng.normal(size=3)
    if rng.random() < 0.5:
        way *= np.arange(3) == rng.integers(3)
    x, y, z = (mm * way / np.linalg.norm(way)).tolist()
    episode.frames[episode.shut] = scan.frames(view, episode.times[episode.shut], (x, y, z))
    episode.note = f"by ({x:.1f}, {y:.1f}, {z:.1f}) mm"


def _other_anatomy(episode: Episode, scan: Scan, view: str, rng: np.random.Generator) -> None:
    episode.frames[episode.shut] = scan.frames(view, episode.times[episode.shut], (90, 0, -70))


def _other_person(episode: Episode, scan: Scan, view: str, rng: np.random.Generator) -> None:
    scanner = replace(scan.views[view], torso=Torso(scan.seed + int(rng.integers(1, 10**6))))
    other = replace(scan, views={view: scanner}, _cameras={})
    episode.frames[episode.shut] = other.frames(view, episode.times[episode.shut])


def _breathe_otherwise(episode: Episode, scan: Scan, view: str, **habits: object) -> np.ndarray:
    """Image the episode again, and return by how many mm each frame differs."""
    other = replace(scan, breathing=replace(scan.breathing, **habits))  # type: ignore[arg-type]
    episode.frames = list(other.frames(view, episode.times))
    return (other.truth(episode.times) - scan.truth(episode.times))[:, 0]


def _cough(episode: Episode, scan: Scan, view: str, rng: np.random.Generator) -> None:
    start = rng.uniform(*episode.times[episode.shut.start - 1 :][:2])
    shows = abs(_breathe_otherwise(episode, scan, view, coughs=[start])) >= COUGH_SHOWS
    episode.shut = slice(shows.argmax(), np.searchsorted(episode.times, start + COUGH_SECONDS))


def _too_deep(episode: Episode, scan: Scan, view: str, rng: np.random.Generator) -> None:
    """An exhale forced far beyond any in training, where a projection could read as at rest."""
    first, last = episode.times[episode.shut][[0, -1]]
    _breathe_otherwise(episode, scan, view, holds=[Hold(first, last - first, -rng.uniform(0.7, 2))])


def _drift(episode: Episode, scan: Scan, view: str, rng: np.random.Generator) -> None:
    """End-exhale sinks by half a breath over 15 s. The gate has 20 s more to notice."""
    start, breathing = episode.times[episode.shut.start], scan.breathing
    episode.times = np.arange(episode.times[0], start + 45, 1 / scan.fps[view])
    episode.ages = np.zeros(len(episode.times))
    ramp = np.interp(STEP * np.arange(len(breathing.trace)), (start, start + 15), (0, 0.5))
    _breathe_otherwise(episode, scan, view, trace=breathing.trace - breathing.depth * ramp)
    episode.shut = slice(np.searchsorted(episode.times, start + 35), len(episode.times))


def _time_reversed(episode: Episode, scan: Scan, view: str, rng: np.random.Generator) -> None:
    times = episode.times
    times[episode.shut] = 2 * times[episode.shut.start - 1] - times[episode.shut]


def _late(episode: Episode, scan: Scan, view: str, rng: np.random.Generator) -> None:
    episode.ages[episode.shut] = rng.uniform(0.3, 3)


FAULTS: dict[str, Inject] = {
    "blank": _blank,
    "noise": _noise,
    "not finite": _not_finite,
    "shape": _shape,
    "frozen": _frozen,
    "shift": _shift,
    "other anatomy": _other_anatomy,
    "other person": _other_person,
    "cough": _cough,
    "too deep": _too_deep,
    "drift": _drift,
    "time reversed": _time_reversed,
    "late": _late,
}


def inject(scan: Scan, view: str, kind: str, seed: int) -> Episode:
    """A stretch of `scan.live[view]` with one of `FAULTS` in it, for 1.5 to 4 seconds.

    Faults tend to begin near end-exhale, where the gate would be open. `scan` needs 15 s live.
    """
    rng, live, fps = np.random.default_rng([scan.seed, 5, seed]), scan.live[view], scan.fps[view]
    before, length, after = (round(fps * s) for s in (BEFORE, rng.uniform(1.5, 4), AFTER))
    starts = rng.integers(before, len(live) - length - after, 2)
    start = starts[scan.truth(live.times[starts])[:, 0].argmin()]
    clip = live[start - before : start + length + after]
    shut = slice(before, before + length)
    episode = Episode(list(clip.frames), clip.times.copy(), np.zeros(len(clip)), shut)
    FAULTS[kind](episode, scan, view, rng)
    return episode
