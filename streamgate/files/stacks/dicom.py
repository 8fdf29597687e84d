"""Write a stack as classic MR images, a series for each volume, which planning systems import."""

import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from copy import deepcopy
from datetime import datetime
from pathlib import Path

import numpy as np
from pydicom import Dataset, uid
from pydicom.valuerep import DSfloat

from streamgate.data import InputError
from streamgate.files.stacks.nifti import as_pixels, pixel_type
from streamgate.volumes.stack import Stack

OURS = re.compile(r"(bin\d\d|mid|max|mean)(/\d{3}\.dcm)?")  # what the folder holds
FIRST_SERIES = 9000  # far from the numbers that a scanner gives
WINDOW = 0, 99.5  # percentiles of the first volume that are shown as black and white


def check_replaceable(folder: Path, *, overwrite: bool) -> None:
    if not folder.exists():
        return
    inside = [path.relative_to(folder).as_posix() for path in folder.rglob("*")]
    if not folder.is_dir() or not all(map(OURS.fullmatch, inside)):
        raise InputError(f"{folder} exists and is not a DICOM stack; choose another --output")
    if inside and not overwrite:
        raise InputError(f"{folder} already exists; choose another --output or give --overwrite")


@contextmanager
def drafting_folder(folder: Path, *, overwrite: bool) -> Iterator[Path]:
    """A folder to write to, which becomes `folder` if all goes well."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".saving-", dir=folder.parent) as parent:
        (draft := Path(parent, "stack")).mkdir()
        yield draft
        check_replaceable(folder, overwrite=overwrite)
        if folder.exists():
            shutil.rmtree(folder)
        draft.rename(folder)


def write_dicom(
    folder: Path, stack: Stack, identity: Dataset, volumes: Iterable[tuple[str, str, np.ndarray]]
) -> None:
    """`volumes` are (folder name, description, voxels)."""
    image = _shared(stack, identity)
    dtype, slope, intercept = _storage(stack)
    if (slope, intercept) != (1, 0):
        image.RescaleSlope, image.RescaleIntercept = _decimals([slope, intercept])
    for number, (name, description, voxels) in enumerate(volumes, 1):
        if number == 1:
            black, white = np.nanpercentile(voxels, WINDOW)
            window = (white + black) / 2, max(white - black, 1)
            image.WindowCenter, image.WindowWidth = _decimals(window)
        image.SeriesInstanceUID, image.SeriesNumber = uid.generate_uid(None), FIRST_SERIES + number
        image.SeriesDescription = f"4D MR {description}"
        (folder / name).mkdir()
        for place, pixels in enumerate(as_pixels((voxels - intercept) / slope, dtype)):
            image.set_pixel_data(pixels, "MONOCHROME2", 16, generate_instance_uid=False)
            image.SOPInstanceUID, image.InstanceNumber = uid.generate_uid(None), place + 1
            image.ImagePositionPatient = _decimals((stack.affine @ [place, 0, 0, 1])[:3])
            image.save_as(folder / name / f"{place + 1:03}.dcm", enforce_file_format=True)


def _shared(stack: Stack, identity: Dataset) -> Dataset:
    image, now = deepcopy(identity), datetime.now()
    image.ensure_file_meta()
    image.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    image.SOPClassUID, image.Modality = uid.MRImageStorage, "MR"
    image.ImageType = ["DERIVED", "SECONDARY", "OTHER"]
    image.DerivationDescription = "Frames sorted by breathing, moved and blended by streamgate"
    image.SeriesDate = image.ContentDate = now.strftime("%Y%m%d")
    image.SeriesTime = image.ContentTime = now.strftime("%H%M%S")
    across, down, along = stack.affine[:3, :3].T
    spacing = np.linalg.norm([down, along], axis=1)
    image.PixelSpacing = _decimals(spacing)
    directions = along / spacing[1], down / spacing[0]
    image.ImageOrientationPatient = _decimals(np.ravel(directions))
    (image.SpacingBetweenSlices,) = _decimals([abs(across @ np.cross(*directions))])
    image.SliceThickness = image.get("SliceThickness") or image.SpacingBetweenSlices
    return image


def _storage(stack: Stack) -> tuple[np.dtype, float, float]:
    """(type, slope, intercept). MR pixels have 16 bits, so only such a scan keeps its own."""
    dtype = pixel_type(stack)
    for stored in map(np.dtype, ("u2", "i2")):
        if np.can_cast(dtype, stored):
            return stored, 1, 0
    keys = [cycle.keys.images for cycle in stack.volumes.cycles.values()]
    low, high = min(0, *(k.min() for k in keys)), max(k.max() for k in keys)
    return np.dtype("u2"), float(high - low) / np.iinfo("u2").max, float(low)


def _decimals(values: Iterable[float]) -> list[DSfloat]:
    return [DSfloat(round(float(value), 12) + 0.0, auto_format=True) for value in values]
