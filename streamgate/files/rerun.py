"""Run a recorded session again, with the same frames, ages, swaps and commands."""

from collections.abc import Iterator
from os import PathLike

from streamgate.data import Result
from streamgate.errors import InputError
from streamgate.files.recording import entries, frame_of, settings_of
from streamgate.files.series import log
from streamgate.gating.changes import unpack_changes
from streamgate.gating.reference import Reference


def rerun(path: str | PathLike[str]) -> Iterator[Result | Reference]:
    """The results that the live run published, computed anew and in order.

    Each reference is yielded when it takes over. Skipped frames have no result, and the result of
    a message that could not be read has None for its `time`, `age` and `seq`.
    """
    messages = entries(path)
    if not ((first := next(messages, None)) and first.message["gated"]):
        raise InputError(f"{path} holds no run to repeat; streamgate run --record writes one")
    session = settings_of(first.message).session()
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
