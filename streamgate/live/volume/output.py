"""The service's side: it looks up the newest result at its own rate, at no cost to a frame."""

import threading
from contextlib import suppress
from time import monotonic
from typing import Any, Protocol

from streamgate.data import InputError, Result
from streamgate.live import child
from streamgate.live.config import Config, to_table
from streamgate.live.network.sockets import Closing
from streamgate.reference.model import Reference
from streamgate.volumes.grid import find_grid
from streamgate.volumes.selection import box_of, choose_views, is_believed, is_same

SHOWN = (
    "view",
    "seq",
    "time",
    "status",
    "reference",
    "coordinate",
)  # what the child gets of a result


class Served(Protocol):
    @property
    def reference(self) -> Reference | None: ...

    def results(self) -> list[Result]: ...


class VolumeOutput(Closing):
    def __init__(self, config: Config, service: Served) -> None:
        if reference := service.reference:  # a saved one is refused now, and a learned one later
            wanted = [name for name in config.volume_views or () if name in reference.views]
            if wanted or config.volume_views is None:
                views = choose_views(reference, wanted or None)
                find_grid(list(map(box_of, views.values())), config.volume_voxel)
        self.state = "waiting for a reference"
        self._service, self._interval = service, 1 / config.volume_rate
        self._stopping, self._thread = threading.Event(), threading.Thread(target=self._run)
        self._child = child.start("streamgate.live.volume.process")
        self._replies = child.messages(self._child.stdout)
        try:
            self.urls: list[str] = self._ask({"do": "open", "config": to_table(config)})["urls"]
        except BaseException:
            self.close()
            raise
        self._thread.start()

    def _ask(self, request: dict[str, Any]) -> dict[str, Any]:
        with suppress(BrokenPipeError):  # the missing reply says so better
            child.send(self._child.stdin, request)
        return self._reply()

    def _reply(self) -> dict[str, Any]:
        reply, _ = next(self._replies, (None, None))
        if reply is None:
            raise OSError("its process broke off, perhaps for lack of memory")
        if "error" in reply:
            raise InputError(reply["error"])
        return reply

    def _run(self) -> None:
        held, shown, due = None, None, monotonic()
        try:
            while not self._stopping.wait(due - monotonic()):
                due = max(due, monotonic() - self._interval / 2) + self._interval
                if (reference := self._service.reference) is None:
                    continue
                if held is None or not _gives_same_volumes(held, reference):
                    self._load(held, held := reference)
                results = (r for r in self._service.results()[::-1] if r.reference == reference.id)
                result = next(filter(is_believed, results), shown)
                if result is not shown and self.state == "ok":
                    self._ask({"do": "show", **{name: getattr(result, name) for name in SHOWN}})
                    shown = result
        except (OSError, ValueError) as error:  # shown in the status message, while gating goes on
            self.state = f"stopped: {error}"

    def _load(self, held: Reference | None, reference: Reference) -> None:
        self.state = "preparing"
        child.send_reference(self._child.stdin, held, reference)
        try:
            self._reply()
            self.state = "ok"
        except InputError as error:
            self.state = f"refused: {error}"

    def close(self) -> None:
        self._stopping.set()
        self._child.kill()
        if self._thread.is_alive():
            self._thread.join()
        with suppress(BrokenPipeError), self._child:
            pass


def _gives_same_volumes(old: Reference, new: Reference) -> bool:
    """So it is after growth, or with another target."""
    if old is new:
        return True
    views = new.views.items()
    return len(old.views) == len(views) and all(is_same(old.views.get(n), v) for n, v in views)
