"""What real scanners and frame grabbers do to a healthy 2D clip. Each returns a new clip."""

from dataclasses import replace

import numpy as np

from streamgate.data import Clip

# The digits 0 to 9, as 5 rows of 3 pixels: one octal digit a row.
_DIGITS = (0o75557, 0o26227, 0o71747, 0o71717, 0o55711, 0o74717, 0o74757, 0o71111, 0o75757, 0o75717)
_GLYPHS = (np.array(_DIGITS)[:, None] >> np.arange(14, -1, -1) & 1).reshape(10, 5, 3)


def change_gain(clip: Clip, at: float, gain: float) -> Clip:
    """The operator turns the gain knob at time `at`. Bright pixels saturate."""
    frames, later = clip.frames.copy(), clip.times >= at
    frames[later] = np.minimum(frames[later] * float(gain), np.iinfo(frames.dtype).max)
    return replace(clip, frames=frames)


def repeat_frames(clip: Clip, fps: float) -> Clip:
    """A grabber that runs at `fps`, faster than the scanner, and so repeats frames."""
    times = np.arange(clip.times[0], clip.times[-1], 1 / fps)
    newest = np.searchsorted(clip.times, times, "right") - 1
    poses = None if clip.poses is None else clip.poses[newest]
    return replace(clip, frames=clip.frames[newest], times=times, poses=poses)


def with_text(clip: Clip) -> Clip:
    """Fixed settings at the top left, and a running clock with tenths at the top right."""
    frames, white = clip.frames.copy(), _white(clip)
    scale = max(1, min(frames.shape[1:]) // 100)
    for frame, time in zip(frames, clip.times, strict=True):
        minutes, tenths = divmod(int(10 * time) % 36000, 600)
        for text, corner in (
            ("3518", frame),
            (f"{minutes:02}{tenths:03}", frame[:, -21 * scale :]),
        ):
            line = np.hstack([np.pad(_GLYPHS[int(digit)], ((1, 1), (1, 0))) for digit in text])
            ink = line.repeat(scale, 0).repeat(scale, 1)[:, : corner.shape[1]]
            corner[: ink.shape[0], : ink.shape[1]] = white * ink
    return replace(clip, frames=frames)


def with_ecg(clip: Clip, pulse: float = 1.15) -> Clip:
    """An ECG of the last three seconds, which scrolls along the bottom eighth of the frame."""
    frames, white = clip.frames.copy(), _white(clip)
    height, width = frames.shape[1] // 8, frames.shape[2]
    rows = np.arange(height)[::-1, None]
    for frame, time in zip(frames, clip.times, strict=True):
        beat = pulse * (time + np.linspace(-3, 0, width + 1)) % 1
        volts = np.interp(
            beat, (0.1, 0.14, 0.18, 0.22, 0.35, 0.45, 0.55), (0.2, 1, 0, 0.2, 0.2, 0.45, 0.2)
        )
        low, high = np.sort([volts[:-1], volts[1:]], axis=0) * (height - 1)
        frame[-height:] = white * ((rows > low - 1) & (rows < high + 1))
    return replace(clip, frames=frames)


def _white(clip: Clip) -> int:
    return 255 if clip.frames.dtype == np.uint8 else 1000
