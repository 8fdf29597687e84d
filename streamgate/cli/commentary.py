"""Tell the terminal, in plain lines, what the service is doing."""

import math
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from time import monotonic
from typing import Any

from streamgate.data import Status

LOOK_EVERY = 0.25  # seconds
REPEAT_AFTER = 5.0  # seconds after which a line whose numbers have moved on is shown again

SHUT_FOR_GOOD = Status.HELD, Status.OUTPUT_FAILED, Status.NO_TARGET, Status.NO_HOLD

Line = tuple[str, object, str]  # a subject, its state, and the text to show when that changes


@contextmanager
def commentary(lines: Callable[[], Iterable[Line]]) -> Iterator[None]:
    """Print from a thread, so that a slow or blocked terminal never holds up the gate."""
    done = threading.Event()

    def follow() -> None:
        shown: dict[str, tuple[object, str, float]] = {}
        with suppress(OSError):
            while True:
                for subject, state, text in lines():
                    old_state, old_text, at = shown.get(subject, (None, "", 0.0))
                    if state != old_state or (text != old_text and monotonic() > at + REPEAT_AFTER):
                        shown[subject] = state, text, monotonic()
                        print(_printable(f"{subject}: {text}"), flush=True)
                if done.wait(LOOK_EVERY):
                    return

    thread = threading.Thread(target=follow, daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join(1.0)


def _printable(text: str) -> str:
    return "".join(c if c.isprintable() else "?" for c in text)


def status_lines(status: dict[str, Any], configured: Iterable[str]) -> Iterator[Line]:
    for url, state in status["sources"].items():
        if state == "connected" and not status["views"]:
            yield url, "no frames", "connected, waiting for frames"
        else:
            yield url, state.partition(",")[0], state
    for name, view in status["views"].items():
        text = f"{view['state']} ({view['detail']})" if view["detail"] else view["state"]
        if view["state"] == Status.OK and view["fps"]:
            text += f", {view['frames']} frames at {view['fps']:.1f}/s, {view['skipped']} skipped"
        if view["learned"] and view["failure"]:
            text += f"; retraining failed: {view['failure']}"
        yield f"view {name}", (view["state"], view["failure"]), text
    for name in configured if status["views"] else ():
        if name not in status["views"]:
            yield f"view {name}", "absent", "it has settings, but no frame has come under this name"
    if status["reference"]:
        yield "reference", status["reference"], status["reference"]
    for name, why in status["unmarked"].items():
        yield f"target {name}", why, why
    for name, found in status["targets"].items():
        if found:
            drift = math.hypot(*found["drift"])
            text = f"tracked to {found['error']:.1f} mm, and has drifted by {drift:.1f} mm"
            yield f"target {name}", "tracked", text
    if moved := status["recentred"]:
        yield "recentred", moved["detail"], moved["detail"]
    held = status["reason"] in SHUT_FOR_GOOD and status["reason"]
    if held or status["reference"]:
        yield "gate", held, status["detail"] if held else "it follows the breath"
    if status["problems"]:
        yield "refused", True, f"{status['problems']} messages, the last: {status['problem']}"
    yield from output_lines(status["outputs"])


def output_lines(states: dict[str, str]) -> Iterator[Line]:
    for name, state in states.items():
        yield name, state.partition(":")[0], state
