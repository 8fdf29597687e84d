"""Read a target's mask, from NIfTI or a picture, into the pixels of a view."""

from pathlib import Path
from typing import Any

import numpy as np
from scipy import ndimage

from streamgate.data import InputError, limits, require
from streamgate.files.damage import blaming

MOST_LABELS = 32


class Mask:
    """A NIfTI mask with a place in the patient is resampled. Any other must be of the same size."""

    def __init__(self, path: Path) -> None:
        self._path, is_nifti = path, path.name.lower().endswith((".nii", ".nii.gz"))
        with blaming(path):
            self._inside, self._affine = _nifti(path) if is_nifti else (_picture(path), None)

    def is_drawn_on(self, shape: tuple[int, ...], affine: np.ndarray | None) -> bool:
        """Whether it has a view's own pixels, and so does not come from another image."""
        if self._affine is None or affine is None:
            return True
        if sorted(self._inside.shape) != sorted((1, *shape)[-3:]):
            return False
        steps = (np.linalg.inv(self._affine) @ affine)[:3, 3 - len(shape) : 3]
        return np.allclose(np.linalg.norm(steps, axis=0), 1, atol=0.01)

    def in_view(self, shape: tuple[int, ...], affine: np.ndarray | None) -> np.ndarray:
        """It is empty where the two do not meet."""
        inside = self._inside
        if self._affine is not None and affine is not None:
            sides, into = (1, *shape)[-3:], np.linalg.inv(self._affine) @ affine
            found = ndimage.affine_transform(inside, into, 0, sides, order=0, mode="grid-constant")
            return found.reshape(shape)
        if (own_shape := np.squeeze(inside).shape) != tuple(side for side in shape if side > 1):
            raise InputError(f"{self._path}: the mask is {own_shape}, and the frames are {shape}")
        return inside.reshape(shape)


def _one_label(labels: np.ndarray) -> np.ndarray:
    """Several structures would be merged into one target, between them."""
    if len(found := np.unique(labels[labels > 0])) == 1:
        return labels > 0
    # A soft outline has every value between 0 and its top, and labels are few whole numbers.
    if 1 < len(found) <= MOST_LABELS and not (found % 1).any():
        raise InputError(f"it has the labels {found.astype(int).tolist()}; save one as the mask")
    return labels > found.max(initial=0) / 2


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
    inside = _one_label(np.asanyarray(image.dataobj)).reshape((*image.shape, 1)[:3]).T
    return inside, geometry(image, [2, 1, 0], 3).get("affine")


def _picture(path: Path) -> np.ndarray:
    """What is over half as bright as the brightest, as JPEG and soft brushes blur an outline."""
    images = require("PIL.Image", "files")
    if path.suffix.lower() not in images.registered_extensions():
        raise InputError("a mask is a NIfTI file, or a picture such as a PNG")
    with images.open(path) as picture:
        _check_size(picture.size)
        if picture.mode == "P":  # labels, whatever their colours
            return _one_label(np.asarray(picture))
        if picture.has_transparency_data and np.ptp(
            alpha := np.asarray(picture.convert("RGBA"))[..., 3]
        ):
            return alpha > alpha.max() / 2
        values = np.asarray(
            picture.convert("F") if picture.mode[0] in "IF" else picture.convert("L")
        )
        return values > values.max() / 2
