"""The child process that fits references."""

import os
import sys
from contextlib import suppress
from typing import Any

import numpy as np

from streamgate.data import Clip, FitError, InputError, Status
from streamgate.live.child import loaded, messages, send
from streamgate.reference.model import Reference
from streamgate.reference.storage.changes import pack_changes


def _clip(pixels: list[bytes], shape: Any, dtype: str, seq: Any, **rest: Any) -> Clip:
    """Take this clip's frames from the end of `pixels`, which frees them one by one."""
    frames = np.empty(shape, dtype)
    for frame in frames:
        frame[...] = np.ndarray(shape[1:], dtype, pixels.pop())
    return Clip(frames, seq=np.array(seq), **rest)


def learn(
    old: Reference | None, clips: dict[str, Clip], method: str, roi: Any, exhale: float = 0.0
) -> Reference:
    from streamgate.reference.fit.fitting import fit, join  # the service itself never needs these

    return join(old, clips, roi=roi, exhale=exhale) if old else fit(clips, method=method, roi=roi)


def _warm_up() -> None:
    """Load or compile the kernels of a fit while the first window is still filling."""
    times, rows = np.arange(60) / 5, np.arange(32)[:, None]
    edge = 16 + 3 * np.cos(1.6 * times)[:, None, None]
    frames = 2 + np.tanh((rows - edge) / 3) + np.random.default_rng(0).random((60, 32, 32)) / 20
    with suppress(FitError):
        learn(None, {"warm-up": Clip(frames, times, inhale=(1, 0))}, "anchored", None)


def main() -> None:
    replies, sys.stdout = sys.stdout.buffer, sys.stderr  # so that no library prints into the pipe
    reference = None
    for request, parts in messages(sys.stdin.buffer):
        if request["do"] == "warm up":
            _warm_up()
        elif request["do"] == "load":
            reference = loaded(reference, request, parts)
        else:
            parts.reverse()
            clips = {view: _clip(parts, **clip) for view, clip in request["clips"].items()}
            try:
                new = learn(reference, clips, **request["settings"])
            except FitError as error:
                send(replies, {"failure": (error.status, error.detail)})
            except (InputError, ArithmeticError, np.linalg.LinAlgError, MemoryError) as error:
                send(replies, {"failure": (Status.FIT_FAILED, str(error))})
            else:
                send(replies, {}, pack_changes(reference, new, with_frames=False))
                reference = new


if __name__ == "__main__":
    with suppress(BrokenPipeError):  # the service has gone
        main()
    os._exit(0)
