"""Sort the images of DICOM files into views, and name those."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from itertools import groupby
from typing import Any

import numpy as np

from streamgate.files.formats.dicom.header import Image
from streamgate.files.formats.dicom.tags import Plane

SAME_PLACE = 0.02  # mm, or direction cosine; scanners round positions differently frame to frame


def group(images: list[Image]) -> list[list[Image]]:
    views = _group(images, by_series=True)
    if all(len(view) == 1 for view in views):  # some scanners start a series at each time point
        views = _group(images, by_series=False)
    return views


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
        loop = image.in_loop and image.file
        views[view_of(image.plane, image.file.encoding.shape), loop].append(image)
    return list(views.values())


def rank(view: list[Image]) -> tuple[int, str, str, float, float]:
    """Orders views by series, echo and place along the slices' normal."""
    plane, depth = view[0].plane, 0.0
    if plane.position and plane.orientation:
        depth = float(np.cross(plane.orientation[:3], plane.orientation[3:]) @ plane.position)
    return plane.number, plane.series, plane.contrast, depth, view[0].time


def labels(views: list[list[Image]]) -> Iterator[str]:
    planes = (view[0].plane for view in views)
    series = [list(same) for _, same in groupby(planes, lambda plane: plane.series)]
    numbered = len({same[0].number for same in series}) == len(series)
    for ordinal, same in enumerate(series, 1):
        name = f"series{same[0].number if numbered and same[0].number else ordinal}"
        for index, plane in enumerate(same, 1):
            part = "slice" if plane.position else "clip"
            yield f"{name}-{part}{index:0{len(str(len(same)))}}" if len(same) > 1 else name
