"""The report's pictures, taken as the frames are gated so that none is decoded twice."""

import math
from collections import defaultdict
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from streamgate.data import Match, Result
from streamgate.monitor.report.sheets import Sheets
from streamgate.monitor.report.strip import Strip
from streamgate.monitor.thumbnail import plane_of

if TYPE_CHECKING:
    from streamgate.analysis.run import Run

MOST_SHOTS = 5000  # frames with a picture: ten minutes at 8 frames/s
PIXELS = 30e6  # in all of those, as far as SIDES allow
SIDES = 96, 256  # pixels along a picture's longer side, at least and at most


class Shot(NamedTuple):
    """A frame with a picture. The page reads these fields by their place."""

    picture: int  # index into `Film.pictures`
    time: float
    amplitude: float | None
    open: bool
    status: str
    matches: list[tuple[int, float, bool]]  # picture, distance, and whether it is good
    targets: dict[str, tuple[float, ...]]  # pixels, in the view in which each was marked
    coordinate: tuple[float, ...] | None


@dataclass
class Reel:
    """One view."""

    turn: int  # counts frames; views start apart, so that their pictures are spread in time
    shots: list[Shot] = field(default_factory=list)
    strip: Strip | None = None


class Film:
    def __init__(self, run: "Run") -> None:
        self.every = math.ceil(run.count / MOST_SHOTS) or 1  # frame of a view has a picture
        self.reels: dict[str, Reel] = defaultdict(lambda: Reel(len(self.reels)))
        self.pictures: list[tuple[str, int | None, int, int]] = []  # view, frame, sheet, place
        self.sheets = Sheets()
        self._run = run
        self._side = int(np.clip(math.sqrt(PIXELS * self.every / (run.count or 1)), *SIDES))
        self._taken: dict[Any, int] = {}  # a training frame is often the scan's own frame too
        self._matched: dict[tuple[str | None, str, int], int] = {}

    def add(self, result: Result, pixels: np.ndarray) -> None:
        reel = self.reels[view := result.view]
        if reel.strip is None and result.coordinate:
            reel.strip = Strip(self._run.reference.views[view], self._run.count)
        if reel.strip:
            reel.strip.add(result.time, pixels)
        if reel.turn % self.every == 0:
            matches = [
                (self._match(result, other, best), round(best.distance, 2), best.good)
                for other, (best, *_) in (result.matches or {}).items()
            ]
            picture = self._take(view, result.seq, pixels, "scan")
            state = result.time, result.amplitude, result.open, result.status
            targets = {name: found.point for name, found in result.targets.items()}
            reel.shots.append(Shot(picture, *state, matches, targets, result.coordinate))
        reel.turn += 1

    def _match(self, result: Result, view: str, match: Match) -> int:
        if (key := (result.reference, view, match.index)) not in self._matched:
            pixels = np.asarray(self._run.reference.views[view].clip.frames[match.index])
            self._matched[key] = self._take(view, match.seq, pixels, "training")
        return self._matched[key]

    def _take(self, view: str, seq: int | None, pixels: np.ndarray, source: str) -> int:
        plane = plane_of(pixels, self._level(view) if pixels.ndim == 3 else None)
        step = max(round(max(plane.shape) / self._side), 1)
        plane = plane[::step, ::step]  # the page gives it its proportions
        if (key := (view, seq, hash(plane[::4, ::4].tobytes()))) not in self._taken:
            self._taken[key] = len(self.pictures)
            self.pictures.append((view, seq, *self.sheets.add((view, source), plane)))
        return self._taken[key]

    def _level(self, view: str) -> float | None:
        """The slice of a volume that holds its first target."""
        targets = self._run.reference.targets.values() if self._run.learned else ()
        return next((target.planned[0] for target in targets if target.view == view), None)
