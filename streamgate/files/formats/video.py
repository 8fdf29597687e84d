"""Video files, at the presentation time of each frame."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from streamgate.data import InputError
from streamgate.files.frames import InOrder, LazyFrames
from streamgate.files.series import Series, log

LAST_FRAME = 4  # frame intervals by which a whole file may fall short of its stated duration


def read(path: Path) -> list[Series]:
    with _open(path) as container:
        if not container.streams.video:
            raise InputError("it holds no video")
        stream = container.streams.video[0]
        stamps: list[int | None] = []
        for packet in container.demux(stream):
            if packet.is_corrupt:
                raise InputError(f"cut short or damaged at frame {len(stamps)}")
            if packet.size and not packet.is_discard:
                stamps.append(packet.dts if packet.pts is None else packet.pts)
        timed = not container.format.flags & av.format.Flags.no_timestamps.value
        times = np.sort(np.array(stamps, float)) * float(stream.time_base) if timed else None
        if times is not None and len(times) > 1:
            _check_complete(container, stream, times)

    def frames_from(start: int) -> Iterator[np.ndarray]:
        with _open(path) as container:
            stream, reformatter = container.streams.video[0], VideoReformatter()
            stream.codec_context.thread_type = "AUTO"
            for frame in islice(container.decode(stream), start, None):
                deep = frame.format.components[0].bits > 8
                grey = reformatter.reformat(frame, format="gray16le" if deep else "gray")
                yield np.rot90(grey.to_ndarray(), round(frame.rotation / 90))

    count = len(stamps)
    if times is not None and (lost := _undecodable(path, times)):
        log.warning("%s: skipped %d frames before the first key frame", path, lost)
        count, times = count - lost, times[lost:]
    return [Series(LazyFrames(path, count, InOrder(frames_from, seekable=False)), times)]


def _open(path: Path) -> Any:
    # A playlist in disguise must not reach the network.
    return av.open(f"file:{path}", container_options={"protocol_whitelist": "file"})


def _undecodable(path: Path, times: np.ndarray) -> int:
    """A capture that began in mid-stream shows nothing until its first key frame."""
    with _open(path) as container:
        first = next(container.demux(video=0))
        if first.is_keyframe:
            return 0
        if (shown := next(container.decode(video=0), None)) is None:
            raise InputError("cut short or damaged: none of its frames can be decoded")
        return int(np.searchsorted(times, shown.time - 1e-6))


def _check_complete(container: Any, stream: Any, times: np.ndarray) -> None:
    if container.format.name == "avi":  # its duration is scaled to the bytes that are there
        stated = stream.frames * stream.time_base
    elif stream.duration:
        stated = stream.duration * stream.time_base
    else:  # sound may outlast the picture
        stated = (container.duration or 0) / av.time_base if len(container.streams) == 1 else 0
    if times[-1] + LAST_FRAME * np.diff(times).max() < stated:
        raise InputError(f"cut short: it ends after {times[-1]:.1f} of {float(stated):.1f} s")
