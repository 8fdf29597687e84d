"""Run a recorded session again, with the same frames, ages, swaps and commands."""

from collections.abc import Callable, Iterator
from os import PathLike
from typing import Any

import numpy as np

from streamgate.data import InputError, Result
from streamgate.files.recording import entries, frame_of
from streamgate.files.series import log
from streamgate.live.config import Config, load_config
from streamgate.live.session.session import Session
from streamgate.reference.model import Reference
from streamgate.reference.storage.changes import unpack_changes

Watch = Callable[[Result, np.ndarray], object]  # sees each gated frame's result and pixels


def ignore(result: Result, pixels: np.ndarray) -> None:
    pass


def settings_of(message: dict[str, Any]) -> Config:
    """From a recording's config message, but for its sources, whose URLs are no longer whole."""
    # No reference grew in the runs that do not say whether it may.
    return load_config(**{"grow": False, **message["config"], "source": None})


def rerun(path: str | PathLike[str], watch: Watch = ignore) -> Iterator[Result | Reference]:
    """The results that the live run published, computed anew and in order.

    Each reference is yielded when it takes over. Skipped frames have no result, and the result of
    a message that could not be read has None for its `time`, `age` and `seq`.
    """
    messages = entries(path)
    if not ((first := next(messages, None)) and first.message["gated"]):
        raise InputError(f"{path} holds no run to repeat; streamgate run --record writes one")
    session = Session.of(settings_of(first.message))
    pieces = []
    for kind, message, _ in messages:
        if kind == "frame":
            session.arrive(frame := frame_of(message))
            if message["age"] is None:
                session.skip(frame)
            else:
                gated = session.process(frame, message["age"])
                watch(gated, frame.pixels)
                yield gated
        elif kind == "event":
            if result := session.apply(message):
                yield result
            if first.message["format"] == 1 and message["kind"] == "retrain":  # it forgave a delay
                session.apply(message | {"kind": "resync"})
        elif kind == "reference" and "piece" in message:
            pieces.append(message["piece"])
        elif kind == "reference":
            reference = unpack_changes(session.reference, pieces)
            pieces.clear()
            if first.message["format"] == 1:  # that run believed the breath's shape unasked
                reference = reference.breathing_freely(*reference.views)
            session.swap(reference)
            yield reference
        elif kind == "loss":
            lost = message["frames"]
            log.warning(
                "%s lacks %d frames, so later results may differ from the run's", path, lost
            )
