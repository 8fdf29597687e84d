"""The service's end of the control socket. It answers in a thread of its own."""

import io
import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, Protocol

import numpy as np
import zmq

from streamgate.data import Frame, InputError
from streamgate.protocols import wire
from streamgate.reference.model import Reference

Reply = tuple[dict[str, Any], list[Any]]  # a map, and further message parts


class Served(Protocol):
    """What is read from the service. It replaces these objects, and never changes them."""

    status: dict[str, Any]
    reference: Reference | None

    def newest(self, view: str) -> Frame | None: ...


class ControlServer:
    """Commands that change the session wait in `commands`, for the service's own thread."""

    def __init__(self, socket: zmq.Socket, service: Served, wake: Callable[[], None]) -> None:
        self.commands: deque[tuple[dict[str, Any], Future[None]]] = deque()
        self._socket, self._service, self._wake = socket, service, wake
        self._closed = False
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    def _serve(self) -> None:
        while not self._closed:
            if self._socket.poll(100):
                try:
                    reply, parts = self._answer(wire.unpack(self._socket.recv_multipart()[0]))
                except zmq.Again:  # REP has dropped a message that was no request
                    continue
                except InputError as error:
                    reply, parts = {"error": str(error)}, []
                header = wire.pack({"v": wire.VERSION, **reply})
                self._socket.send_multipart([header, *parts], copy=False)

    def _answer(self, request: dict[str, Any]) -> Reply:
        match request:
            case {"command": "hold" | "resume" as kind}:
                return self._carry_out({"kind": kind})
            case {"command": "retrain" | "resync" as kind}:
                return self._carry_out({"kind": kind, "views": request.get("views", ())})
            case {"command": "confirm" | "flip" as kind, "view": str(view)}:
                return self._carry_out({"kind": kind, "view": view})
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

    def _carry_out(self, event: dict[str, Any]) -> Reply:
        done: Future[None] = Future()
        self.commands.append((event, done))
        self._wake()
        while not self._closed:
            try:
                done.result(0.1)
            except TimeoutError:
                continue
            return {}, []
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


def _training_frame(reference: Reference, view: str, index: int) -> Frame:
    if view not in reference.views:
        raise InputError(f"the reference has the views {list(reference.views)}, not {view!r:.60}")
    clip = reference.views[view].clip
    if not 0 <= index < len(clip):
        raise InputError(f"view {view!r} has frames 0 to {len(clip) - 1}, not {index}")
    seq = index if clip.seq is None else clip.seq[index]
    geometry = clip.spacing, clip.inhale, clip.clock, clip.affine
    return Frame(view, seq, clip.times[index], np.asarray(clip.frames[index]), *geometry)


def _describe(reference: Reference | None) -> dict[str, Any]:
    if reference is None:
        return {"id": None, "method": None, "views": {}}
    views = {
        name: {
            "times": view.clip.times,
            "coordinates": view.coordinates,
            "quality": view.quality,
            "polarity": view.polarity,
            "millimetres": view.millimetres,
            "shape": view.clip.frames.shape[1:],
            "spacing": view.clip.spacing,
        }
        for name, view in reference.views.items()
    }
    return {"id": reference.id, "method": reference.method, "views": views}
