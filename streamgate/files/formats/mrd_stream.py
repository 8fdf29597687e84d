"""Images in an MRD stream: the messages of the session protocol, saved one after another."""

import mmap
import threading
import weakref
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from streamgate.data import InputError
from streamgate.files.formats.mrd_run import Image, Run
from streamgate.protocols import mrd_codec

LONGEST_XML = 2**20  # bytes at the start of the stream, in which its header is looked for


class _Cursor:
    """Steps through a mapped file, so that listing its images reads none of their pixels."""

    def __init__(self, data: memoryview) -> None:
        self._data, self.position = data, 0

    def read(self, size: int, *, first: bool = False) -> memoryview:
        if first and self.position == len(self._data):  # not every writer ends with CLOSE
            return memoryview(mrd_codec.CLOSE_MESSAGE)
        self.skip(size)
        return self._data[self.position - size : self.position]

    def skip(self, size: int) -> None:
        self.position += size
        if self.position > len(self._data):
            raise InputError("cut short: it ends within a message")


def read_runs(path: Path) -> list[Run]:
    """One for each session in the file."""
    with path.open("rb") as file:
        data = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
    if data[:5] == b"yardl":
        raise InputError("it is in version 2 of MRD, which is not supported; convert it to ISMRMRD")
    cursor, runs, pixels_at = _Cursor(data), [], _pixel_reader(path)
    while (start := cursor.position) < len(data):
        images, xml = [], b""
        for message in mrd_codec.read_messages(cursor):
            if message is not mrd_codec.K_SPACE:
                header, attributes, pixels = message
                offset = cursor.position - pixels.nbytes
                xml = xml or bytes(data[start : min(offset, start + LONGEST_XML)])
                read = partial(pixels_at, offset, pixels.shape, pixels.dtype)
                images.append(Image(header, partial(bytes, attributes), read))
        if images:
            runs.append(Run(xml, images))
    return runs


def _pixel_reader(path: Path) -> Callable[..., np.ndarray]:
    """Pixels are read, not mapped: a map would count as memory, and crash if the file shrank."""
    file, lock = path.open("rb", buffering=0), threading.Lock()  # the views share its position

    def pixels_at(offset: int, shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
        pixels = np.empty(shape, dtype)
        with lock:
            file.seek(offset)
            if file.readinto(pixels.reshape(-1).view("u1").data) != pixels.nbytes:
                raise InputError("cut short: it ends within an image")
        return pixels

    weakref.finalize(pixels_at, file.close)
    return pixels_at
