"""The child process that builds and publishes volumes. It answers each request once."""

import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from streamgate.data import InputError, Result, Status
from streamgate.live.child import loaded, messages, send
from streamgate.live.config import load_config
from streamgate.live.volume.servers import Server, open_servers
from streamgate.reference.model import Reference
from streamgate.volumes.volumes import Volumes


class Builder:
    def __init__(self) -> None:
        self._reference: Reference | None = None
        self._servers: Sequence[Server] = ()
        self._volumes: Volumes | None = None

    def open(self, request: dict[str, Any], _: list[bytes]) -> dict[str, Any]:
        self._config = load_config(**request["config"])
        self._servers = open_servers(self._config)
        return {"urls": [server.url for server in self._servers]}

    def load(self, request: dict[str, Any], parts: list[bytes]) -> dict[str, Any]:
        self._reference = reference = loaded(self._reference, request, parts)
        parts.clear()
        wanted = self._config.volume_views
        # Views that are taken in turn join one by one.
        learned = wanted and ([name for name in wanted if name in reference.views] or wanted)
        self._volumes = Volumes(reference, learned, self._config.volume_voxel, like=self._volumes)
        for name in (name for name in wanted or () if name not in reference.views):
            self._volumes.notes[name] = "not learned yet"
        return {}

    def show(self, request: dict[str, Any], _: list[bytes]) -> dict[str, Any]:
        assert self._volumes
        status, coordinate = Status(request["status"]), request["coordinate"]
        result = Result(
            request["view"], request["time"], 0, status, False, 0, coordinate=coordinate
        )
        volume = self._volumes.at(result)
        more = {name: request[name] for name in ("seq", "status", "reference")}
        for server in self._servers:
            server.publish(volume, more | {"notes": self._volumes.notes})
        return {}


def main() -> None:
    replies, sys.stdout = sys.stdout.buffer, sys.stderr  # so that no library prints into the pipe
    builder = Builder()
    for request, parts in messages(sys.stdin.buffer):
        try:
            reply = getattr(builder, request["do"])(request, parts)
        except (InputError, OSError) as error:
            reply = {"error": str(error)}
        send(replies, reply)


if __name__ == "__main__":
    with suppress(BrokenPipeError):  # the service has gone
        main()
    os._exit(0)
