"""Write a recording: an MCAP file of msgpack messages. docs/live.md gives its layout."""

import time
from pathlib import Path
from typing import TYPE_CHECKING, Any

from streamgate.data import Frame, InputError, Result, require
from streamgate.files.recording import PROFILE, VERSION
from streamgate.live.config import Config, to_table
from streamgate.live.outputs.sink import Sink
from streamgate.protocols import wire

if TYPE_CHECKING:
    from streamgate.reference.model import Reference


def check_recordable(path: Path) -> None:
    require("mcap", "record")
    if path.exists():
        raise InputError(f"{path} already exists, and a recording never replaces it")


class Recorder(Sink):
    """`gated` says that all that the session saw will be recorded, so that it can be run again.

    There are no chunks, and each message is flushed, so a file that is cut reads up to the cut.
    """

    name = "recording"

    def __init__(self, path: Path, config: Config, *, gated: bool) -> None:
        check_recordable(path)
        import mcap.writer

        self._file = path.open("xb")
        self._writer = mcap.writer.Writer(self._file, use_chunking=False, enable_crcs=False)
        self._writer.start(PROFILE, "streamgate")
        self._channels: dict[str, int] = {}
        self._reference: Reference | None = None
        self._gate: object = None
        self._started = time.monotonic_ns()
        # A path may hold a patient's name, and a URL a password.
        private = "reference", "record", "security", "target"
        settings = {key: v for key, v in to_table(config).items() if key not in private}
        for table, source in zip(settings["source"], config.sources, strict=True):
            table.update(url=source.shown, server=None)
        self._write("config", {"format": VERSION, "gated": gated, "config": settings})

    def _put(self, topic: str, message: bytes) -> None:
        if topic not in self._channels:
            self._channels[topic] = self._writer.register_channel(topic, "msgpack", 0)
        now = time.monotonic_ns() - self._started  # no date, as that could identify the patient
        self._writer.add_message(self._channels[topic], now, message, now)
        self._file.flush()

    def _write(self, topic: str, message: dict[str, Any]) -> None:
        self._put(topic, wire.pack({"v": wire.VERSION, **message}))

    def on_frame(self, frame: Frame, result: Result | None) -> None:
        header, pixels = wire.frame_header(frame), wire.frame_bytes(frame)
        age = None if result is None else result.age
        # The pixels come last, which lets a reader find them without decoding.
        message = {**header, "arrival": frame.arrival, "age": age, "pixels": pixels}
        self._write("frame", message)
        if result is not None:
            self.on_result(result)

    def on_result(self, result: Result) -> None:
        self._put("result", wire.encode_result(result)[1])

    def on_status(self, status: dict[str, Any]) -> None:
        if (gate := (status["open"], status["reason"])) != self._gate:
            self._gate = gate
            self._write("status", status)

    def on_reference(self, reference: "Reference") -> None:
        # Recording frames alone needs no numba.
        from streamgate.reference.storage.changes import pack_changes

        for piece in pack_changes(self._reference, reference):
            self._write("reference", {"piece": piece})
        names = {"views": list(reference.views), "targets": list(reference.targets)}
        self._write("reference", {"id": reference.id, **names})
        self._reference = reference

    def on_event(self, event: dict[str, Any]) -> None:
        self._write("event", event)

    def on_loss(self, frames: int) -> None:
        self._write("loss", {"frames": frames})

    def close(self) -> None:
        with self._file:
            self._writer.finish()
