"""DICOM: single frames, cine loops and enhanced MR, grouped into a view for each slice."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np

from streamgate.data import InputError
from streamgate.data.geometry import from_affine, make_affine
from streamgate.files.damage import blaming
from streamgate.files.formats.dicom_header import Image, read_images
from streamgate.files.formats.dicom_tags import Plane
from streamgate.files.frames import InOrder, LazyFrames
from streamgate.files.series import Series, across_midnight, clock_name, log, note_skipped

# pydicom's errors for an element that is missing or of the wrong kind.
DAMAGE = AttributeError, TypeError
SAME_PLACE = 0.02  # mm, or direction cosine; scanners round positions differently frame to frame


def read(path: Path, files: list[Path]) -> list[Series]:
    images = _collect(path, files)
    studies = {image.plane.study for image in images}
    if len(studies) > 1:
        log.warning("%s: it holds %d studies; are they all of one person?", path, len(studies))
    times = across_midnight(np.array([image.time for image in images]))
    for image, time in zip(images, times.tolist(), strict=True):
        image.time = time
    views = _group(images, by_series=True)
    if all(len(view) == 1 for view in views):  # some scanners start a series at each time point
        views = _group(images, by_series=False)
    views.sort(key=lambda view: (view[0].plane.number, view[0].plane.series, *_place(view[0])))
    return [_series(path, view, label) for view, label in zip(views, _labels(views), strict=True)]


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
        elif (key := (uid, images[0].plane, images[0].instance, str(images[0].time))) in found:
            copies.append(file.name)
        else:
            found[key] = images
    if not found:
        raise InputError("it is DICOM, but holds no images")
    note_skipped(path, empty, "DICOM files without an image")
    note_skipped(path, copies, "copies of other files")
    return [image for images in found.values() for image in images]


def _group(images: list[Image], *, by_series: bool) -> list[list[Image]]:
    known: dict[Any, list[np.ndarray]] = defaultdict(list)

    @cache
    def view_of(plane: Plane, shape: tuple[int, int]) -> Any:
        place = np.array(plane.position + plane.orientation + plane.spacing)
        kind = plane.study, by_series and plane.series, plane.contrast, shape, len(place)
        if known[kind]:
            apart = np.abs(known[kind] - place).max(axis=1, initial=0)
            if apart.min() < SAME_PLACE:
                return kind, apart.argmin()
        known[kind].append(place)
        return kind, len(known[kind]) - 1

    views = defaultdict(list)
    for image in images:
        # Nothing says where a probe was, so each cine loop is a view of its own.
        loop = image.file.encoding.count > 1 and not image.plane.position
        views[view_of(image.plane, image.file.encoding.shape), loop and image.file].append(image)
    return list(views.values())


def _place(image: Image) -> tuple[str, float, float]:
    plane, depth = image.plane, 0.0
    if plane.position and plane.orientation:
        depth = float(np.cross(plane.orientation[:3], plane.orientation[3:]) @ plane.position)
    return plane.contrast, depth, image.time


def _labels(views: list[list[Image]]) -> Iterator[str]:
    planes = (view[0].plane for view in views)
    series = [list(same) for _, same in groupby(planes, lambda plane: plane.series)]
    numbered = len({same[0].number for same in series}) == len(series)
    for ordinal, same in enumerate(series, 1):
        name = f"series{same[0].number if numbered and same[0].number else ordinal}"
        for index, plane in enumerate(same, 1):
            part = "slice" if plane.position else "clip"
            yield f"{name}-{part}{index:0{len(str(len(same)))}}" if len(same) > 1 else name


def _series(path: Path, images: list[Image], label: str) -> Series:
    starts = np.array([image.time for image in images])
    dated = not np.isnan(starts).all()
    times = (starts if dated else 0) + np.array([image.offset for image in images])
    order = np.lexsort(([i.index for i in images], [i.instance for i in images], times))
    images, times, plane = [images[i] for i in order], times[order], images[0].plane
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
    return Series(
        LazyFrames(path, len(images), InOrder(frames_from, seekable=True)),
        times if np.isfinite(times).any() and (dated or times.any()) else None,
        untimed="it has no time for each frame",
        label=label,
        geometry=_geometry(plane),
        clock=clock_name(scope) if dated and scope else None,
        names=[image.file.path.name for image in images]
        if images[0].file.encoding.count == 1
        else (),
    )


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
