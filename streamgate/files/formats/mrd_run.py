"""What the two containers of ISMRMRD images, HDF5 and the stream, have in common."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np


class Image(NamedTuple):
    header: Any  # with the fields of an ImageHeader
    attributes: Callable[[], bytes]
    pixels: Callable[[], np.ndarray]  # (channels, z, y, x)


class Run(NamedTuple):
    xml: bytes  # holds the header of the measurement
    images: list[Image]
