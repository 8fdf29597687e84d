"""One person in the scanner: which views are taken, and when."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from streamgate.data import Clip, InputError, check_layout, limits
from streamgate_sim.anatomy import Torso
from streamgate_sim.breathing import Breathing, breathe
from streamgate_sim.imaging import MR, Camera, Shift, Ultrasound
from streamgate_sim.probes import TrackedProbe, echo_at

FPS = {"mr": 8.0, "us": 20.0, "vol": 4.0, "tracked": 15.0, "us3d": 4.0}
TIMINGS = ("sequential", "interleaved", "simultaneous")

Scanner = MR | Ultrasound | TrackedProbe


@dataclass(eq=False)
class Scan:
    """Frames are rendered when they are first asked for, and depend only on seed, view and time."""

    seed: int
    breathing: Breathing
    views: dict[str, Scanner]
    fps: dict[str, float]
    timing: str
    training_seconds: float
    live_seconds: float
    kind: Literal["free"] | None = "free"  # of breathing; a recorded trace may be a ventilator's
    _cameras: dict[tuple[str, Shift], Camera] = field(default_factory=dict, repr=False)

    @property
    def clock(self) -> str:
        return f"sim{self.seed}"

    @cached_property
    def training(self) -> dict[str, Clip]:
        times = self.schedule(0, self.training_seconds)
        return {view: self.render(view, times[view]) for view in self.views}

    @cached_property
    def live(self) -> dict[str, Clip]:
        turns = len(self.views) if self.timing == "sequential" else 1
        times = self.schedule(turns * self.training_seconds, self.live_seconds)
        return {view: self.render(view, times[view]) for view in self.views}

    def truth(self, times: ArrayLike) -> np.ndarray:
        """(T, 2) mm: the diaphragm's depth and the belly's rise."""
        return self.breathing(times)

    def schedule(self, start: float, seconds: float) -> dict[str, np.ndarray]:
        """The frame times that give each view `seconds` of imaging, from `start` on."""
        times = {}
        for i, (view, fps) in enumerate(self.fps.items()):
            delay = {"sequential": seconds, "interleaved": 1 / (fps * len(self.views))}
            first = start + i * delay.get(self.timing, 0)
            times[view] = first + np.arange(round(seconds * fps)) / fps
        return times

    def frames(self, view: str, times: ArrayLike, shift: Shift = (0, 0, 0)) -> Iterator[np.ndarray]:
        """The pixels of `render`, one frame at a time."""
        key = view, (shift[0], shift[1], shift[2])
        if key not in self._cameras:
            self._cameras[key] = self.views[view].camera(shift)
        times = np.atleast_1d(np.asarray(times, float))
        number = list(self.views).index(view)
        for bits, state in zip(times.view(np.uint64).tolist(), self._states(times), strict=True):
            yield self._cameras[key](state, np.random.default_rng([self.seed, 4, number, bits]))

    def render(self, view: str, times: ArrayLike, shift: Shift = (0, 0, 0)) -> Clip:
        """`view` at any times. `shift` moves the probe or slice by mm: left, back, headwards."""
        times, scanner = np.atleast_1d(np.asarray(times, float)), self.views[view]
        pixel = np.uint16 if isinstance(scanner, MR) else np.uint8
        frames = np.fromiter(self.frames(view, times, shift), (pixel, scanner.shape), len(times))
        return self.clip(view, frames, times, shift)

    def clip(self, view: str, frames: Any, times: np.ndarray, shift: Shift = (0, 0, 0)) -> Clip:
        """`frames` with all that the view's scanner says of them."""
        scanner = self.views[view]
        geometry = scanner.geometry
        if isinstance(scanner, TrackedProbe):
            poses = scanner.poses(times, self.truth(times)[:, 1], shift)
            geometry |= {"affine": None, "poses": poses}
        return Clip(frames, times, clock=self.clock, breathing=self.kind, **geometry)

    def echoes(self, points: ArrayLike, time: float) -> np.ndarray:
        """What a tracked probe without noise would show at (3, N) patient mm."""
        return echo_at(Torso(self.seed), np.asarray(points), self._states(np.array([time]))[0])

    def _states(self, times: np.ndarray) -> np.ndarray:
        return np.column_stack([self.truth(times), self.breathing.heart(times)])


def acquire(
    seed: int,
    views: str = "mr mr",
    *,
    timing: str = "sequential",
    training: float = 30.0,
    live: float = 20.0,
    size: int | tuple[int, int] = 128,
    fps: float | None = None,
    slices: int = 8,
    noise: float = 0.025,
    flicker: float = 0.03,
    **habits: Any,
) -> Scan:
    """Scan the person that `seed` names.

    `views` lists kinds: "mr" (a slice), "us" (a sector), "vol" (an MR volume of `slices`),
    "tracked" (a sector at any angle, with poses) or "us3d" (a tracked volume of half the `size`).
    Each view gets `training` seconds, and once all have had those, `live` seconds more.
    `size` is a side or (rows, columns). `fps` is for each view. `habits` go to `breathe`.
    """
    kinds = views.split()
    if not 0 < len(kinds) <= limits.MAX_VIEWS or set(kinds) - set(FPS):
        raise InputError(
            f"views are 1 to {limits.MAX_VIEWS} of the words {', '.join(FPS)}, not {views!r:.60}"
        )
    if timing not in TIMINGS:
        raise InputError(f"timing is one of {', '.join(TIMINGS)}, not {timing!r}")
    if fps is not None and not 0 < fps < np.inf:
        raise InputError(f"fps must be positive, not {fps}")
    shape = tuple(np.broadcast_to(size, 2).tolist())
    check_layout((slices, *shape) if "vol" in kinds else shape, np.dtype(np.uint16))
    halved = shape[1] // 2, shape[0] // 2, shape[1] // 2
    if "us3d" in kinds:
        check_layout(halved, np.dtype(np.float64))  # as it is worked out

    torso, rng = Torso(seed), np.random.default_rng([seed, 3])
    scanners: dict[str, Scanner] = {}
    for i, kind in enumerate(kinds):
        # The views of one kind lie side by side, evenly, from the left to the right.
        count, rank = kinds.count(kind), kinds[:i].count(kind)
        gap = min(20.0, 150 / count)
        x = -45 - gap * (rank - (count - 1) / 2)
        if kind == "us":
            tilt, shadow = rng.uniform((0.35, -0.45), (0.75, 0.45)).tolist()
            scanners[f"us{i}"] = Ultrasound(torso, shape, x - 15, tilt, shadow, noise)
        elif kind in ("tracked", "us3d"):
            twist, lean, tilt = rng.uniform((-0.5, -0.2, 0.35), (0.5, 0.2, 0.75)).tolist()
            sides = shape if kind == "tracked" else halved
            scanners[f"{kind}{i}"] = TrackedProbe(torso, sides, x - 15, (twist, lean, tilt), noise)
        elif kind == "vol":
            scanners[f"vol{i}"] = MR(torso, (slices, *shape), x + 35, 80 / slices, noise, flicker)
        else:
            scanners[f"mr{i}"] = MR(torso, shape, x, gap, noise, flicker)
    rates = {view: fps or FPS[kind] for view, kind in zip(scanners, kinds, strict=True)}
    return Scan(
        seed,
        breathe(seed, **habits),
        scanners,
        rates,
        timing,
        training,
        live,
        "free" if habits.get("trace") is None else None,
    )
