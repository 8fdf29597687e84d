"""What OpenIGTLink IMAGE messages mean: whole images from sub-volumes, and their geometry."""

import math
from functools import lru_cache
from typing import Any

import numpy as np

from streamgate.data import InputError, limits
from streamgate.data.geometry import FLIP_RAS, from_affine, from_spacing, make_affine
from streamgate.protocols.igtl_codec import Image


def image_axes(shape: tuple[int, ...]) -> tuple[int, ...]:
    """Which of (k, j, i) a frame keeps. Senders differ in which is flat in a 2D image."""
    return tuple(axis for axis in range(3) if 1 not in shape or axis != shape.index(1))


@lru_cache(maxsize=limits.MAX_VIEWS)  # an untracked image repeats these with every frame
def geometry(
    shape: tuple[int, ...], placement: tuple[float, ...], ras: bool, patient: bool
) -> dict[str, Any]:
    """Keywords for a Frame. The direction of the feet is known only in `patient` coordinates."""
    if not all(map(math.isfinite, placement)):
        return {}
    kept = image_axes(shape)
    spacing = tuple(math.hypot(*placement[6 - 3 * axis : 9 - 3 * axis]) for axis in kept)
    if not patient:
        return from_spacing(spacing)
    steps, centre = np.reshape(placement[:9], (3, 3))[::-1], placement[9:]
    order = [*(axis for axis in range(3) if axis not in kept), *kept]
    affine = make_affine(steps[order], centre - (np.array(shape) - 1) / 2 @ steps)
    return from_affine(FLIP_RAS @ affine if ras else affine, len(kept))


def tracked_geometry(image: Image, pose: np.ndarray | None) -> dict[str, Any]:
    """Keywords for a Frame in a tracker's mm, where nothing says which way the feet are.

    An image that is in pixels is placed by `pose`, from those to mm, and any other by itself.
    """
    placement, ras = image.placement, image.ras
    if not geometry(image.shape, placement, ras, False):
        if pose is None:
            return {}
        # A placement names the image's centre, which many senders leave at zero.
        centre = pose @ [*((side - 1) / 2 for side in image.shape[::-1]), 1]
        placement, ras = (*pose[:3, :3].T.ravel().tolist(), *centre[:3].tolist()), True
    return geometry(image.shape, placement, ras, True) | {"inhale": None}


class _Canvas:
    def __init__(self, voxels: np.ndarray, *, whole: bool) -> None:
        self.voxels = voxels
        self.missing = None if whole else np.ones(voxels.shape[:3], bool)
        self.box: tuple[slice, ...] = ()


class Assembler:
    """Puts together images that come as sub-volumes.

    Once every voxel has been seen, an image is complete with each box that holds its last voxel,
    and with each box that updates the same region as the one before.
    """

    def __init__(self) -> None:
        self._canvases: dict[str, _Canvas] = {}

    def add(self, view: str, image: Image) -> np.ndarray | None:
        part, canvas = image.voxels, self._canvases.pop(view, None)
        shape = (*image.shape, part.shape[3])
        size = math.prod(shape) * part.itemsize
        if size > limits.MAX_FRAME_BYTES:
            raise InputError(
                f"an image of {image.shape} is over {limits.MAX_FRAME_BYTES >> 20} MiB"
            )
        if len(self._canvases) >= limits.MAX_VIEWS or self._bytes() + size > limits.MAX_FRAME_BYTES:
            self._canvases.clear()
        if part.shape == shape:
            self._canvases[view] = _Canvas(part, whole=True)
            return part
        if canvas is None or (canvas.voxels.shape, canvas.voxels.dtype) != (shape, part.dtype):
            canvas = _Canvas(np.empty(shape, part.dtype), whole=False)
        elif not canvas.box:  # it is a frame that has been handed over
            canvas.voxels = canvas.voxels.copy()
        self._canvases[view] = canvas
        box = tuple(slice(at, at + n) for at, n in zip(image.start, part.shape, strict=False))
        canvas.voxels[box] = part
        ends = box == canvas.box or tuple(span.stop for span in box) == image.shape
        canvas.box = box
        if canvas.missing is not None:
            canvas.missing[box] = False
            if not ends or canvas.missing.any():
                return None
            canvas.missing = None
        return canvas.voxels.copy() if ends else None

    def _bytes(self) -> int:
        return sum(canvas.voxels.nbytes for canvas in self._canvases.values())
