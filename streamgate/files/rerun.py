"""Run a recorded session again, with the same frames, ages, swaps and commands."""

from collections.abc import Iterator
from os import PathLike

from streamgate.data import Result
from streamgate.errors import InputError
from streamgate.files.recording import entries, frame_of, log, was_gated
from streamgate.gating.changes import unpack_changes
from streamgate.gating.reference import Reference
from streamgate.stream.config import load_config


def rerun(path: str | PathLike[str]) -> Iterator[Result | Reference]:
    """The results that the live run published, computed anew and in order.

    Each reference is yielded when it takes over. Skipped frames have no result, and the result of
    a message that could not be read has None for its `time`, `age` and `seq`.
    """
    if not was_gated(path):
        raise InputError(f"{path} holds no run to repeat; streamgate run --record writes one")
    messages = entries(path)
    session = load_config(**next(messages).message["config"]).session()
    pieces = []
    for kind, message, _ in messages:
        if kind == "frame":
            session.arrive(frame := frame_of(message))
            if message["age"] is None:
                session.skip(frame)
            else:
                yield session.process(frame, message["age"])
        elif kind == "event" and (result := session.apply(message)):
            yield result
        elif kind == "reference" and "piece" in message:
            pieces.append(message["piece"])
        elif kind == "reference":
            reference = unpack_changes(session.reference, b"".join(pieces))
            pieces.clear()
            session.swap(reference)
            yield reference
        elif kind == "loss":
            lost = message["frames"]
            log.warning(
                "%s lacks %d frames, so later results may differ from the run's", path, lost
            )
