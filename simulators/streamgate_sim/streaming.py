"""A scan as a scanner would send it, for as long as is wanted."""

from pathlib import Path

import numpy as np

from streamgate.data import Clip, InputError
from streamgate.files.frames import LazyFrames
from streamgate_sim.scan import Scan

MAX_FRAMES = 2_000_000  # in one stream; the time of each is listed beforehand


def stream(scan: Scan, start: float, seconds: float) -> dict[str, Clip]:
    """Clips whose frames are rendered as they are read, for `streamgate.live.clients.replay`.

    Sequential views take turns of the scan's training time, round and round.
    """
    if not 0 < seconds * sum(scan.fps.values()) <= MAX_FRAMES:
        raise InputError(f"a stream has 1 to {MAX_FRAMES:,} frames: change its seconds or rate")
    clips = {}
    for i, (view, fps) in enumerate(scan.fps.items()):
        if scan.timing == "sequential":
            times = np.arange(0, seconds, 1 / fps)
            times = start + times[times // scan.training_seconds % len(scan.views) == i]
        else:
            times = scan.schedule(start, seconds)[view]
        if len(times):
            clips[view] = _lazy(scan, view, times)
    if not clips:
        raise InputError(f"{seconds:g} s is too short for a single frame")
    return clips


def _lazy(scan: Scan, view: str, times: np.ndarray) -> Clip:
    frames = LazyFrames(Path(view), len(times), lambda i: next(scan.frames(view, times[i])))
    return scan.clip(view, frames, times)
