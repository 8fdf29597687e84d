"""Read a recording, also one that was cut short."""

import logging
import struct
from collections.abc import Iterator
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np

from streamgate import extras
from streamgate.data import Clip, Frame
from streamgate.errors import InputError
from streamgate.files.frames import LazyFrames, blaming
from streamgate.files.recorder import PROFILE, VERSION
from streamgate.stream import wire

log = logging.getLogger("streamgate.files")


class Entry(NamedTuple):
    kind: str  # the channel's topic
    message: dict[str, Any]
    end: int  # the offset in the file just after it


def entries(path: str | PathLike[str]) -> Iterator[Entry]:
    """The messages in the order in which they happened. The first is the config."""
    path = Path(path)
    reader = extras.require("mcap.stream_reader", "record").StreamReader
    from mcap import exceptions, records

    kinds = {}
    with blaming(path), path.open("rb") as file:
        try:
            for record in reader(file, emit_chunks=True).records:
                if isinstance(record, records.Header) and record.profile != PROFILE:
                    raise _Unreadable("it is an MCAP file, but not a recording by streamgate")
                if isinstance(record, records.Chunk):
                    raise _Unreadable("another tool has packed it in chunks: use the original")
                if isinstance(record, records.Channel):
                    kinds[record.id] = record.topic
                elif isinstance(record, records.Message):
                    entry = Entry(kinds[record.channel_id], wire.unpack(record.data), file.tell())
                    if entry.kind == "config" and entry.message["format"] != VERSION:
                        raise _Unreadable(
                            f"it has format version {entry.message['format']}, and this "
                            f"streamgate reads version {VERSION}: upgrade streamgate"
                        )
                    yield entry
                elif isinstance(record, records.DataEnd):
                    return
        except exceptions.InvalidMagic:
            raise InputError("it is not a recording: it does not start as MCAP does") from None
        except _Unreadable:
            raise
        except (exceptions.EndOfFile, struct.error, ValueError):
            if file.read(1):  # a cut is at the end
                raise
            log.warning("%s: the recording was cut short; reading it up to the cut", path)


class _Unreadable(InputError):
    """A fault of a whole message, which must not be taken for a cut."""


def frame_of(message: dict[str, Any]) -> Frame:
    frame = wire.frame_from(msgspec.convert(message, wire.Header), message["pixels"])
    frame.arrival = message["arrival"]
    return frame


def was_gated(path: str | PathLike[str]) -> bool:
    """Whether it comes from `run --record`, so that `rerun` can give that run's results."""
    return next((entry.message["gated"] for entry in entries(path)), False)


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
        self._geometry = first.spacing, first.inhale, first.clock, first.affine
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
        return self

    def clip(self, path: Path) -> Clip:
        frames = LazyFrames(path, len(self.times), partial(self._pixels, path))
        return Clip(frames, np.array(self.times), *self._geometry, np.array(self._seq))

    def _pixels(self, path: Path, index: int) -> np.ndarray:
        shape, dtype = self._layout
        return np.fromfile(path, dtype, np.prod(shape), offset=self._offsets[index]).reshape(shape)
