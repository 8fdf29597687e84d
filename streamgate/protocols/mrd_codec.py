"""The messages of the MRD session protocol, of which only images are kept.

The ismrmrd package supplies the headers' layouts. Its deserializer is not used: it trusts every
size, parses the XML that names the patient, and reads 32-bit integers as 64-bit ones.
"""

import math
import warnings
from collections.abc import Iterator
from ctypes import sizeof
from typing import Any, Protocol

import numpy as np

from streamgate.data import InputError, limits, require

with warnings.catch_warnings():  # importing it changes the filters
    ismrmrd = require("ismrmrd", "scanners")
ImageHeader = ismrmrd.ImageHeader

CONFIG_FILE, CONFIG_TEXT, HEADER, CLOSE, TEXT = 1, 2, 3, 4, 5
ACQUISITION, IMAGE, WAVEFORM, NDARRAY = 1008, 1022, 1026, 1030
CLOSE_MESSAGE = CLOSE.to_bytes(2, "little")
CONFIG_FILE_BYTES = 1024
MAX_ATTRIBUTE_BYTES = 2**20
DTYPES = dict(
    enumerate(map(np.dtype, ("<u2", "<i2", "<u4", "<i4", "<f4", "<f8", "<c8", "<c16")), 1)
)
K_SPACE: Any = object()


class Reader(Protocol):
    """A source of exact numbers of bytes. `first` marks the start of a message."""

    def read(self, size: int, *, first: bool = False) -> memoryview: ...

    def skip(self, size: int) -> None: ...


def read_messages(reader: Reader) -> Iterator[tuple[Any, bytes, np.ndarray]]:
    """Up to CLOSE: (header, attributes, data) for each image, and K_SPACE for each readout."""
    while (kind := int.from_bytes(reader.read(2, first=True), "little")) != CLOSE:
        if kind == IMAGE:
            yield _read_image(reader)
        else:
            reader.skip(_within(_size_of_rest(kind, reader), limits.MAX_FRAME_BYTES, "a message"))
            if kind == ACQUISITION:
                yield K_SPACE


def _read_image(reader: Reader) -> tuple[Any, bytes, np.ndarray]:
    start = reader.read(sizeof(ImageHeader) + 8)
    header, length = ImageHeader.from_buffer_copy(start), int.from_bytes(start[-8:], "little")
    shape, dtype = (header.channels, *header.matrix_size[::-1]), _dtype(header.data_type)
    size = _within(math.prod(shape) * dtype.itemsize, limits.MAX_FRAME_BYTES, "an image")
    if not size:
        raise InputError(f"an image is empty: its (channels, z, y, x) are {shape}")
    attributes = bytes(reader.read(_within(length, MAX_ATTRIBUTE_BYTES, "an image's attributes")))
    return header, attributes, np.ndarray(shape, dtype, reader.read(size))


def _size_of_rest(kind: int, reader: Reader) -> int:
    """Read as much of a message as tells its size."""
    if kind == CONFIG_FILE:
        return CONFIG_FILE_BYTES
    if kind in (CONFIG_TEXT, HEADER, TEXT):
        return int.from_bytes(reader.read(4), "little")
    if kind in (ACQUISITION, WAVEFORM):
        layout = ismrmrd.WaveformHeader if kind == WAVEFORM else ismrmrd.AcquisitionHeader
        header = layout.from_buffer_copy(reader.read(sizeof(layout)))
        if kind == WAVEFORM:
            return 4 * header.number_of_samples * header.channels
        floats = header.trajectory_dimensions + 2 * header.active_channels
        return 4 * header.number_of_samples * floats
    if kind == NDARRAY:
        data_type, _, axes = np.frombuffer(reader.read(6), "<u2").tolist()
        shape = np.frombuffer(reader.read(8 * axes), "<u8").tolist()
        return math.prod(shape) * _dtype(data_type).itemsize
    raise InputError(f"not the MRD protocol: no message has the ID {kind}")


def _dtype(code: int) -> np.dtype:
    if code not in DTYPES:
        raise InputError(f"an MRD message has the unknown data type {code}")
    return DTYPES[code]


def _within(size: int, limit: int, what: str) -> int:
    if size > limit:
        raise InputError(f"the size of {what} is over {limit >> 20} MiB")
    return size
