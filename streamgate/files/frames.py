"""Frames that stay in their file until they are asked for."""

import tempfile
import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import suppress
from copy import copy
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from streamgate.data import InputError, limits
from streamgate.files.damage import blaming


def grey(frame: np.ndarray, colour: bool) -> np.ndarray:
    """Brightness from complex pixels, or from RGB or RGBA along the last axis."""
    if colour:
        from streamgate.imaging.colour import brightness  # it loads the compiler

        return brightness(frame)
    return np.abs(frame) if frame.dtype.kind == "c" else frame


class InOrder:
    """Decodes frames by index from `frames_from(index)`, which yields that frame and the rest.

    Where starting is not `seekable`, a jump forward decodes the frames between.
    """

    def __init__(self, frames_from: Callable[[int], Iterator[np.ndarray]], seekable: bool) -> None:
        self._frames_from, self._seekable = frames_from, seekable
        self._frames: Iterator[np.ndarray] | None = None
        self._next = 0

    def __call__(self, index: int) -> np.ndarray:
        frames, self._frames = self._frames, None  # one that fails is not used again
        if frames is None or index < self._next or (index > self._next and self._seekable):
            frames, self._next = self._frames_from(index), index
        frame = next(islice(frames, index - self._next, None), None)
        if frame is None:
            raise InputError(f"cut short or damaged: frame {index} cannot be decoded")
        self._frames, self._next = frames, index + 1
        return frame


class LazyFrames:
    """An array of frames, each decoded by `decode(index)` when it is indexed.

    An integer gives one frame and a slice gives an array. Reading in order is fastest. A
    decoder that is `plain` gives any frame as quickly as a copy, and many by `run(first, count)`.
    """

    dicom_file: Path | None = None  # one that they come from, for output that keeps its identity

    def __init__(self, path: Path, count: int, decode: Callable[[int], np.ndarray]) -> None:
        if count > limits.MAX_FILE_FRAMES:
            most = limits.MAX_FILE_FRAMES
            raise InputError(f"{path}: it claims {count:,} frames; the limit is {most:,}")
        self._path, self._indices = path, np.arange(count)
        self._decode: Any = decode
        self._lock = threading.Lock()  # decoders keep a position in their file
        self.plain = getattr(decode, "plain", False)
        if not count:
            raise InputError(f"{path}: it holds no frames")
        with blaming(path):
            first = decode(0)
        self._frame_shape, self.dtype = first.shape, first.dtype.newbyteorder("=")

    @property
    def shape(self) -> tuple[int, ...]:
        return (len(self), *self._frame_shape)

    def __len__(self) -> int:
        return len(self._indices)

    def subset(self, indices: Any) -> "LazyFrames":
        """Some of the frames, still lazy."""
        part = copy(self)
        part._indices = self._indices[indices]
        return part

    def keeping(self, count: int) -> "LazyFrames":
        """The same frames, of which the first `count` are decoded only once."""
        store, stored = tempfile.TemporaryFile(buffering=0), np.zeros(count, bool)  # noqa: SIM115

        def decode(index: int) -> np.ndarray:
            if index >= count:
                return self[index]
            frame = np.empty(self._frame_shape, self.dtype) if stored[index] else self[index]
            store.seek(index * frame.nbytes)
            if stored[index]:
                store.readinto(frame.data)
            else:
                with suppress(OSError):  # on a full disk, the frame is decoded again next time
                    stored[index] = store.write(frame.data) == frame.nbytes
            return frame

        weakref.finalize(decode, store.close)
        return LazyFrames(self._path, len(self), decode)

    def __getitem__(self, key: Any) -> np.ndarray:
        indices = self._indices[key]
        if not indices.ndim:
            frame = np.ascontiguousarray(self._frame(int(indices)), self.dtype)
            return frame if frame.flags.writeable else frame.copy()
        if self.plain and len(indices) and (np.diff(indices) == 1).all():
            with self._lock, blaming(self._path):
                return self._decode.run(int(indices[0]), len(indices)).astype(
                    self.dtype, copy=False
                )
        frames = np.empty((len(indices), *self._frame_shape), self.dtype)
        for place, index in enumerate(indices.tolist()):
            frames[place] = self._frame(index)
        return frames

    def _frame(self, index: int) -> np.ndarray:
        try:
            with self._lock:
                frame = self._decode(index)
        except Exception:
            with blaming(self._path):
                raise
        if frame.shape != self._frame_shape or not np.can_cast(frame.dtype, self.dtype):
            raise InputError(
                f"{self._path}: frame {index} is {frame.shape} {frame.dtype}, but the first is "
                f"{self._frame_shape} {self.dtype}"
            )
        return frame

    def __iter__(self) -> Iterator[np.ndarray]:
        return (self[index] for index in range(len(self)))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self[:], dtype)
