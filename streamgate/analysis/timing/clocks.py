"""Put a belt and a recording on one clock, without guessing."""

from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np

from streamgate.analysis.belt import Belt
from streamgate.analysis.timing.delay import LONGEST_DELAY
from streamgate.data import Clip, InputError
from streamgate.files.belts.samples import Zero
from streamgate.files.recording import entries


class Timing(NamedTuple):
    shift: float = 0.0  # seconds from the clock of a view's frames to the belt's
    transit: float | None = None  # from a frame's time so shifted to the service, where known


def arrival_offsets(path: Path) -> dict[str, float]:
    """By view: the median of the service's clock at a frame's arrival, less the frame's time."""
    offsets = defaultdict(list)
    for kind, message, _ in entries(path):
        if kind == "frame" and message["arrival"] is not None:
            offsets[message["view"]].append(message["arrival"] - message["time"])
    return {view: float(np.median(own)) for view, own in offsets.items()}


def on_one_clock(
    belt: Belt, clips: dict[str, Clip], offsets: dict[str, float], start: float | None
) -> tuple[Belt, dict[str, Timing]]:
    """The belt's times are the frames', or else the service's. `start` is as for `Belt.aligned`."""

    def overlaps(clip: Clip, offset: float) -> bool:
        return belt.times[0] < clip.times[-1] + offset and belt.times[-1] > clip.times[0] + offset

    if start is None and belt.zero == Zero.UNSTATED:
        by_frames = any(overlaps(clip, 0) for clip in clips.values())
        arrived = {view: offsets[view] for view in clips if view in offsets}
        if not by_frames and any(overlaps(clips[view], by) for view, by in arrived.items()):
            # Each frame then counts as taken when it arrived.
            return belt, {view: Timing(by, 0.0) for view, by in arrived.items()}
    if start is None and belt.has_own_zero(min(clip.times[0] for clip in clips.values())):
        raise InputError(
            "the trace counts from its own start, so it is not on the recording's clock; give the "
            "seconds from the first frame to its first row as --belt-start"
        )
    # Only frames that are stamped on the service's own clock arrive so near their times.
    transits = {view: by for view, by in offsets.items() if abs(by) < 2 * LONGEST_DELAY}
    timings = {view: Timing(0.0, transits.get(view)) for view in clips}
    return belt.aligned(clips.values(), start), timings
