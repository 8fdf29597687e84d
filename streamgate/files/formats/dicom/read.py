"""DICOM: single frames, cine loops and enhanced MR, grouped into a view for each slice."""

from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np

from streamgate.data import InputError
from streamgate.data.geometry import from_affine, make_affine
from streamgate.files.damage import blaming
from streamgate.files.formats.dicom import timing
from streamgate.files.formats.dicom.header import Image, read_images
from streamgate.files.formats.dicom.tags import Plane
from streamgate.files.formats.dicom.views import group, labels, rank
from streamgate.files.frames import InOrder, LazyFrames
from streamgate.files.series import Series, Stamped, clock_name, log, note_skipped

# pydicom's errors for an element that is missing or of the wrong kind.
DAMAGE = AttributeError, TypeError


def read(path: Path, files: list[Path]) -> list[Series]:
    images = _anatomy(path, _collect(path, files))
    studies = {image.plane.study for image in images}
    if len(studies) > 1:
        log.warning("%s: it holds %d studies; are they all of one person?", path, len(studies))
    views = group(images)
    timing.set_times(views)
    views.sort(key=rank)
    return [_series(path, view, label) for view, label in zip(views, labels(views), strict=True)]


def are_whole_scans(files: list[Path]) -> bool:
    """Whether each file holds whole views, as a cine loop does, and not a part of a series."""
    seen = set()
    for file in files:
        with blaming(file, *DAMAGE):
            images = read_images(file, {})[1]
        if len(images) == len(group(images)):
            return False
        if images[0].plane.series in seen and not images[0].in_loop:
            return False
        seen.add(images[0].plane.series)
    return True


def _collect(path: Path, files: list[Path]) -> list[Image]:
    found: dict[Any, list[Image]] = {}
    parsed: dict[Any, Any] = {}
    empty, copies = [], []
    for file in files:
        with blaming(file, *DAMAGE):
            uid, images = read_images(file, parsed)
        if not images:
            empty.append(file.name)
        # Some anonymisers give every file one UID, so a copy must agree in more than that.
        elif (key := (uid, images[0].plane, images[0].instance, str(images[0].stamps))) in found:
            copies.append(file.name)
        else:
            found[key] = images
    if not found:
        raise InputError("it is DICOM, but holds no images")
    note_skipped(path, empty, "DICOM files without an image")
    note_skipped(path, copies, "copies of other files")
    return [image for images in found.values() for image in images]


def _anatomy(path: Path, images: list[Image]) -> list[Image]:
    """The magnitude images, or the real ones of a series that has none."""
    whole = {image.plane.series for image in images if image.plane.component == "MAGNITUDE"}
    kept = [
        image
        for image in images
        if image.plane.component == ("MAGNITUDE" if image.plane.series in whole else "REAL")
    ]
    if not kept:
        raise InputError("it holds only phase or imaginary images; give the magnitude images")
    if skipped := len(images) - len(kept):
        log.warning("%s: skipped %d phase, real or imaginary images", path, skipped)
    return kept


def _series(path: Path, images: list[Image], label: str) -> Series:
    plane, place, images = images[0].plane, timing.place(images), timing.in_order(images)
    starts = np.array([image.time for image in images])
    dated = not np.isnan(starts).all()
    times = (starts if dated else 0) + np.array([image.offset for image in images])
    scaled = any(image.plane.rescale != (1, 0) for image in images)

    def frames_from(start: int) -> Iterator[np.ndarray]:
        for file, same in groupby(
            (images[i] for i in range(start, len(images))), lambda image: image.file
        ):
            run = list(same)
            with blaming(file.path, *DAMAGE):
                for image, frame in zip(run, file.frames([i.index for i in run]), strict=True):
                    slope, intercept = image.plane.rescale
                    yield frame.astype(np.float32) * slope + intercept if scaled else frame

    scope = plane.study or plane.series
    series = Series(
        LazyFrames(path, len(images), InOrder(frames_from, seekable=True)),
        times if np.isfinite(times).any() and (dated or times.any()) else None,
        untimed="it has no time for each frame",
        label=label,
        geometry=_geometry(plane),
        clock=clock_name(scope) if dated and scope else None,
        names=[image.file.path.name for image in images]
        if images[0].file.encoding.count == 1
        else (),
        stamped=None if plane.volumetric else Stamped(place, starts),
    )
    series.frames.dicom_file = images[0].file.path
    if timing.is_cardiac_cine(images):
        series.times = None
        series.untimed = "its trigger times follow the heartbeat, as in a cardiac cine"
    return series


def _geometry(plane: Plane) -> dict[str, Any]:
    if len(plane.spacing) != 2 or min(plane.spacing) <= 0:
        return {}
    if len(plane.orientation) != 6:
        return {"spacing": plane.spacing}
    along_row, down_column = np.reshape(plane.orientation, (2, 3))
    directions = np.array([np.cross(along_row, down_column), down_column, along_row])
    steps = directions * np.array([plane.thickness or 1, *plane.spacing])[:, None]
    geometry = from_affine(make_affine(steps, plane.position or 0), axes=2)
    return geometry if plane.position else geometry | {"affine": None}
