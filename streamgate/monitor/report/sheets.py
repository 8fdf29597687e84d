"""Many small pictures to a JPEG, one below the other. Each by itself takes thrice the time."""

from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from streamgate.monitor.thumbnail import data_uri, grey_scale

PER_SHEET = 64  # a browser must decode a whole sheet to show one of them


@dataclass
class _Sheet:
    number: int
    planes: list[np.ndarray] = field(default_factory=list)


class Sheets:
    """They are encoded in a thread, beside the gating."""

    def __init__(self) -> None:
        self._filling: dict[Any, _Sheet] = {}
        self._encoded: dict[int, Future[tuple[str, int]]] = {}
        self._encoder = ThreadPoolExecutor(1)

    def add(self, kind: Any, plane: np.ndarray) -> tuple[int, int]:
        """(sheet, place on it). Pictures of one `kind` share sheets, and their scale of grey."""
        if (key := (kind, plane.shape)) not in self._filling:
            self._filling[key] = _Sheet(len(self._filling) + len(self._encoded))
        sheet = self._filling[key]
        sheet.planes.append(plane.copy())  # a view would hold on to its whole frame
        if len(sheet.planes) == PER_SHEET:
            self._finish(key)
        return sheet.number, len(sheet.planes) - 1

    def _finish(self, key: Any) -> None:
        sheet = self._filling.pop(key)
        self._encoded[sheet.number] = self._encoder.submit(_encode, sheet.planes)

    def finished(self) -> list[tuple[str, int]]:
        """Each sheet's data URI and number of pictures."""
        for key in list(self._filling):
            self._finish(key)
        return [self._encoded[number].result() for number in range(len(self._encoded))]


def _encode(planes: list[np.ndarray]) -> tuple[str, int]:
    stack = np.array(planes)
    usual = np.sort(stack[::8, ::2, ::2], axis=0)  # so that a wild frame does not set the scale
    return data_uri(stack.reshape(-1, stack.shape[2]), grey_scale(usual[len(usual) // 2])), len(
        stack
    )
