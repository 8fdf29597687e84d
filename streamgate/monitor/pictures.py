"""Fetch the images and the embedding. These are the monitor's only requests, and all just read."""

from typing import Any, NamedTuple

from streamgate.data import Match
from streamgate.live.clients.control import Control, control_url
from streamgate.live.network.sockets import Closing
from streamgate.monitor.listener import Listener, colours
from streamgate.monitor.thumbnail import data_uris

MAX_MATCHES = 3  # views shown beside the current frame
SIDE = 400  # pixels along a picture's longer side
MAX_POINTS = 1500  # drawn in the embedding


class Picture(NamedTuple):
    view: str
    uri: str
    seq: int
    amplitude: float | None
    match: Match | None = None


class Pictures(Closing):
    """For one thread. A request that fails raises InputError or TimeoutError."""

    def __init__(self, listener: Listener, **keys: Any) -> None:
        self._listener, self._keys = listener, keys
        self._control: Control | None = None
        self.description: dict[str, Any] = {"id": None, "views": {}}

    def update(self, status: dict[str, Any]) -> Control:
        """Follow the service through restarts and new references."""
        url = control_url(self._listener.url, status)
        if self._control is None or self._control.url != url:
            self.close()
            self._control = Control(url, timeout=2.0, **self._keys)
        if self.description["id"] != status["reference"]:
            self.description = self._control.describe()
        return self._control

    def fetch(self, status: dict[str, Any], view: str) -> list[Picture]:
        """The view's newest frame, and its best match in the views next to it."""
        control = self.update(status)
        frame = control.newest(view)
        result = self._listener.result(view, frame.seq)
        (uri,) = data_uris([frame.pixels], frame.spacing, SIDE)
        pictures = [Picture(view, uri, frame.seq, result.amplitude if result else None)]
        if result and result.matches and result.reference == self.description["id"]:
            place = {name: i for i, name in enumerate(self.description["views"])}
            near = sorted(result.matches, key=lambda other: abs(place[other] - place[view]))
            for other in sorted(near[:MAX_MATCHES], key=place.__getitem__):
                match, learned = result.matches[other][0], self.description["views"][other]
                pixels = control.frame(other, match.index, result.reference)
                (uri,) = data_uris([pixels], learned["spacing"], SIDE)
                amplitude = learned["amplitude"][match.index]
                pictures.append(Picture(other, uri, match.seq, amplitude, match))
        return pictures

    def embedding(self, status: dict[str, Any]) -> dict[str, list[Any]]:
        views, colour = self.description["views"], colours(status)
        step = 1 + sum(len(view["times"]) for view in views.values()) // MAX_POINTS
        rows = [
            (x, y, colour[name])
            for name in views
            if name in colour
            for x, y, *_ in views[name]["coordinates"][::step].round(3).tolist()
        ]
        return {key: [row[i] for row in rows] for i, key in enumerate(("x", "y", "colour"))}

    def close(self) -> None:
        if self._control:
            self._control.close()
