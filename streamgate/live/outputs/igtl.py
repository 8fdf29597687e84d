"""An OpenIGTLink server that shows the gate, the motion, targets and matches in Slicer."""

import select
import socket
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any
from zlib import crc32

import numpy as np

from streamgate.data import Clip, Found, Frame, InputError, Result, Status
from streamgate.data.expiry import Decision
from streamgate.data.geometry import FLIP_RAS, make_affine
from streamgate.live.network import address, tcp
from streamgate.live.outputs.sink import Sink
from streamgate.protocols import igtl_codec

if TYPE_CHECKING:
    from streamgate.reference.model import Reference

PORT = 18945  # 18944 is usually the scanner's
SLOW_AFTER = 2.0  # seconds for a client to take one message, after which it is dropped
SEND_BUFFER = 2**16  # bytes; a small one keeps a slow client from reading the distant past


class IgtlOutput(Sink):
    """Each client has a thread that sends it the newest state, and skips any in between."""

    def __init__(self, url: str, peers: Sequence[str] = (), name: str = "igtl_output") -> None:
        if not url.startswith("igtl://"):
            raise InputError(f"{name} should be igtl://HOST:PORT, not {url!r}")
        self.name = name
        listener = tcp.Listener(address.parse(url, PORT), peers)
        self.address = listener.address
        self._decision = Decision()
        self._reason = "starting"
        self._reference: Reference | None = None
        self._results: dict[str, Result] = {}  # each view's newest trusted one, in order of age
        self._version = 0
        self._changed, self._stopping = threading.Condition(), threading.Event()
        arguments = (self._serve, lambda _: None, self._stopping)
        self._server = threading.Thread(target=listener.serve, args=arguments, daemon=True)
        self._server.start()

    def on_reference(self, reference: "Reference") -> None:
        with self._changed:
            self._reference, self._results = reference, {}

    def on_frame(self, frame: Frame, result: Result | None) -> None:
        if result and result.reference and frame.arrival:  # a view in training has no vote
            with self._changed:
                if result.status == Status.OK:
                    self._results.pop(result.view, None)
                    self._results[result.view] = result
                self._set_gate(result.open, frame.arrival, result.valid_for, self._reason)

    def on_status(self, status: dict[str, Any]) -> None:
        self._set_gate(status["open"], status["sent"], status["valid_for"], status["reason"])

    def close(self) -> None:
        with self._changed:
            self._set_gate(False, 0.0, 0.0, Status.STOPPED)
            self._stopping.set()
        self._server.join()

    def _set_gate(self, is_open: bool, since: float, valid_for: float, reason: str) -> None:
        with self._changed:
            self._decision, self._reason = Decision.received(is_open, since, valid_for), reason
            self._version += 1
            self._changed.notify_all()

    def _gate(self) -> str:
        return "open" if self._decision.is_open(time.monotonic()) else "closed"

    def _serve(self, client: socket.socket) -> None:
        client.settimeout(SLOW_AFTER)
        client.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, SEND_BUFFER)
        shown: dict[str, object] = {}  # what each device last showed
        version, stopping, gate = -1, False, "closed"
        with suppress(OSError):  # the client has left, or is too slow
            while not stopping:
                with self._changed:
                    if version == self._version:
                        # An open gate must close on time, even if the service hangs.
                        left = self._decision.open * self._decision.seconds_left(time.monotonic())
                        self._changed.wait(left if left > 0 else tcp.POLL * (gate == "closed"))
                    version, stopping = self._version, self._stopping.is_set()
                    reference, results = self._reference, list(self._results.values())
                # Queries are ignored, but unread ones would turn our last words into a reset.
                if select.select([client], [], [], 0)[0] and not client.recv(2**16):
                    return
                gate = self._gate()
                client.sendall(_text("Gate", gate) + _text("Reason", self._reason))
                for message in _news(reference, results, shown):
                    if self._stopping.is_set():
                        break
                    client.sendall(message)
                    if gate != self._gate():
                        gate = self._gate()
                        client.sendall(_text("Gate", gate))


def _text(device: str, text: str) -> bytes:
    return igtl_codec.encode_string(device, time.time(), text)


def _news(
    reference: "Reference | None", results: list[Result], shown: dict[str, object]
) -> Iterator[bytes]:
    """The transforms and images that differ from those last `shown`."""
    if reference is None or not results:
        return
    for result in results:
        device = device_name("d_", result.view)
        if result.displacement is not None and shown.get(device) is not result:
            shown[device] = result
            yield igtl_codec.encode_translation(device, time.time(), (0, 0, -result.displacement))
    for name, found in results[-1].targets.items():
        device = device_name("t_", name)
        if name in reference.targets and shown.get(device) is not found:
            shown[device] = found
            yield igtl_codec.encode_translation(device, time.time(), _ras(reference, name, found))
    for view in reference.views:
        # The newest frame of any other view says which frame of this one to show.
        matches = next((r.matches for r in reversed(results) if r.view != view), None) or {}
        device = device_name("m_", view)
        for match in matches.get(view, ())[:1]:
            if shown.get(device) != (reference.id, match.index):
                shown[device] = reference.id, match.index
                clip = reference.views[view].clip
                pixels = np.asarray(clip.frames[match.index])
                yield igtl_codec.encode_image(device, time.time(), pixels, _placement(clip))


def _ras(reference: "Reference", name: str, found: Found) -> tuple[float, float, float]:
    """Where Slicer shows the target: on the images of its view, as those are placed."""
    home = reference.views.get(reference.targets[name].view)
    affine = _placement(home.clip) if home else np.eye(4)
    x, y, z, _ = FLIP_RAS @ affine @ [0, *found.point, 1][-4:]
    return x, y, z


def device_name(prefix: str, view: str) -> str:
    """The protocol allows 20 bytes of ASCII. Names that must be cut or changed stay distinct."""
    name = prefix + view
    if name.isascii() and len(name) <= igtl_codec.DEVICE_BYTES:
        return name
    return f"{name.encode('ascii', 'replace').decode():.13}~{crc32(view.encode()) >> 8:06x}"


def _placement(clip: Clip) -> np.ndarray:
    """Without patient geometry, an axial plane at the origin."""
    if clip.affine is not None:
        return clip.affine
    spacing = (1.0, 1.0, 1.0, *(clip.spacing or ()))[-3:]
    return make_affine(np.diag(spacing)[:, ::-1], (0, 0, 0))
