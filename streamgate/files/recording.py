"""Read a recording, also one that was cut short."""

import struct
from collections.abc import Iterator
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from streamgate.data import Frame, InputError, require
from streamgate.files.damage import blaming
from streamgate.files.series import log
from streamgate.protocols import wire

PROFILE, VERSION = "streamgate", 3


class Entry(NamedTuple):
    kind: str  # the channel's topic
    message: dict[str, Any]
    end: int  # the offset in the file just after it


def entries(path: str | PathLike[str]) -> Iterator[Entry]:
    """The messages in the order in which they happened. The first is the config."""
    path = Path(path)
    reader = require("mcap.stream_reader", "record").StreamReader
    from mcap import exceptions, records

    kinds = {}
    with blaming(path), path.open("rb") as file:
        size = path.stat().st_size  # a run may still be writing: what it adds is left unread
        try:
            for record in reader(file, emit_chunks=True).records:
                if file.tell() > size:
                    raise exceptions.EndOfFile
                if isinstance(record, records.Header) and record.profile != PROFILE:
                    raise _Unreadable("it is an MCAP file, but not a recording by streamgate")
                if isinstance(record, records.Chunk):
                    raise _Unreadable("another tool has packed it in chunks: use the original")
                if isinstance(record, records.Channel):
                    kinds[record.id] = record.topic
                elif isinstance(record, records.Message):
                    entry = Entry(kinds[record.channel_id], wire.unpack(record.data), file.tell())
                    if entry.kind == "config" and entry.message["format"] not in range(
                        1, VERSION + 1
                    ):
                        raise _Unreadable(
                            f"it has format version {entry.message['format']}, and this "
                            f"streamgate reads up to version {VERSION}: upgrade streamgate"
                        )
                    yield entry
                elif isinstance(record, records.DataEnd):
                    return
        except exceptions.InvalidMagic:
            raise InputError("it is not a recording: it does not start as MCAP does") from None
        except _Unreadable:
            raise
        except (exceptions.EndOfFile, struct.error, ValueError):
            if file.tell() < size:  # a cut is at the end
                raise
            log.warning("%s: the recording was cut short; reading it up to the cut", path)


class _Unreadable(InputError):
    """A fault of a whole message, which must not be taken for a cut."""


def frame_of(message: dict[str, Any]) -> Frame:
    frame = wire.frame_from(msgspec.convert(message, wire.Header), message["pixels"])
    frame.arrival = message["arrival"]
    return frame
