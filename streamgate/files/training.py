"""Choose the frames of a scan to learn from, and decode them only once."""

import math
import shutil
import tempfile
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from streamgate.data import Clip, InputError, limits
from streamgate.files.frames import LazyFrames

USUAL_FRAMES = 3000  # per view; more hardly improves a reference
USUAL_SECONDS = 60.0  # but a fast camera needs this long to see enough breaths

Track = Callable[[Iterable[Any], str, int], Iterable[Any]]  # (items, what is being done, how many)


def training_length(clip: Clip, seconds: float | None) -> int:
    if seconds is not None and not seconds > 0:
        raise InputError(f"--training must be a positive number of seconds, not {seconds}")
    count = int(np.searchsorted(clip.times - clip.times[0], seconds or USUAL_SECONDS))
    least = USUAL_FRAMES if seconds is None else 0
    return min(max(count, least), len(clip), limits.MAX_TRAINING_FRAMES)


def split(
    clips: Mapping[str, Clip], seconds: float | None, track: Track
) -> tuple[dict[str, Clip], dict[str, Clip]]:
    """(the start of each view to train on, the whole of each view), sharing decoded frames.

    Those frames wait in a nameless temporary file, so that they take no memory.
    """
    whole, training, kept = dict(clips), {}, []
    room = shutil.disk_usage(tempfile.gettempdir()).free // 2
    for view, clip in clips.items():
        count = training_length(clip, seconds)
        size = count * math.prod(clip.frames.shape[1:]) * clip.frames.dtype.itemsize
        if isinstance(frames := clip.frames, LazyFrames) and not frames.plain and size < room:
            room, frames = room - size, frames.keeping(count)
            whole[view] = replace(clip, frames=frames)
            kept += [(frames, index) for index in range(count)]
        training[view] = whole[view].part(0, count)
    for frames, index in track(kept, "Reading", len(kept)) if kept else ():
        frames[index]
    return training, whole
