"""The pixels of one DICOM file, decoded a frame at a time."""

import io
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pydicom
from pydicom import Dataset, encaps, pixels
from pydicom.fileutil import read_undefined_length_value
from pydicom.pixels.utils import get_expected_length
from pydicom.tag import SequenceDelimiterTag

from streamgate.data import InputError, check_layout, limits
from streamgate.files.frames import grey

ITEM_BYTES = 8  # of the tag and length with which each compressed frame starts
BATCH_BYTES = 2**19  # decoded at once; that stays in the processor's cache


class Encoding:
    """How pixels are stored. The files of a series share one."""

    def __init__(self, header: Dataset) -> None:
        self.syntax = header.file_meta.TransferSyntaxUID
        try:
            self.decoder = pixels.get_decoder(self.syntax)
        except NotImplementedError:
            raise InputError(f"its encoding, {self.syntax.name}, is not supported") from None
        if not self.decoder.is_available:
            raise InputError(
                f"its encoding, {self.syntax.name}, needs one of: "
                + "; ".join(self.decoder.missing_dependencies)
            )
        self.options = pixels.as_pixel_options(header, pixel_keyword="PixelData")
        self.options.pop("extended_offsets", None)
        self.count = self.options["number_of_frames"]
        self.shape = header.Rows, header.Columns
        check_layout(self.shape, np.dtype("u2"))
        if self.count > limits.MAX_FILE_FRAMES:
            raise InputError(
                f"it claims {self.count:,} frames; the limit is {limits.MAX_FILE_FRAMES:,}"
            )
        self.length = get_expected_length(header)
        self.table = None  # the brightness of each stored value
        if header.PhotometricInterpretation == "PALETTE COLOR":
            values = np.arange(2**header.BitsStored, dtype=f"u{header.BitsAllocated // 8}")
            self.table = grey(pixels.apply_color_lut(values[None], header), colour=True)[0]

    def decode(self, source: bytes | bytearray, count: int) -> Iterator[np.ndarray]:
        options: dict[str, Any] = {**self.options, "number_of_frames": count}
        frames, _ = self.decoder.as_array(source, **options)
        return map(self._brightness, frames if count > 1 else [frames])

    def _brightness(self, frame: np.ndarray) -> np.ndarray:
        if self.table is not None:
            return self.table.take(frame, mode="clip")
        if self.options["photometric_interpretation"] == "MONOCHROME1":  # zero is white
            white = -1 if frame.dtype.kind == "i" else 2 ** self.options["bits_stored"] - 1
            return white - frame
        return grey(frame, colour=frame.ndim == 3)


@dataclass(slots=True, eq=False)
class PixelFile:
    path: Path
    start: int
    encoding: Encoding

    @classmethod
    def at(cls, path: Path, file: BinaryIO, encoding: Encoding) -> "PixelFile":
        """From a file that stands at its Pixel Data element, which must be complete."""
        syntax = encoding.syntax
        if syntax.is_deflated:
            return cls(path, 0, encoding)
        start = file.seek(8 if syntax.is_implicit_VR else 12, io.SEEK_CUR)
        if syntax.is_encapsulated:
            read_undefined_length_value(file, True, SequenceDelimiterTag, defer_size=1)
            if ITEM_BYTES * encoding.count > file.tell() - start:
                raise InputError(f"it is too small for its stated {encoding.count:,} frames")
        elif start + encoding.length > file.seek(0, io.SEEK_END):
            raise InputError("cut short: it ends before its pixels do")
        return cls(path, start, encoding)

    def frames(self, indices: list[int]) -> Iterator[np.ndarray]:
        """These frames, in this order."""
        encoding = self.encoding
        with self._open() as file:
            if not encoding.syntax.is_encapsulated:
                yield from self._plain(file, indices)
                return
            position, packed = encoding.count, iter(list[bytes]())
            for index in indices:
                # Looking a compressed frame up by its index would scan the file each time.
                if index < position:
                    file.seek(self.start)
                    packed = encaps.generate_frames(file, number_of_frames=encoding.count)
                    position = 0
                for _ in range(position, index + 1):
                    frame = next(packed, None)
                if frame is None:
                    raise InputError(f"it holds fewer than its stated {encoding.count} frames")
                position = index + 1
                yield from encoding.decode(encaps.encapsulate([frame]), 1)

    def _plain(self, file: BinaryIO, indices: list[int]) -> Iterator[np.ndarray]:
        """Decoded in batches, as a call to pydicom costs more than a small frame does.

        They grow from one frame, so that a jump reads no more than it needs.
        """
        size, done = self.encoding.length // self.encoding.count, 0
        while done < len(indices):
            batch, stored = indices[done : done + 1 + min(done, BATCH_BYTES // size)], bytearray()
            for index in batch:
                file.seek(self.start + index * size)
                stored += file.read(size)
            yield from self.encoding.decode(stored, len(batch))
            done += len(batch)

    def _open(self) -> BinaryIO:
        if self.encoding.syntax.is_deflated:
            return io.BytesIO(pydicom.dcmread(self.path).PixelData)
        return self.path.open("rb")
