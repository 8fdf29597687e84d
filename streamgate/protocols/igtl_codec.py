"""OpenIGTLink messages to and from bytes: header versions 1 and 2, IMAGE, TRANSFORM and STRING."""

import math
import struct
from typing import NamedTuple

import numpy as np

from streamgate.data import InputError, limits, require
from streamgate.data.geometry import FLIP_RAS

HEADER = struct.Struct(">H12s20sQQQ")  # version, type, device, time, body size, CRC
EXTENDED_HEADER = struct.Struct(">HHII")  # own size, metadata index size, metadata size, message id
IMAGE_HEADER = struct.Struct(">HBBBB3H12f3H3H")
TRANSFORM = struct.Struct(">12f")
DEVICE_BYTES = 20
MAX_BODY_BYTES = limits.MAX_FRAME_BYTES + 2**20  # the pixels, with room for metadata

SCALARS = {2: "i1", 3: "u1", 4: "i2", 5: "u2", 6: "i4", 7: "u4", 10: "f4", 11: "f8"}
SCALAR_CODES = {name: code for code, name in SCALARS.items()}
BIG, LITTLE = 1, 2
RAS = 1  # the only other system of coordinates is LPS
ASCII = 3  # IANA's number for the character set

crc = require("anycrc", "scanners").Model("CRC64-ECMA-182").calc


class Header(NamedTuple):
    version: int
    kind: bytes
    device: str
    time: float  # seconds; 0 where the sender has no clock
    size: int
    crc: int


class Image(NamedTuple):
    """An IMAGE message. Axes run (k, j, i), the order in which the voxels are stored."""

    voxels: np.ndarray  # (k, j, i, components): the box at `start`, which is usually all of it
    start: tuple[int, ...]
    shape: tuple[int, ...]  # of the whole image
    placement: tuple[float, ...]  # the steps along i, j and k, then the centre: 12 numbers in mm
    ras: bool


def decode_header(data: bytes | memoryview) -> Header:
    version, kind, device, time, size, checksum = HEADER.unpack(data)
    if version not in (1, 2):
        raise InputError(f"not OpenIGTLink: the header's version is {version}, not 1 or 2")
    if size > MAX_BODY_BYTES:
        raise InputError(f"a message of {size} bytes is over {MAX_BODY_BYTES >> 20} MiB")
    name = device.partition(b"\0")[0].decode(errors="replace")
    return Header(version, kind.partition(b"\0")[0], name, time / 2**32, size, checksum)


def _content(name: str, header: Header, body: bytes | memoryview) -> tuple[int, int]:
    """Where it starts and ends. Metadata, which may name the patient, is never read."""
    if crc(body) != header.crc:
        raise InputError(f"{name} message failed its CRC check")
    first, last = 0, len(body)
    if header.version == 2 and last >= EXTENDED_HEADER.size:
        first, index_size, metadata_size, _ = EXTENDED_HEADER.unpack_from(body)
        last -= index_size + metadata_size
    return first, last


def decode_transform(header: Header, body: bytes | memoryview) -> np.ndarray:
    """4x4. The message holds its upper three rows, column by column."""
    first, last = _content("a TRANSFORM", header, body)
    if last - first != TRANSFORM.size:
        raise InputError(f"a TRANSFORM message has {last - first} bytes, not {TRANSFORM.size}")
    return np.vstack([np.reshape(TRANSFORM.unpack_from(body, first), (4, 3)).T, [0, 0, 0, 1]])


def decode_image(header: Header, body: bytes | memoryview) -> Image:
    """The voxels are a view of `body`."""
    first, last = _content("an IMAGE", header, body)
    if last - first < IMAGE_HEADER.size:
        raise InputError("an IMAGE message is shorter than its own headers")
    _, components, scalar, endian, axes, *rest = IMAGE_HEADER.unpack_from(body, first)
    shape, start, box = (tuple(reversed(rest[at : at + 3])) for at in (0, 15, 18))
    if scalar not in SCALARS:
        raise InputError(f"an IMAGE message has the unknown scalar type {scalar}")
    dtype = np.dtype((">" if endian == BIG else "<") + SCALARS[scalar])
    if not all(0 < n <= side - at for at, n, side in zip(start, box, shape, strict=True)):
        raise InputError(f"an IMAGE message's box of {box} at {start} is not inside {shape}")
    first += IMAGE_HEADER.size
    needed = math.prod(box) * components * dtype.itemsize
    if not 0 < needed == last - first:
        raise InputError(f"an IMAGE message has {last - first} bytes of voxels, not {needed}")
    voxels = np.ndarray((*box, components), dtype, body, first)
    return Image(voxels, start, shape, tuple(rest[3:15]), axes == RAS)


def _message(kind: bytes, device: str, time: float, body: bytes) -> bytes:
    """Header version 1, which every peer reads."""
    stamp = int(time * 2**32) % 2**64
    return HEADER.pack(1, kind, device.encode(), stamp, len(body), crc(body)) + body


def encode_image(device: str, time: float, pixels: np.ndarray, affine: np.ndarray) -> bytes:
    """`affine` is as in `Clip`. It is sent as RAS, which is how 3D Slicer reads every image."""
    name = pixels.dtype.str[1:] if pixels.dtype.str[1:] in SCALAR_CODES else "f4"
    shape = (1, *pixels.shape)[-3:]
    size = shape[::-1]
    ras = (FLIP_RAS @ affine)[:3]
    centre = ras @ [*((side - 1) / 2 for side in shape), 1]
    placement = (*ras[:, 2], *ras[:, 1], *ras[:, 0], *centre)
    head = IMAGE_HEADER.pack(
        1, 1, SCALAR_CODES[name], LITTLE, RAS, *size, *placement, 0, 0, 0, *size
    )
    return _message(b"IMAGE", device, time, head + pixels.astype("<" + name, copy=False).tobytes())


def encode_translation(device: str, time: float, ras: tuple[float, float, float]) -> bytes:
    body = TRANSFORM.pack(1, 0, 0, 0, 1, 0, 0, 0, 1, *ras)
    return _message(b"TRANSFORM", device, time, body)


def encode_string(device: str, time: float, text: str) -> bytes:
    data = text.encode("ascii")
    return _message(b"STRING", device, time, struct.pack(">HH", ASCII, len(data)) + data)
