"""The frames of one view, and the checks on a view's name, layout and geometry."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, get_args

import numpy as np

from streamgate.data import limits
from streamgate.data.errors import InputError
from streamgate.data.poses import is_tracked, usual_pose

# Whether the shape of the breath may be believed: a ventilator or a phantom may rest at inhale.
Breathing = Literal["free", "controlled"]


def check_view_name(name: object) -> str:
    if not (
        isinstance(name, str)
        and 0 < len(name) <= limits.MAX_NAME_LENGTH
        and "/" not in name
        and all(" " <= c < "\x7f" or "\x9f" < c < "\ud800" or c > "\udfff" for c in name)
    ):
        raise InputError(
            f"a view name is 1 to {limits.MAX_NAME_LENGTH} characters of text without '/' or "
            f"control characters, not {name!r:.60}"
        )
    return name


def check_layout(shape: Sequence[int], dtype: np.dtype) -> None:
    """Refuse a frame that is not a 2D or 3D image of real numbers within the size limit."""
    if dtype.kind not in "biuf":
        raise InputError(f"pixels must be real numbers, not {dtype}")
    if len(shape) not in (2, 3) or min(shape) < 1 or min(shape[-2:]) < limits.MIN_SIDE:
        raise InputError(
            f"a frame is grey, (H, W) or (D, H, W), with H and W at least {limits.MIN_SIDE}; "
            f"this one is {tuple(shape)}"
        )
    if math.prod(shape) * dtype.itemsize > limits.MAX_FRAME_BYTES:
        raise InputError(f"a frame of {tuple(shape)} is over {limits.MAX_FRAME_BYTES >> 20} MiB")


def _numbers(name: str, values: Any, shape: tuple[int, ...], *, gaps: bool = False) -> np.ndarray:
    try:
        array = np.asarray(values, np.float64)
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"{name} must be numbers, not {values!r:.60}") from None
    if array.shape != shape:
        raise InputError(f"{name} must have shape {shape}, not {array.shape}")
    if not (gaps or np.isfinite(array).all()):
        raise InputError(f"{name} holds NaN or infinity")
    return array


def check_geometry(axes: int, spacing: Any, inhale: Any, affine: Any) -> tuple[Any, Any, Any]:
    """(spacing, inhale, affine) as two tuples and an array, each None where it is not given."""
    if spacing is not None:
        spacing = tuple(_numbers("spacing", spacing, (axes,)).tolist())
        if min(spacing) <= 0:
            raise InputError(f"spacing must be positive, not {spacing}")
    if inhale is not None:
        inhale = tuple(_numbers("inhale", inhale, (axes,)).tolist())
        if not any(inhale):
            raise InputError("inhale is a direction, such as (1, 0), and cannot be all zeros")
    return spacing, inhale, None if affine is None else _numbers("affine", affine, (4, 4))


class _Part:
    """A range of lazy frames."""

    def __init__(self, frames: Any, start: int, stop: int) -> None:
        self._frames, self._indices = frames, range(frames.shape[0])[start:stop]
        self.shape, self.dtype = (len(self._indices), *frames.shape[1:]), frames.dtype

    def __getitem__(self, key: Any) -> np.ndarray:
        at = self._indices[key]
        return self._frames[slice(at.start, at.stop, at.step) if isinstance(at, range) else at]

    def __len__(self) -> int:
        return len(self._indices)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self[:], dtype)


@dataclass(frozen=True, eq=False, repr=False)
class Clip:
    """The frames of one view, with their times and geometry.

    `frames` is (T, H, W) or (T, D, H, W). It may be lazy: anything with `shape`, `dtype`, and
    indexing by an integer or a slice.

    `affine` is 4x4. It maps (slice, row, column, 1) to patient mm in DICOM's LPS axes. A 2D frame
    is slice 0, and the first column is then the slice's normal times its thickness.

    A tracked probe has `poses`, and `affine` then defaults to the usual one. Both may be in the
    tracker's mm, which are not the patient's.
    """

    frames: Any
    times: np.ndarray  # (T,) seconds on any origin
    spacing: tuple[float, ...] | None = None  # mm per pixel along each axis
    inhale: tuple[float, ...] | None = None  # where tissue moves on inhalation, along those axes
    clock: str | None = None  # times are compared only between views that name the same one
    affine: np.ndarray | None = None
    seq: np.ndarray | None = None  # (T,) the sender's frame numbers, where they are not 0, 1, ...
    breathing: Breathing | None = None
    poses: np.ndarray | None = None  # (T, 4, 4) each frame's own affine; NaN where it has none

    def __post_init__(self) -> None:
        frames = self.frames
        if not hasattr(frames, "shape"):
            if len({np.shape(frame) for frame in frames}) > 1:
                raise InputError("the frames of a clip must all have one shape")
            frames = np.asarray(frames)
        count, *shape = frames.shape or (0,)
        check_layout(shape, np.dtype(frames.dtype))
        if not isinstance(self.clock, str | None):
            raise InputError(f"clock is a name, not {self.clock!r:.60}")
        if self.breathing not in (None, *get_args(Breathing)):
            raise InputError(f"breathing is 'free' or 'controlled', not {self.breathing!r:.60}")
        times = _numbers("times", self.times, (count,))
        if self.seq is not None:
            _numbers("seq", self.seq, (count,))
        poses, affine = self.poses, self.affine
        if poses is not None:
            poses = _numbers("poses", poses, (count, 4, 4), gaps=True)
            affine = usual_pose(poses) if affine is None else affine
        geometry = check_geometry(len(shape), self.spacing, self.inhale, affine)
        checked = zip(("spacing", "inhale", "affine"), geometry, strict=True)
        vars(self).update(checked, frames=frames, times=times, poses=poses)

    def __len__(self) -> int:
        return len(self.times)

    def __getitem__(self, part: slice) -> "Clip":
        return self._of(self.frames[part], part)

    def part(self, start: int, stop: int) -> "Clip":
        """As `clip[start:stop]`, but lazy frames stay lazy."""
        frames = self.frames
        frames = (
            frames[start:stop] if isinstance(frames, np.ndarray) else _Part(frames, start, stop)
        )
        return self._of(frames, slice(start, stop))

    def affine_of(self, index: int) -> np.ndarray | None:
        """Where that one frame lies."""
        if self.poses is None:
            return self.affine
        return self.poses[index] if is_tracked(self.poses[index, None])[0] else None

    def _of(self, frames: Any, part: slice) -> "Clip":
        seq, poses = (None if each is None else each[part] for each in (self.seq, self.poses))
        return replace(self, frames=frames, times=self.times[part], seq=seq, poses=poses)

    def __repr__(self) -> str:
        seconds = np.ptp(self.times) if len(self) else 0
        return f"Clip({self.frames.shape} {self.frames.dtype}, {seconds:.1f} s)"
