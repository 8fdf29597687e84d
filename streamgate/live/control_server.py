"""The service's end of the control socket. It answers in a thread of its own."""

import io
import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from operator import methodcaller
from typing import Any, NamedTuple, Protocol

import numpy as np
import zmq

from streamgate.data import Frame, InputError, Target
from streamgate.gating.targets import fusion
from streamgate.protocols import wire
from streamgate.protocols.wire_target import decode_target
from streamgate.reference.model import Reference
from streamgate.reference.targets.marking import mark

SLOW, MAX_SLOW = ("mark", "reference"), 16  # commands that go through all training frames

Reply = tuple[dict[str, Any], list[Any]]  # a map, and further message parts


class Command(NamedTuple):
    """`change` gives the reference that the command leaves, from the one that it finds."""

    event: dict[str, Any]
    change: Callable[[Reference], Reference] | None
    done: Future[dict[str, Any]]


class Served(Protocol):
    """What is read from the service. It replaces these objects, and never changes them."""

    status: dict[str, Any]

    @property
    def reference(self) -> Reference | None: ...

    def newest(self, view: str) -> Frame | None: ...


class ControlServer:
    """Commands that change the session wait in `commands`, for the service's own thread."""

    def __init__(self, socket: zmq.Socket, service: Served, wake: Callable[[], None]) -> None:
        self.commands: deque[Command] = deque()
        self._socket, self._service, self._wake = socket, service, wake
        self._closed = False
        self._worker, self._slow = ThreadPoolExecutor(1), deque[Future[list[Any]]]()
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    def _serve(self) -> None:
        while not self._closed:
            if self._socket.poll(5 if self._slow else 100):
                self._take(self._socket.recv_multipart())
            while self._slow and self._slow[0].done():
                self._socket.send_multipart(self._slow.popleft().result(), copy=False)

    def _take(self, parts: list[bytes]) -> None:
        """A slow command is left to the worker, so that `hold` never waits behind it."""
        if b"" not in parts[:-1]:  # no request, as a REP socket would judge it
            return
        envelope = parts[: parts.index(b"") + 1]
        try:
            request = wire.unpack(parts[len(envelope)])
            if request.get("command") not in SLOW:
                reply = self._reply(envelope, request)
            elif len(self._slow) < MAX_SLOW:
                return self._slow.append(self._worker.submit(self._reply, envelope, request))
            else:
                raise InputError(f"{MAX_SLOW} slow commands are waiting already; try again")
        except InputError as error:
            reply = _message(envelope, {"error": str(error)}, [])
        self._socket.send_multipart(reply, copy=False)

    def _reply(self, envelope: list[bytes], request: dict[str, Any]) -> list[Any]:
        try:
            return _message(envelope, *self._answer(request))
        except InputError as error:
            return _message(envelope, {"error": str(error)}, [])

    def _answer(self, request: dict[str, Any]) -> Reply:
        match request:
            case {"command": "hold" | "resume" | "recentre" as kind}:
                return self._carry_out({"kind": kind})
            case {"command": "retrain" | "resync" as kind}:
                return self._carry_out({"kind": kind, "views": request.get("views", ())})
            case {"command": "confirm" | "flip" as kind, "view": str(view)}:
                return self._carry_out({"kind": kind, "view": view}, methodcaller(kind, view))
            case {"command": "mark", "name": str(name), "target": target}:
                return self._mark(name, target and decode_target(target))
            case {"command": "rule", "rule": rule}:
                return self._carry_out({"kind": "rule", "rule": rule})
            case {"command": "status"}:
                return self._service.status, []
            case {"command": "describe"}:
                return {
                    **_describe(self._service.reference),
                    "rule": self._service.status["rule"],
                }, []
            case {"command": "newest", "view": str(view)}:
                if (frame := self._service.newest(view)) is None:
                    raise InputError(f"no frame of a view {view!r:.60} has arrived")
                return {}, wire.encode_frame(frame)
            case {"command": "frame", "view": str(view), "index": int(index)}:
                frame = _training_frame(self._reference(request), view, int(index))
                return {}, wire.encode_frame(frame)
            case {"command": "reference"}:
                archive = io.BytesIO()
                self._reference(request).save(archive)
                return {}, [archive.getbuffer()]
        raise InputError(f"unknown command, or wrong arguments for {request.get('command')!r:.60}")

    def _mark(self, name: str, target: Target | None) -> Reply:
        """The work is done in the worker's thread, so that the gate does not wait for it."""
        found = self._reference({})
        marked = mark(found, {name: target}).targets
        fusion.prepare()

        def change(reference: Reference) -> Reference:
            if reference.id != found.id:
                raise InputError("the reference has just changed; check the frame, and mark again")
            return replace(reference, targets=marked)

        return self._carry_out({"kind": "mark" if target else "unmark", "name": name}, change)

    def _carry_out(
        self, event: dict[str, Any], change: Callable[[Reference], Reference] | None = None
    ) -> Reply:
        done: Future[dict[str, Any]] = Future()
        self.commands.append(Command(event, change, done))
        self._wake()
        while not self._closed:
            try:
                return done.result(0.1), []
            except TimeoutError:
                continue
        raise InputError("the service is stopping")

    def _reference(self, request: dict[str, Any]) -> Reference:
        reference, wanted = self._service.reference, request.get("reference")
        if reference is None:
            raise InputError("there is no reference yet: the service is still training")
        if wanted not in (None, reference.id):
            raise InputError(f"the reference is {reference.id} now, not {wanted!r:.60}")
        return reference

    def close(self) -> None:
        self._closed = True
        self._thread.join()
        self._worker.shutdown(cancel_futures=True)


def _message(envelope: list[bytes], reply: dict[str, Any], parts: list[Any]) -> list[Any]:
    return [*envelope, wire.pack({"v": wire.VERSION, **reply}), *parts]


def _training_frame(reference: Reference, view: str, index: int) -> Frame:
    if view not in reference.views:
        raise InputError(f"the reference has the views {list(reference.views)}, not {view!r:.60}")
    clip = reference.views[view].clip
    if not 0 <= index < len(clip):
        raise InputError(f"view {view!r} has frames 0 to {len(clip) - 1}, not {index}")
    seq = index if clip.seq is None else clip.seq[index]
    geometry = clip.spacing, clip.inhale, clip.clock, clip.affine_of(index)
    return Frame(view, seq, clip.times[index], np.asarray(clip.frames[index]), *geometry)


def _describe(reference: Reference | None) -> dict[str, Any]:
    if reference is None:
        return {"id": None, "method": None, "views": {}, "targets": {}}
    views = {
        name: {
            "times": view.clip.times,
            "coordinates": view.coordinates,
            "quality": view.quality,
            "polarity": view.polarity,
            "millimetres": view.millimetres,
            "shape": view.clip.frames.shape[1:],
            "spacing": view.clip.spacing,
            "affine": view.clip.affine,
            "direction": view.direction,
        }
        for name, view in reference.views.items()
    }
    targets = {
        name: {"view": target.view, "planned": target.planned[-target.mask.ndim :]}
        for name, target in reference.targets.items()
    }
    return {"id": reference.id, "method": reference.method, "views": views, "targets": targets}
