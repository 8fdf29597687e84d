"""A volume as ZeroMQ message parts. See docs/wire.md."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from streamgate.data import InputError
from streamgate.data.volume import Volume
from streamgate.protocols import wire

TOPIC, DTYPE = b"volume/", "<f4"
_FIELDS = "amplitude", "seen", "view", "time"


def encode_volume(volume: Volume, **more: Any) -> list[Any]:
    header = {"v": wire.VERSION, "shape": volume.voxels.shape, "dtype": DTYPE}
    header |= {name: getattr(volume, name) for name in ("affine", *_FIELDS)} | more
    return [TOPIC, wire.pack(header), volume.voxels.astype(DTYPE, copy=False).data]


def decode_volume(parts: Sequence[Any]) -> Volume:
    """Its voxels are not copied."""
    try:
        _, packed, voxels = parts
        header = wire.unpack(packed)
        array = np.frombuffer(voxels, DTYPE).reshape(header["shape"])
        return Volume(array, np.array(header["affine"]), *(header[name] for name in _FIELDS))
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"the message is not a volume ({error!r:.80})") from None
