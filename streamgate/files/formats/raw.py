"""Frames that lie one after another in a stream of bytes, compressed or not."""

import io
import math
import weakref
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from streamgate.data import InputError, check_layout
from streamgate.files.frames import grey


class RawFrames:
    """Decodes frame `index` of an array of `shape` that begins at byte `start` of `stream`."""

    def __init__(
        self, stream: Any, start: int, shape: Sequence[int], dtype: np.dtype, colour: bool
    ) -> None:
        weakref.finalize(self, stream.close)
        self.stream, self.start, self.dtype, self.colour = stream, start, dtype, colour
        self.plain = isinstance(stream, io.BufferedReader) and not colour and dtype.kind != "c"
        self.count, *self.shape = shape
        check_layout(self.shape[:-1] if colour else self.shape, np.empty(0, dtype).real.dtype)
        self.size = math.prod(self.shape) * dtype.itemsize
        self.end = self.start + self.count * self.size

    def __call__(self, index: int) -> np.ndarray:
        return grey(self.run(index, 1)[0], self.colour)

    def run(self, first: int, count: int) -> np.ndarray:
        """So many frames as they are stored, in one read."""
        self.stream.seek(self.start + first * self.size)
        frames = np.empty((count, *self.shape), self.dtype)
        if self.stream.readinto(frames.reshape(-1).view("u1").data) < frames.nbytes:
            raise InputError(f"cut short: it ends before the last of its {self.count} frames")
        if first + count == self.count:
            self.stream.read(1)  # a decompressor checks its checksum at the end
        return frames

    def check_complete(self, gzipped: Path | None = None) -> None:
        """Refuse a cut file now. A gzip file ends with its length, which spares unpacking it."""
        if gzipped:
            with gzipped.open("rb") as file:
                file.seek(-4, 2)
                if int.from_bytes(file.read(), "little") == self.end % 2**32:
                    return
        if self.count:
            self(self.count - 1)
