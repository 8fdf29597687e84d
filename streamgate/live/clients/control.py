"""Command a running service, and ask it for images and its reference."""

import io
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import zmq

from streamgate.data import Frame, InputError, Target
from streamgate.gating.rules import Rule, rule_from_table, rule_to_table
from streamgate.live.clients.subscriber import Subscriber
from streamgate.live.network.keys import KeyFile
from streamgate.live.network.sockets import Closing, Sockets
from streamgate.protocols import wire, wire_target

if TYPE_CHECKING:
    from streamgate.reference.model import Reference

SLOW_TIMEOUT = 120.0  # seconds, for the commands that go through all training frames


class Control(Closing):
    """A client of the control socket, for one thread.

    A refused request is an InputError, and no answer within `timeout` seconds a TimeoutError. After
    either, the next request works as usual, also with a service that has restarted.
    """

    def __init__(
        self,
        url: str = wire.CONTROL_URL,
        *,
        timeout: float = 5.0,
        key: KeyFile | None = None,
        server: KeyFile | None = None,
    ) -> None:
        self.url, self._timeout, self._server = url, timeout, server
        self._sockets = Sockets(key)
        self._socket: zmq.Socket | None = None

    @classmethod
    def of(cls, results: str = wire.RESULTS_URL, *, timeout: float = 5.0, **keys: Any) -> "Control":
        """The control socket of the service that publishes at `results`."""
        with Subscriber(results, **keys) as subscriber:
            status = subscriber.wait(timeout) and subscriber.status
        if not status:
            raise TimeoutError(f"no service is publishing at {results}, or it has other keys")
        return cls(reachable(status["control"], results), timeout=timeout, **keys)

    def hold(self) -> None:
        """Keep the gate closed until `resume`. It is closed when this returns."""
        self._ask("hold")

    def resume(self) -> None:
        self._ask("resume")

    def retrain(self, *views: str) -> None:
        """Learn these views, or all, from a new window. Until then they gate as before."""
        self._ask("retrain", views=views)

    def recentre(self) -> dict[str, Any]:
        """Take the present end-exhale as the zero, and as each target's planned place.

        Says how far they have moved: `amplitude`, `millimetres`, `targets` in mm, the `untied`
        views for which it is not known, and all that in words as `detail`.
        """
        return self._ask("recentre")[0]

    def mark(self, name: str, target: Target | None) -> None:
        """Track a target, marked in one of the service's training frames. None removes it."""
        self.status()  # fails quickly where there is no service
        self._ask("mark", name=name, target=target and wire_target.encode_target(target))

    def confirm(self, view: str) -> None:
        """Take the view's guess of which end of the breath is inhale as right."""
        self._ask("confirm", view=view)

    def flip(self, view: str) -> None:
        """Exchange the view's inhale and exhale, and take that as right."""
        self.status()  # fails quickly where there is no service
        self._ask("flip", view=view)

    def resync(self, *views: str) -> None:
        """Accept the present delay of these views, or of all, as their least."""
        self._ask("resync", views=views)

    @property
    def rule(self) -> Rule:
        """When the gate may be open. Assign to it to change the window."""
        return rule_from_table(self.status()["rule"])

    @rule.setter
    def rule(self, rule: Rule) -> None:
        self._ask("rule", rule=rule_to_table(rule))

    def status(self) -> dict[str, Any]:
        """The newest status message."""
        return self._ask("status")[0]

    def describe(self) -> dict[str, Any]:
        """The reference without its images: {"id", "method", "rule", "views", "targets"}.

        Before the first fit `id` is None and `views` is empty. Each view has the arrays `times`,
        `amplitude` and `coordinates`, and `quality`, `polarity`, `millimetres`, `shape`, `spacing`,
        `affine` and `direction`. Each target has its `view` and its `planned` pixel.
        """
        description = self._ask("describe")[0]
        for view in description["views"].values():
            view.update({key: np.array(view[key]) for key in ("times", "coordinates")})
            view["affine"] = view["affine"] and np.array(view["affine"])
            view["amplitude"] = view["coordinates"][:, 0]
        return description

    def frame(self, view: str, index: int, reference: str | None = None) -> np.ndarray:
        """The pixels of a match. Pass the result's `reference`, lest it has since been swapped."""
        parts = self._ask("frame", view=view, index=index, reference=reference)[1]
        return wire.decode_frame(parts).pixels

    def newest(self, view: str) -> Frame:
        """The view's newest frame, in training too."""
        return wire.decode_frame(self._ask("newest", view=view)[1])

    def reference(self) -> "Reference":
        from streamgate.reference.model import Reference

        self.status()  # fails quickly where there is no service
        return Reference.load(io.BytesIO(self._ask("reference")[1][0]))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Save the service's reference on this machine. An existing file is never replaced."""
        if Path(path).exists():
            raise InputError(f"{path} already exists; choose another name")
        self.reference().save(path)

    def _ask(self, command: str, **arguments: Any) -> tuple[dict[str, Any], list[bytes]]:
        self._socket = socket = self._socket or self._sockets.connect(
            zmq.DEALER, self.url, self._server
        )
        request = wire.pack({"v": wire.VERSION, "command": command, **arguments})
        if len(request) > wire_target.MAX_REQUEST_BYTES:
            raise InputError(f"a request is at most {wire_target.MAX_REQUEST_BYTES >> 20} MiB")
        socket.send_multipart([b"", request])
        timeout = max(SLOW_TIMEOUT * (command in ("reference", "flip", "mark")), self._timeout)
        try:
            if not socket.poll(int(1000 * timeout)):
                raise TimeoutError(f"no service answers at {self.url}, or it does not know our key")
        except BaseException:
            socket.close()  # so that the command cannot reach a service that starts later
            self._socket = None
            raise
        _, header, *parts = socket.recv_multipart()
        reply = wire.unpack(header)
        if "error" in reply:
            raise InputError(reply["error"])
        return reply, parts

    def close(self) -> None:
        self._sockets.close()


def reachable(url: str, results: str) -> str:
    """Where to reach a socket that a status message from `results` names."""
    if results.startswith("tcp://") and url.startswith(("tcp://0.0.0.0:", "tcp://[::]:")):
        return f"{results.rpartition(':')[0]}:{url.rpartition(':')[2]}"
    return url
