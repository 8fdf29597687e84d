"""The pixels behind a MetaImage or NRRD header, unpacked as they are read."""

from collections.abc import Sequence
from pathlib import Path
from typing import BinaryIO

import numpy as np
from zlib_ng import zlib_ng  # as ITK does; the standard zlib takes half as long again

from streamgate.files.formats.raw import RawFrames

CHUNK = 2**16
EITHER_HEADER = zlib_ng.MAX_WBITS | 32  # zlib's or gzip's


class Inflating:
    """A zlib or gzip stream that starts at `start` in a file, unpacked as it is read."""

    def __init__(self, file: BinaryIO, start: int) -> None:
        self._file, self._start, self.close = file, start, file.close
        self._rewind()

    def _rewind(self) -> None:
        self._file.seek(self._start)
        self._inflater, self._position = zlib_ng.decompressobj(EITHER_HEADER), 0

    def seek(self, position: int) -> None:
        if position < self._position:
            self._rewind()
        while position > self._position and self.read(min(position - self._position, 2**22)):
            pass

    def read(self, size: int) -> bytes:
        parts, wanted = [], size
        while wanted:
            packed = self._inflater.unconsumed_tail
            if self._inflater.eof:  # a writer that appends starts a new stream each time
                if not (packed := self._inflater.unused_data + self._file.read(CHUNK)).strip():
                    break
                self._inflater = zlib_ng.decompressobj(EITHER_HEADER)
            packed = packed or self._file.read(CHUNK)
            parts.append(part := self._inflater.decompress(packed, wanted))
            wanted -= len(part)
            if not packed and not part:
                break
        self._position += size - wanted
        return b"".join(parts)

    def readinto(self, buffer: memoryview) -> int:
        data = self.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)


def open_frames(
    path: Path, start: int, packed: bool, shape: Sequence[int], dtype: np.dtype, colour: bool
) -> RawFrames:
    """The frames after a header of `start` bytes that is not itself compressed."""
    file = path.open("rb")
    stream, start = (Inflating(file, start), 0) if packed else (file, start)
    return RawFrames(stream, start, shape, dtype, colour)
