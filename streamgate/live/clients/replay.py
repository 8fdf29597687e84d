"""Publish clips as a scanner would have sent them."""

import math
import time
from collections.abc import Iterator, Mapping
from itertools import count
from secrets import token_hex
from typing import NamedTuple

import numpy as np

from streamgate.data import Clip, InputError
from streamgate.live.clients.publisher import Publisher
from streamgate.respiration.sampling import frame_interval

LONGEST_PAUSE = 60.0  # seconds; clips on one clock that lie further apart are moved together


class Turn(NamedTuple):
    due: float  # seconds from the start of the replay, at its own pace
    view: str
    index: int  # type: ignore[assignment]


def schedule(clips: Mapping[str, Clip]) -> list[Turn]:
    """Clips on one clock keep their places in time. All others start together."""
    turns = []
    ends: dict[str | None, tuple[float, float]] = {}  # each clock's shift, and its last time so far
    for view, clip in sorted(clips.items(), key=lambda item: item[1].times[0]):
        first = clip.times[0]
        shift, end = ends.get(clip.clock, (first, first)) if clip.clock else (first, first)
        if first - end > LONGEST_PAUSE:
            shift += first - end - 1
        # A recording may hold a time that runs backwards; its frames still go in their order.
        due = first - shift + np.r_[0, np.maximum(np.diff(clip.times), 0).cumsum()]
        ends[clip.clock] = shift, max(end, due[-1] + shift)
        turns += [Turn(at, view, index) for index, at in enumerate(due.tolist())]
    return sorted(turns)


def replay(
    clips: Mapping[str, Clip], publisher: Publisher, *, speed: float = 1.0, loop: bool = False
) -> Iterator[Turn]:
    """Send each frame when it is due, and yield after each. In a loop, time keeps counting."""
    check_speed(speed)
    turns = schedule(clips)
    intervals = [frame_interval(clip.times) for clip in clips.values() if len(clip) > 1]
    lap_time = turns[-1].due + float(min(intervals, default=1.0))
    # Two files that both start at 0 are not simultaneous, though they share this source.
    clocks = {view: clip.clock or f"replay {token_hex(6)}" for view, clip in clips.items()}
    start = None
    for lap in count() if loop else [0]:
        for turn in turns:
            due, view, index = turn
            clip = clips[view]
            pixels = np.asarray(clip.frames[index])  # decoded before the wait, not after it
            start = time.monotonic() if start is None else start
            if (wait := start + (lap * lap_time + due) / speed - time.monotonic()) > 0:
                time.sleep(wait)
            publisher.send(
                view,
                pixels,
                clip.times[index] + lap * lap_time,
                spacing=clip.spacing,
                inhale=clip.inhale,
                clock=clocks[view],
                affine=clip.affine_of(index),
                breathing=clip.breathing,
                seq=None if clip.seq is None or lap else int(clip.seq[index]),
            )
            yield turn


def check_speed(speed: float) -> None:
    if not 1 <= speed <= math.inf:
        raise InputError(
            f"speed is 1 for the scan's own pace, or more; at {speed:g} every frame would be late"
        )
