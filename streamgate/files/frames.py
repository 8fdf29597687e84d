"""Frames that stay in their file until they are asked for."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import copy
from pathlib import Path
from typing import Any

import numpy as np

from streamgate.errors import InputError

LUMA = np.array([0.299, 0.587, 0.114], np.float32)  # ITU-R BT.601


@contextmanager
def blaming(path: Path) -> Iterator[None]:
    """Name the file in any failure. Each decoder has its own exceptions for a damaged file."""
    try:
        yield
    except InputError as error:
        if str(error).startswith(str(path)):
            raise
        raise InputError(f"{path}: {error}") from error
    except OSError as error:
        cause = error.strerror if error.filename else f"cut short or damaged ({error})"
        raise InputError(f"{path}: {cause}") from error
    except Exception as error:
        raise InputError(f"{path}: cut short or damaged ({error})") from error


def brightness(colour: np.ndarray) -> np.ndarray:
    """Grey from RGB or RGBA along the last axis, in the same dtype."""
    grey = colour[..., :3] @ LUMA
    return (grey if colour.dtype.kind == "f" else np.rint(grey)).astype(colour.dtype)


class LazyFrames:
    """An array of frames, each decoded by `decode(index)` when it is indexed.

    An integer gives one frame and a slice gives an array. Reading in order is fastest.
    """

    def __init__(self, path: Path, count: int, decode: Callable[[int], np.ndarray]) -> None:
        self._path, self._decode, self._indices = path, decode, np.arange(count)
        self._lock = threading.Lock()  # decoders keep a position in their file
        if not count:
            raise InputError(f"{path}: it holds no frames")
        with blaming(path):
            first = decode(0)
        self._frame_shape, self.dtype = first.shape, first.dtype.newbyteorder("=")

    @property
    def shape(self) -> tuple[int, ...]:
        return (len(self), *self._frame_shape)

    def __len__(self) -> int:
        return len(self._indices)

    def subset(self, indices: Any) -> "LazyFrames":
        """Some of the frames, still lazy."""
        part = copy(self)
        part._indices = self._indices[indices]
        return part

    def __getitem__(self, key: Any) -> np.ndarray:
        indices = self._indices[key]
        frames = np.empty((indices.size, *self._frame_shape), self.dtype)
        with self._lock, blaming(self._path):
            for place, index in enumerate(indices.ravel().tolist()):
                frame = self._decode(index)
                if frame.shape != self._frame_shape:
                    raise InputError(
                        f"frame {index} is {frame.shape}, but the first is {self._frame_shape}"
                    )
                np.copyto(frames[place], frame, casting="safe")
        return frames.reshape(*indices.shape, *self._frame_shape)

    def __iter__(self) -> Iterator[np.ndarray]:
        return (self[index] for index in range(len(self)))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self[:], dtype)
