"""Fit references in the background, one at a time."""

import subprocess
from collections.abc import Callable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Any

from streamgate.data import Fault, Frame, Status
from streamgate.data.poses import placement_of
from streamgate.live.child import messages, send, send_reference, start
from streamgate.protocols import wire
from streamgate.reference.model import Reference
from streamgate.reference.storage.changes import unpack_changes

Outcome = tuple[Reference | None, dict[str, Fault]]  # and why each view was left out

Finish = Callable[[Reference], Reference]


class Fitter:
    def __init__(self, method: str, roi: Mapping[str, Any], finish: Finish) -> None:
        """`finish` is applied to each new reference, in the background too."""
        self._method, self._roi, self._finish = method, roi, finish
        self._exhale = 0.0
        self._thread = ThreadPoolExecutor(1)
        self._child: subprocess.Popen[bytes] | None = None
        self._held: Reference | None = None  # by the child
        self._closed = False

    def warm_up(self) -> None:
        self._thread.submit(lambda: send(self._requests(None), {"do": "warm up"}))

    def fit(
        self, old: Reference | None, windows: dict[str, list[Frame]], exhale: float = 0.0
    ) -> Future[Outcome]:
        """`exhale` is as for `join`."""
        self._exhale = exhale
        return self._thread.submit(self._fit, old, windows)

    def _fit(self, old: Reference | None, windows: dict[str, list[Frame]]) -> Outcome:
        try:
            new, failures = self._ask(old, windows)
        except (OSError, EOFError, StopIteration, MemoryError, ValueError) as error:
            self._stop_child()
            detail = f"the fitting process broke off, perhaps for lack of memory ({error!r})"
            return None, dict.fromkeys(windows, Fault(Status.FIT_FAILED, detail))
        if new:
            new = self._finish(new)
            _ = new.id, new.catalogue  # worked out on first use, which should not be a frame's
        return new, failures

    def _ask(self, old: Reference | None, windows: dict[str, list[Frame]]) -> Outcome:
        requests = self._requests(old)
        clips = {view: _describe(frames) for view, frames in windows.items()}
        roi = {view: self._roi[view] for view in windows.keys() & self._roi.keys()}
        pixels = (wire.frame_bytes(f) for frames in windows.values() for f in frames)
        settings = {"method": self._method, "roi": roi, "exhale": self._exhale}
        send(requests, {"do": "fit", "clips": clips, "settings": settings}, pixels)
        reply, pieces = next(self._replies)
        if "failure" not in reply:
            held = {view: [frame.pixels for frame in frames] for view, frames in windows.items()}
            self._held = new = unpack_changes(old, pieces, held)
            return new, {view: Fault(e.status, e.detail) for view, e in new.rejected.items()}
        if len(windows) == 1:
            return None, dict.fromkeys(windows, Fault(*reply["failure"]))
        # One reason came back for all: try each alone, so that none suffers for another.
        latest, failures = old, {}
        for view, frames in windows.items():
            learned, failure = self._ask(latest, {view: frames})
            latest = learned or latest
            failures.update(failure)
        return None if latest is old else latest, failures

    def _requests(self, reference: Reference | None) -> Any:
        """The pipe to a running child, which holds `reference`."""
        if self._closed:
            raise EOFError
        if self._child is None or self._child.poll() is not None:
            self._stop_child()
            self._child = start("streamgate.live.fit_process")
            self._replies, self._held = messages(self._child.stdout), None
        if reference and reference is not self._held and self._child.stdin:
            send_reference(self._child.stdin, self._held, reference)
            self._held = reference
        return self._child.stdin

    def _stop_child(self) -> None:
        if child := self._child:
            self._child = None
            with suppress(BrokenPipeError), child:
                child.kill()

    def close(self) -> None:
        self._closed = True
        if child := self._child:
            child.kill()
        self._thread.shutdown(cancel_futures=True)
        self._stop_child()


def _describe(frames: list[Frame]) -> dict[str, Any]:
    """The arguments of the frames' Clip, but for the pixels."""
    first = frames[0]
    return {
        "shape": (len(frames), *first.pixels.shape),
        "dtype": first.pixels.dtype.str,
        "times": [frame.time for frame in frames],
        "seq": [frame.seq for frame in frames],
        "clock": first.clock if all(frame.clock == first.clock for frame in frames) else None,
        "spacing": next((frame.spacing for frame in frames if frame.spacing), None),
        "inhale": first.inhale,
        **placement_of([frame.affine for frame in frames]),
        "breathing": frames[-1].breathing,
    }
