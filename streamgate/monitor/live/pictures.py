"""Fetch the images and the embedding. These are the monitor's only requests, and all just read."""

from typing import Any, NamedTuple

import numpy as np

from streamgate.data import Match, Result, Status
from streamgate.live.clients.control import Control, reachable
from streamgate.live.network.sockets import Closing
from streamgate.monitor import style
from streamgate.monitor.live.columns import table
from streamgate.monitor.live.listener import Listener
from streamgate.monitor.live.overlay import Overlay, overlay
from streamgate.monitor.order import in_space
from streamgate.monitor.thumbnail import plane_of, to_scale

MATCHES = 2  # views shown beside the current frame, or more where more hold a target
SIDE = 400  # pixels along a picture's longer side
MAX_POINTS = 1500  # drawn in the embedding


class Picture(NamedTuple):
    view: str
    uri: str
    overlay: Overlay | None
    seq: int
    time: float
    amplitude: float | None
    match: Match | None = None


class Pictures(Closing):
    """One thread fetches. A request that fails raises InputError or TimeoutError."""

    def __init__(self, listener: Listener, **keys: Any) -> None:
        self._listener, self._keys = listener, keys
        self._control: Control | None = None
        self.description: dict[str, Any] = {"id": None, "views": {}, "targets": {}}
        self._listed: tuple[Any, dict[str, str]] = None, {}

    def colours(self, status: dict[str, Any]) -> dict[str, str]:
        """{view: its colour}, in the order in which views are listed."""
        description, (known, colours) = self.description, self._listed
        if (key := (description["id"], list(status["views"]))) != known:
            affines = {name: view["affine"] for name, view in description["views"].items()}
            views = in_space(status["views"], affines)
            colours = {view: style.view_colour(number) for number, view in enumerate(views)}
            self._listed = key, colours
        return colours

    def update(self, status: dict[str, Any]) -> Control:
        """Follow the service through restarts and new references."""
        url = reachable(status["control"], self._listener.url)
        if self._control is None or self._control.url != url:
            self.close()
            self._control = Control(url, timeout=2.0, **self._keys)
        if self.description["id"] != status["reference"]:
            self.description = self._control.describe()
        return self._control

    def fetch(self, status: dict[str, Any], view: str) -> tuple[list[Picture], Result | None]:
        """The view's newest frame among its matches, as the views lie, and that frame's result."""
        control = self.update(status)
        frame = control.newest(view)
        result = self._listener.result(view, frame.seq)
        placed = result if result and result.reference == self.description["id"] else None
        amplitude = placed.amplitude if placed else None
        drawn = self._draw(view, frame.pixels, frame.spacing, status, placed)
        pictures = {view: Picture(view, *drawn, frame.seq, frame.time, amplitude)}
        if placed and placed.matches:
            for other in self._beside(view, list(placed.matches), status):
                match, learned = placed.matches[other][0], self.description["views"][other]
                pixels = control.frame(other, match.index, placed.reference)
                drawn = self._draw(other, pixels, learned["spacing"], status, placed)
                amplitude = learned["amplitude"][match.index]
                pictures[other] = Picture(other, *drawn, match.seq, match.time, amplitude, match)
        return [pictures[name] for name in self.colours(status) if name in pictures], result

    def _beside(self, view: str, others: list[str], status: dict[str, Any]) -> list[str]:
        """The views with a target, one whose polarity is in doubt, and then the nearest."""
        place = {name: number for number, name in enumerate(self.colours(status))}
        near = sorted(place.keys() & others, key=lambda o: (abs(place[o] - place[view]), place[o]))
        marked = {target["view"] for target in self.description["targets"].values()}
        undecided = [other for other in near if _is_undecided(other, status)]
        needed = [other for other in near if other in marked or other in undecided[:1]]
        return list(dict.fromkeys(needed + near))[: max(MATCHES, len(needed))]

    def _draw(
        self,
        view: str,
        pixels: np.ndarray,
        spacing: Any,
        status: dict[str, Any],
        result: Result | None,
    ) -> tuple[str, Overlay | None]:
        learned, targets = self.description["views"].get(view), self.description["targets"].values()
        plane = plane_of(
            pixels, next((t["planned"][0] for t in targets if t["view"] == view), None)
        )
        uri = to_scale(plane, spacing, SIDE)
        if not learned or tuple(learned["shape"]) != pixels.shape:
            return uri, None
        found = result.targets if result and result.coordinate else {}
        return uri, overlay(view, self.description, status, found, _is_undecided(view, status))

    def embedding(self, status: dict[str, Any]) -> dict[str, list[Any]]:
        views, colour = self.description["views"], self.colours(status)
        step = 1 + sum(len(view["times"]) for view in views.values()) // MAX_POINTS
        rows = [
            (x, y, colour[name])
            for name in views
            if name in colour
            for x, y, *_ in views[name]["coordinates"][::step].round(3).tolist()
        ]
        return table("x y colour", rows)

    def close(self) -> None:
        if self._control:
            self._control.close()


def _is_undecided(view: str, status: dict[str, Any]) -> bool:
    return status["views"][view]["state"] == Status.POLARITY_UNKNOWN
