"""What a format's reader finds in a file, and how that becomes a Clip in time order."""

import hashlib
import logging
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from streamgate.data import Clip, InputError
from streamgate.files.frames import LazyFrames
from streamgate.respiration.sampling import frame_interval

log = logging.getLogger("streamgate.files")

LONGEST_INTERVAL = 60.0  # seconds; frames further apart than this have times in another unit
MOST_UNTIMED = 0.1  # share of frames that may lack a time of their own
DAY = 86400.0


class NoTimes(InputError):
    """The frames are readable, but the user has to say when they were taken."""


class Stamped(NamedTuple):
    """Where and when a scanner says that it took a 2D view."""

    place: Hashable  # the same for the echoes of one slice, which are taken together
    stamps: np.ndarray  # seconds; a cine loop repeats that of its start


@dataclass
class Series:
    """One view's frames, in the file's order."""

    frames: LazyFrames
    times: np.ndarray | None = None  # seconds; NaN for a frame that has none
    untimed: str = "it holds no frame times"  # why `times` is None
    label: str = ""  # tells the file's views apart
    geometry: dict[str, Any] = field(default_factory=dict)  # spacing, inhale, affine, poses, ...
    clock: str | None = None
    valid: np.ndarray | None = None  # False for a frame that the file marks as invalid
    names: Sequence[str] = ()  # each frame's file, where it has its own
    seq: np.ndarray | None = None  # the sender's frame numbers, in a recording
    stamped: Stamped | None = None

    @classmethod
    def of_clip(cls, view: str, clip: Clip) -> "Series":
        geometry: dict[str, Any] = {
            "spacing": clip.spacing,
            "inhale": clip.inhale,
            "affine": clip.affine,
        }
        geometry |= {"breathing": clip.breathing, "poses": clip.poses}
        return cls(
            clip.frames, clip.times, label=view, geometry=geometry, clock=clip.clock, seq=clip.seq
        )

    def clip(self, path: Path, given: np.ndarray | None) -> Clip:
        """The valid frames in time order, at the `given` times or else at the file's own."""
        count = len(self.frames)
        times = self.times if given is None else given
        if count == 1 and (times is None or np.isnan(times[0])):
            times = np.zeros(1)
        if times is None:
            raise NoTimes(self.untimed)
        valid = np.arange(count) if self.valid is None else np.flatnonzero(self.valid)
        if not len(valid):
            raise InputError(f"all of its {count} frames are marked invalid")
        timed = valid[np.isfinite(times[valid])]
        kept = timed[np.unique(times[timed], return_index=True)[1]]
        untimed = len(valid) - len(kept)
        if untimed > MOST_UNTIMED * len(valid):
            raise NoTimes(f"{untimed} of its {len(valid)} frames have no time of their own")
        if len(kept) > 1 and (interval := frame_interval(times[kept])) > LONGEST_INTERVAL:
            raise NoTimes(f"its frames are {interval:g} s apart, so the unit must be wrong")
        if len(valid) < count:
            log.warning("%s: skipped %d frames marked invalid", path, count - len(valid))
        if untimed:
            log.warning("%s: skipped %d frames with a missing or repeated time", path, untimed)
        clock = self.clock if given is None else None
        seq = None if self.seq is None else self.seq[kept]
        poses = self.geometry.get("poses")
        geometry = self.geometry | {"poses": None if poses is None else poses[kept]}
        return Clip(self.frames.subset(kept), times[kept], clock=clock, seq=seq, **geometry)


def clock_name(*identifiers: object) -> str:
    """A name that is equal for equal identifiers, and does not reveal them."""
    return hashlib.sha256(repr(identifiers).encode()).hexdigest()[:16]


def across_midnight(seconds: np.ndarray) -> np.ndarray:
    """Times of day, with a day added to those after midnight. A scan lasts under 12 hours."""
    return np.where(seconds < np.fmax.reduce(seconds) - DAY / 2, seconds + DAY, seconds)


def note_skipped(path: Path, names: Sequence[str], reason: str) -> None:
    if names:
        some = ", ".join(map(repr, names[:3])) + (", ..." if len(names) > 3 else "")
        log.warning("%s: skipped %d %s: %s", path, len(names), reason, some)
