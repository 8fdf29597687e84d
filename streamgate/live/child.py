"""Child processes for work that would hold Python's lock, and so the gate.

Their pipes carry a stream of msgpack maps.
"""

import os
import subprocess
import sys
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import msgpack

from streamgate.data import limits
from streamgate.protocols import wire
from streamgate.reference.model import Reference
from streamgate.reference.storage.changes import pack_changes, unpack_changes

NICENESS = 10  # of a child, so that it gives way to the gate
_ONE_THREAD = dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"), "1")


def start(module: str) -> subprocess.Popen[bytes]:
    child = subprocess.Popen(
        [sys.executable, "-P", "-m", module],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=os.environ | _ONE_THREAD | {"PYTHONPATH": os.pathsep.join(sys.path)},
        process_group=0,  # Ctrl-C is for the service, which then stops it
    )
    if hasattr(os, "setpriority"):
        os.setpriority(os.PRIO_PROCESS, child.pid, os.getpriority(os.PRIO_PROCESS, 0) + NICENESS)
    return child


def send(pipe: Any, message: dict[str, Any], parts: Iterable[Any] = ()) -> None:
    """Large buffers go one at a time as `parts`, before the message that they belong to."""
    for part in parts:
        pipe.write(wire.pack(part))
    pipe.write(wire.pack(message))
    pipe.flush()


def messages(pipe: Any) -> Iterator[tuple[dict[str, Any], list[bytes]]]:
    """Each message with its parts, until the pipe ends."""
    parts = []
    for item in msgpack.Unpacker(pipe.raw, max_buffer_size=2 * limits.MAX_FRAME_BYTES):
        if isinstance(item, bytes):
            parts.append(item)
        else:
            yield item, parts
            parts = []


def send_reference(pipe: Any, held: Reference | None, reference: Reference) -> None:
    """To a child that holds the reference `held`."""
    send(pipe, {"do": "load", "views": list(reference.views)}, pack_changes(held, reference))


def loaded(held: Reference | None, request: dict[str, Any], parts: list[bytes]) -> Reference:
    """In the child, what `send_reference` sent. A view that the service has dropped goes too."""
    reference = unpack_changes(held, parts)
    return replace(reference, views={view: reference.views[view] for view in request["views"]})
