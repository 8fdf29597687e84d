"""The child process that fits references, and the messages on its pipes.

A fit holds Python's lock for long stretches, so in a thread it would hold up the gate.
"""

import os
import sys
from collections.abc import Iterable
from contextlib import suppress
from typing import IO, Any

import numpy as np

from streamgate.data import Clip
from streamgate.errors import FitError, InputError
from streamgate.gating.changes import pack_learned, unpack_changes
from streamgate.gating.reference import Reference
from streamgate.status import Status
from streamgate.stream import wire

NICENESS = 10


def send(pipe: IO[bytes], header: dict[str, Any], payload: Iterable[Any] = ()) -> None:
    """A header, and then buffers whose sizes the reader can tell from it."""
    packed = wire.pack({"v": wire.VERSION, **header})
    pipe.write(len(packed).to_bytes(8) + packed)
    for buffer in payload:
        pipe.write(buffer)
    pipe.flush()


def receive(pipe: IO[bytes]) -> dict[str, Any]:
    return wire.unpack(_read(pipe, int.from_bytes(_read(pipe, 8))))


def _read(pipe: IO[bytes], size: int) -> bytes:
    if len(data := pipe.read(size)) < size:
        raise EOFError
    return data


def send_file(pipe: IO[bytes], file: memoryview, **header: Any) -> None:
    send(pipe, {**header, "size": len(file)}, [file])


def receive_file(pipe: IO[bytes], header: dict[str, Any]) -> bytes:
    return _read(pipe, header["size"])


def _receive_clip(pipe: IO[bytes], shape: Any, dtype: str, seq: Any, **rest: Any) -> Clip:
    frames = np.empty(shape, dtype)
    for frame in frames:
        frame[...] = np.ndarray(shape[1:], dtype, _read(pipe, frame.nbytes))
    return Clip(frames, seq=np.array(seq), **rest)


def learn(old: Reference | None, clips: dict[str, Clip], method: str, roi: Any) -> Reference:
    from streamgate.gating.fitting import fit, join  # the service itself never needs these

    return join(old, clips, roi=roi) if old else fit(clips, method=method, roi=roi)


def _warm_up() -> None:
    """Load or compile the kernels of a fit while the first window is still filling."""
    times, rows = np.arange(60) / 5, np.arange(32)[:, None]
    edge = 16 + 3 * np.cos(1.6 * times)[:, None, None]
    frames = 2 + np.tanh((rows - edge) / 3) + np.random.default_rng(0).random((60, 32, 32)) / 20
    with suppress(FitError):
        learn(None, {"warm-up": Clip(frames, times, inhale=(1, 0))}, "anchored", None)


def main() -> None:
    requests, replies = sys.stdin.buffer, sys.stdout.buffer
    sys.stdout = sys.stderr  # so that no library prints into the pipe
    reference = None
    while True:
        request = receive(requests)
        if "size" in request:
            reference = unpack_changes(None, receive_file(requests, request))
        elif "clips" not in request:
            _warm_up()
        else:
            clips = {view: _receive_clip(requests, **c) for view, c in request["clips"].items()}
            try:
                new = learn(reference, clips, request["method"], request["roi"])
            except FitError as error:
                send(replies, {"failure": (error.status, error.detail)})
            except (InputError, ArithmeticError, np.linalg.LinAlgError, MemoryError) as error:
                send(replies, {"failure": (Status.FIT_FAILED, str(error))})
            else:
                failures = {view: (e.status, e.detail) for view, e in new.rejected.items()}
                send_file(replies, pack_learned(reference, new), failures=failures)
                reference = new


if __name__ == "__main__":
    try:
        main()
    except (EOFError, BrokenPipeError):  # the service has gone
        os._exit(0)
