"""Frames that lie one after another in a stream of bytes, compressed or not."""

import io
import math
import weakref
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from streamgate.data import InputError, check_layout
from streamgate.files.frames import grey

CHUNK = 2**16


class Inflating:
    """A zlib or gzip stream that starts at `start` in a file, unpacked as it is read."""

    def __init__(self, file: BinaryIO, start: int) -> None:
        self._file, self._start, self.close = file, start, file.close
        self._rewind()

    def _rewind(self) -> None:
        self._file.seek(self._start)
        self._inflater, self._position = zlib.decompressobj(zlib.MAX_WBITS | 32), 0

    def seek(self, position: int) -> None:
        if position < self._position:
            self._rewind()
        while position > self._position and self.read(min(position - self._position, 2**22)):
            pass

    def read(self, size: int) -> bytes:
        data = bytearray()
        while len(data) < size:
            packed = self._inflater.unconsumed_tail
            if self._inflater.eof:  # a writer that appends starts a new stream each time
                if not (packed := self._inflater.unused_data + self._file.read(CHUNK)).strip():
                    break
                self._inflater = zlib.decompressobj(zlib.MAX_WBITS | 32)
            packed = packed or self._file.read(CHUNK)
            data += (part := self._inflater.decompress(packed, size - len(data)))
            if not packed and not part:
                break
        self._position += len(data)
        return bytes(data)

    def readinto(self, buffer: memoryview) -> int:
        data = self.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)


class RawFrames:
    """Decodes frame `index` of an array of `shape` that begins at byte `start` of `stream`."""

    def __init__(
        self, stream: Any, start: int, shape: Sequence[int], dtype: np.dtype, colour: bool
    ) -> None:
        weakref.finalize(self, stream.close)
        self.stream, self.start, self.dtype, self.colour = stream, start, dtype, colour
        self.plain = isinstance(stream, io.BufferedReader) and not colour
        self.count, *self.shape = shape
        check_layout(self.shape[:-1] if colour else self.shape, np.empty(0, dtype).real.dtype)
        self.size = math.prod(self.shape) * dtype.itemsize
        self.end = self.start + self.count * self.size

    def __call__(self, index: int) -> np.ndarray:
        self.stream.seek(self.start + index * self.size)
        frame = np.empty(self.shape, self.dtype)
        if self.stream.readinto(frame.reshape(-1).view("u1").data) < self.size:
            raise InputError(f"cut short: it ends before the last of its {self.count} frames")
        if index == self.count - 1:
            self.stream.read(1)  # a decompressor checks its checksum at the end
        return grey(frame, self.colour)

    def check_complete(self, gzipped: Path | None = None) -> None:
        """Refuse a cut file now. A gzip file ends with its length, which spares unpacking it."""
        if gzipped:
            with gzipped.open("rb") as file:
                file.seek(-4, 2)
                if int.from_bytes(file.read(), "little") == self.end % 2**32:
                    return
        if self.count:
            self(self.count - 1)


def open_frames(
    path: Path, start: int, packed: bool, shape: Sequence[int], dtype: np.dtype, colour: bool
) -> RawFrames:
    """The frames after a header of `start` bytes that is not itself compressed."""
    file = path.open("rb")
    stream, start = (Inflating(file, start), 0) if packed else (file, start)
    return RawFrames(stream, start, shape, dtype, colour)
