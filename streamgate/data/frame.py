"""One image on its way from a source to the gate."""

from dataclasses import dataclass

import numpy as np

from streamgate.data.clip import Breathing


@dataclass(slots=True, eq=False)
class Frame:
    """The fields that it shares with `Clip` mean the same."""

    view: str
    seq: int
    time: float  # seconds on the source's clock
    pixels: np.ndarray
    spacing: tuple[float, ...] | None = None
    inhale: tuple[float, ...] | None = None
    clock: str | None = None
    affine: np.ndarray | None = None
    arrival: float | None = None  # seconds on the receiver's monotonic clock
    breathing: Breathing | None = None
