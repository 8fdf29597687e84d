"""A cut across the slices of the live volume, where a step between them would show."""

from typing import Any, NamedTuple

import numpy as np

from streamgate.data.geometry import FEET
from streamgate.data.volume import Volume
from streamgate.live.clients.control import reachable
from streamgate.live.clients.volume_subscriber import VolumeSubscriber
from streamgate.live.network.sockets import Closing
from streamgate.monitor.live.listener import Listener
from streamgate.monitor.thumbnail import to_scale

SIDE = 400  # pixels along the longer side


class Cut(NamedTuple):
    uri: str
    view: str  # of the frame that called it up
    time: float
    amplitude: float
    extrapolated: int  # views that never saw this state


def cut_across(volume: Volume, through: Any = None) -> tuple[np.ndarray, np.ndarray]:
    """(plane with the feet downwards, its spacing), through that patient point or the middle."""
    steps = volume.affine[:3, :3].T
    spacing = np.linalg.norm(steps, axis=1)
    footward = steps @ FEET / spacing
    gone = 1 + int(abs(footward[1:]).argmin())  # the slices' axis always stays
    size = volume.voxels.shape[gone]
    at = size // 2 if through is None else np.linalg.solve(volume.affine, [*through, 1])[gone]
    plane = volume.voxels.take(np.clip(round(at), 0, size - 1), gone)
    footward, spacing = np.delete(footward, gone), np.delete(spacing, gone)
    if abs(footward[1]) > abs(footward[0]):
        plane, footward, spacing = plane.T, footward[::-1], spacing[::-1]
    return plane[::-1] if footward[0] < 0 else plane, spacing


class Cuts(Closing):
    """For one thread."""

    def __init__(self, listener: Listener, **keys: Any) -> None:
        self._listener, self._keys = listener, keys
        self._source: tuple[str | None, str | None] = None, None  # address, and reference
        self._subscriber: VolumeSubscriber | None = None
        self._cut: Cut | None = None

    def newest(self, status: dict[str, Any]) -> Cut | None:
        urls = (url for url in status.get("volume", ()) if not url.startswith("igtl://"))
        if (source := (url := next(urls, None), status["reference"])) != self._source:
            self.close()
            self._source, self._subscriber, self._cut = source, None, None
            if url:
                self._subscriber = VolumeSubscriber(
                    reachable(url, self._listener.url), **self._keys
                )
        if self._subscriber and (volume := self._subscriber.receive(0)):
            places = (found["position"] for found in status["targets"].values() if found)
            plane, spacing = cut_across(volume, next(filter(None, places), None))
            uri = to_scale(plane, spacing.tolist(), SIDE)
            unseen = sum(not seen for seen in volume.seen.values())
            self._cut = Cut(uri, volume.view or "", volume.time or 0.0, volume.amplitude, unseen)
        return self._cut

    def close(self) -> None:
        if self._subscriber:
            self._subscriber.close()
