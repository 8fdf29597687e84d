"""Read a target's mask, from NIfTI or a picture, into the pixels of a view."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from scipy import ndimage

from streamgate.data import InputError, limits, require
from streamgate.files.damage import blaming

# From a view's shape and affine to its mask, which is empty where the two do not meet.
Mask = Callable[[tuple[int, ...], np.ndarray | None], np.ndarray]


def read_mask(path: Path) -> Mask:
    """A NIfTI mask with a place in the patient is resampled. Any other must be of the same size."""
    with blaming(path):
        is_nifti = path.name.lower().endswith((".nii", ".nii.gz"))
        inside, own = _nifti(path) if is_nifti else (_picture(path), None)

    def in_view(shape: tuple[int, ...], affine: np.ndarray | None) -> np.ndarray:
        if own is not None and affine is not None:
            sides, into = (1, *shape)[-3:], np.linalg.inv(own) @ affine
            found = ndimage.affine_transform(inside, into, 0, sides, order=0, mode="grid-constant")
            return found.reshape(shape)
        if (own_shape := np.squeeze(inside).shape) != tuple(side for side in shape if side > 1):
            raise InputError(f"{path}: the mask is {own_shape}, and the frames are {shape}")
        return inside.reshape(shape)

    return in_view


def _check_size(shape: tuple[int, ...]) -> None:
    if np.prod(shape, dtype=float) > limits.MAX_FRAME_BYTES:
        raise InputError(f"a mask of {shape} is over {limits.MAX_FRAME_BYTES >> 20} Mi voxels")


def _nifti(path: Path) -> tuple[np.ndarray, np.ndarray | None]:
    """(slice, row, column) as the scan's reader has them, and their affine if it is a real one."""
    image: Any = require("nibabel", "files").load(path)
    from streamgate.files.formats.nifti import geometry  # which needs that extra

    if np.prod(image.shape[3:]) > 1:
        raise InputError(f"it is {image.shape}; a mask is of one frame")
    _check_size(image.shape)
    inside = (np.asanyarray(image.dataobj) > 0).reshape((*image.shape, 1)[:3]).T
    return inside, geometry(image, [2, 1, 0], 3).get("affine")


def _picture(path: Path) -> np.ndarray:
    """What is over half as bright as the brightest, as JPEG and soft brushes blur an outline."""
    with require("PIL.Image", "files").open(path) as picture:
        _check_size(picture.size)
        if picture.mode == "P":  # labels, whatever their colours
            return np.asarray(picture) > 0
        if picture.has_transparency_data and np.ptp(
            alpha := np.asarray(picture.convert("RGBA"))[..., 3]
        ):
            return alpha > alpha.max() / 2
        values = np.asarray(
            picture.convert("F") if picture.mode[0] in "IF" else picture.convert("L")
        )
        return values > values.max() / 2
