"""A reference as its difference from an earlier one: most of it stays when a view joins."""

import io
import time
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from streamgate.reference.model import Reference
from streamgate.reference.storage import archive

PIECE_BYTES = 2**20  # copying more at once would hold Python's lock, and so delay the gate
PAUSE = 1e-5  # seconds


def pack_changes(
    old: Reference | None, new: Reference, *, with_frames: bool = True
) -> Iterator[memoryview]:
    """A reference file in pieces, without the views and the frames that `old` has."""
    before, file = old.views if old else {}, io.BytesIO()
    changed = {name: view for name, view in new.views.items() if before.get(name) is not view}
    known = [n for n, view in changed.items() if n in before and before[n].clip is view.clip]
    frameless = known if with_frames else changed
    archive.save(file, changed, new.method, new.rejected, new.targets, frameless=frameless)
    packed = file.getbuffer()
    return (packed[start : start + PIECE_BYTES] for start in range(0, len(packed), PIECE_BYTES))


def unpack_changes(
    old: Reference | None,
    pieces: Sequence[bytes],
    frames: Mapping[str, Sequence[np.ndarray]] | None = None,
) -> Reference:
    """Where the pieces are without frames, the reference shares those in `frames`, by view."""
    before = old.views if old else {}
    stacks = {name: view.clip.frames for name, view in before.items()}
    stacks |= {name: _Stack(own) for name, own in (frames or {}).items()}
    views, method, rejected, targets = archive.load(_GivingWay(b"".join(pieces)), stacks)
    return Reference({**before, **views}, method, rejected, targets)


class _GivingWay(io.BytesIO):
    """A file that pauses at each read, so that a frame gets Python's lock and the processor.

    Unzipping lets go of the lock too briefly for a waiting thread to wake, and so keeps it.
    """

    def read(self, size: int | None = -1) -> bytes:
        time.sleep(PAUSE)
        return super().read(size)


class _Stack:
    """Frames that lie apart in memory, as a lazy array."""

    def __init__(self, frames: Sequence[np.ndarray]) -> None:
        self._frames = frames
        self.shape, self.dtype = (len(frames), *frames[0].shape), frames[0].dtype

    def __getitem__(self, key: int | slice) -> np.ndarray:
        return np.asarray(self._frames[key])
