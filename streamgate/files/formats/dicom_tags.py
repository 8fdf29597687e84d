"""What DICOM attributes say about the place and time of a frame."""

import re
from collections.abc import Callable, Iterable
from math import isnan, nan
from typing import Any, NamedTuple

import numpy as np
from pydicom import Dataset, Sequence
from pydicom.tag import BaseTag, Tag

from streamgate.data import InputError

TIME = re.compile(rb"(\d\d):?(\d\d):?(\d\d(\.\d+)?)")
CENTIMETRES, TISSUE_2D = 3, 1  # codes in an ultrasound region
FILE_TIMES = [Tag("AcquisitionDateTime"), Tag("AcquisitionTime"), Tag("ContentTime")]
FRAME_TIMES = [Tag("FrameAcquisitionDateTime"), Tag("FrameReferenceDateTime")]
UNDATED = set(FILE_TIMES[1:])

Lookup = Callable[[BaseTag], Any]  # a tag's element as it was read, or None


class Plane(NamedTuple):
    """What a frame shows."""

    study: str
    series: str
    number: int  # of the series
    contrast: str  # echo, and magnitude or phase
    position: tuple[float, ...]
    orientation: tuple[float, ...]
    spacing: tuple[float, ...]
    thickness: float
    rescale: tuple[float, float]


def plane_of(header: Dataset, frame: Any) -> Plane:
    def numbers(keyword: str) -> tuple[float, ...]:
        return tuple(map(float, frame.get(keyword) or ()))

    kind = header.get("ImageType") or ()
    if "MOSAIC" in kind:
        raise InputError("mosaic images are not supported; convert them to 4D NIfTI")
    contrast = "EchoNumbers", "EffectiveEchoTime", "ComplexImageComponent"
    return Plane(
        study=header.get("StudyInstanceUID") or "",
        series=header.get("SeriesInstanceUID") or "",
        number=int(header.get("SeriesNumber") or 0),
        contrast=repr([*map(frame.get, contrast), *kind[2:3]]),
        position=numbers("ImagePositionPatient"),
        orientation=numbers("ImageOrientationPatient"),
        spacing=numbers("PixelSpacing") or _ultrasound_spacing(header),
        thickness=float(frame.get("SliceThickness") or 0),
        rescale=(float(frame.get("RescaleSlope") or 1), float(frame.get("RescaleIntercept") or 0)),
    )


def _ultrasound_spacing(header: Dataset) -> tuple[float, ...]:
    spacings = {
        (abs(region.PhysicalDeltaY) * 10, abs(region.PhysicalDeltaX) * 10)
        for region in header.get("SequenceOfUltrasoundRegions") or ()
        if region.get("RegionSpatialFormat") == TISSUE_2D
        and region.get("PhysicalUnitsXDirection") == CENTIMETRES
        and region.get("PhysicalUnitsYDirection") == CENTIMETRES
    }
    return spacings.pop() if len(spacings) == 1 else ()


def time_of_day(element: Lookup, tags: Iterable[BaseTag]) -> float:
    """The time of day. The date is left out: it identifies, and anonymisers rewrite it."""
    for tag in tags:
        text = (getattr(element(tag), "value", None) or b"").strip()
        if found := TIME.match(text if tag in UNDATED else text[8:]):
            return int(found[1]) * 3600 + int(found[2]) * 60 + float(found[3])
    return nan


def unparsed(element: Lookup, tags: Iterable[BaseTag]) -> tuple[Any, ...]:
    """The bytes of these elements, as a key that is quicker to get than their values."""

    def raw(value: Any) -> Any:
        if isinstance(value, Sequence):  # one of undefined length is split on reading
            return tuple(unparsed(item.get_item, item.keys()) for item in value)
        return value if isinstance(value, bytes) else str(value)

    return tuple(raw(getattr(element(tag), "value", None)) for tag in tags)


def cine_offsets(header: Dataset, count: int) -> list[float]:
    if count == 1:
        return [0.0]
    vector = header.get("FrameTimeVector")  # ms since the frame before
    if vector and header.get("FrameIncrementPointer") != Tag("FrameTime"):
        if isinstance(vector, bytes):  # too long for its usual value representation
            vector = vector.split(b"\\")
        steps = np.array([float(step) for step in vector])
        return (np.cumsum(steps) / 1000).tolist()
    step = float(header.get("FrameTime") or nan) / 1000
    if isnan(step) and header.get("CineRate"):
        step = 1 / float(header.CineRate)
    return [index * step for index in range(count)]
