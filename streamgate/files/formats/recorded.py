"""A recording's frames as a scan."""

from functools import partial
from os import PathLike
from pathlib import Path

import numpy as np

from streamgate.data import Clip, Frame, InputError
from streamgate.data.poses import placement_of
from streamgate.files.damage import blaming
from streamgate.files.frames import LazyFrames
from streamgate.files.recording import entries, frame_of
from streamgate.files.series import log


def read_clips(path: str | PathLike[str]) -> dict[str, Clip]:
    """Every recorded frame, skipped ones too. Pixels stay in the file until they are indexed.

    A view whose shape changed, or whose time started again, continues as "view (2)". A lone frame
    that does not fit in with its view is left out, with a warning.
    """
    path = Path(path)
    runs: dict[str, list[_Run]] = {}
    for kind, message, end in entries(path):
        if kind == "frame":
            with blaming(path):
                frame = frame_of(message)
            own = runs.setdefault(frame.view, [])
            # After a lone misfit, the run before it goes on.
            recent = own[-2:] if own and len(own[-1].times) == 1 else own[-1:]
            if (run := next((run for run in recent if run.fits(frame)), None)) is None:
                run = _Run(frame)
            else:
                own.remove(run)
            own.append(run.add(frame, end - frame.pixels.nbytes))
        elif kind == "loss":
            log.warning("%s: the disk was too slow for %d frames", path, message["frames"])
    if not runs:
        raise InputError(f"{path}: the recording holds no frames")
    clips = {}
    for view, own in runs.items():
        kept = [run for run in own if len(run.times) > 1] or own[:1]
        if misfits := len(own) - len(kept):
            log.warning(
                "%s: skipped %d frames of %r with a wrong shape or time", path, misfits, view
            )
        for number, run in enumerate(kept, 1):
            clips[view if number == 1 else f"{view:.118} ({number})"] = run.clip(path)
    return clips


class _Run:
    """Frames of one view that make one clip."""

    def __init__(self, first: Frame) -> None:
        self._layout = first.pixels.shape, first.pixels.dtype
        self._stated = {n: getattr(first, n) for n in ("spacing", "inhale", "clock", "breathing")}
        self._affines: list[np.ndarray | None] = []
        self.times: list[float] = []
        self._seq: list[int] = []
        self._offsets: list[int] = []

    def fits(self, frame: Frame) -> bool:
        same_layout = (frame.pixels.shape, frame.pixels.dtype) == self._layout
        return same_layout and frame.time > self.times[-1]

    def add(self, frame: Frame, offset: int) -> "_Run":
        self.times.append(frame.time)
        self._seq.append(frame.seq)
        self._offsets.append(offset)
        self._affines.append(frame.affine)
        self._stated["spacing"] = self._stated["spacing"] or frame.spacing  # with the first pose
        return self

    def clip(self, path: Path) -> Clip:
        frames = LazyFrames(path, len(self.times), partial(self._pixels, path))
        geometry = self._stated | placement_of(self._affines)
        return Clip(frames, np.array(self.times), seq=np.array(self._seq), **geometry)

    def _pixels(self, path: Path, index: int) -> np.ndarray:
        shape, dtype = self._layout
        return np.fromfile(path, dtype, np.prod(shape), offset=self._offsets[index]).reshape(shape)
