"""When and where each frame of a DICOM file was taken."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from math import isnan, nan
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pydicom
from pydicom import Dataset
from pydicom.tag import Tag

from streamgate.errors import InputError
from streamgate.files.formats.dicom_file import Encoding, PixelFile

TIME = re.compile(r"(\d\d):?(\d\d):?(\d\d(\.\d+)?)")
CENTIMETRES, TISSUE_2D = 3, 1  # codes in an ultrasound region
# What the files of a slice have in common. It is parsed once, which halves the time per file.
COMMON = [
    Tag(keyword)
    for keyword in (
        *("StudyInstanceUID", "SeriesInstanceUID", "SeriesNumber", "ImageType", "EchoNumbers"),
        *("ImagePositionPatient", "ImageOrientationPatient", "PixelSpacing", "SliceThickness"),
        *("Rows", "Columns", "BitsAllocated", "BitsStored", "PixelRepresentation"),
        *("NumberOfFrames", "PhotometricInterpretation", "RescaleSlope", "RescaleIntercept"),
    )
]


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


@dataclass(slots=True)
class Image:
    file: PixelFile
    index: int  # in that file
    plane: Plane
    time: float = nan  # of day, in seconds
    offset: float = 0.0  # seconds after `time`, in a cine loop
    instance: int = 0


def read_images(path: Path, cache: dict[Any, tuple[Encoding, Plane]]) -> tuple[str, list[Image]]:
    """The file's instance UID and its frames, of which a report or an index has none."""
    with path.open("rb") as file:
        header = pydicom.dcmread(file, stop_before_pixels=True)
        syntax = header.file_meta.TransferSyntaxUID
        if not (file.peek(1) or syntax.is_deflated) or "Rows" not in header:
            kind = header.file_meta.MediaStorageSOPClassUID.name
            if "Image Storage" in kind:
                raise InputError("cut short: it ends before its pixels begin")
            return "", []
        key = syntax, *(getattr(header.get_item(tag), "value", None) for tag in COMMON)
        if "SequenceOfUltrasoundRegions" in header or "RedPaletteColorLookupTableData" in header:
            key = (path,)
        if (name := repr(key)) not in cache:
            cache[name] = Encoding(header), _plane(header, header)
        encoding, plane = cache[name]
        pixels = PixelFile.at(path, file, encoding)
    instance = int(header.get("InstanceNumber") or 0)
    if "PerFrameFunctionalGroupsSequence" in header:
        images = [
            Image(pixels, index, _plane(header, frame), _time(frame, "Frame"), 0.0, instance)
            for index, frame in enumerate(_functional_groups(header))
        ]
    else:
        start, offsets = _time(header, ""), _offsets(header, encoding.count)
        images = [Image(pixels, i, plane, start, t, instance) for i, t in enumerate(offsets)]
    if len(images) != encoding.count:
        raise InputError(f"it describes {len(images)} frames and holds {encoding.count}")
    return header.get("SOPInstanceUID") or str(path), images


def _functional_groups(header: Dataset) -> Iterator[dict[str, Any]]:
    """For each frame of an enhanced file, the attributes of its shared and its own groups."""

    def attributes(groups: Dataset) -> dict[str, Any]:
        names = (
            *("FrameContent", "PlanePosition", "PlaneOrientation", "PixelMeasures"),
            *("PixelValueTransformation", "MREcho", "MRImageFrameType"),
        )
        items = (item for name in names for item in groups.get(f"{name}Sequence") or ())
        return {element.keyword: element.value for item in items for element in item}

    shared = attributes((header.get("SharedFunctionalGroupsSequence") or [Dataset()])[0])
    own = list(header.PerFrameFunctionalGroupsSequence)
    del header.PerFrameFunctionalGroupsSequence
    own.reverse()
    while own:  # a parsed frame takes far more memory than what is kept of it
        yield shared | attributes(own.pop())


def _plane(header: Dataset, frame: Any) -> Plane:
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


def _time(frame: Any, prefix: str) -> float:
    """The time of day. The date is left out: it identifies, and anonymisers rewrite it."""
    for keyword in "AcquisitionDateTime", "ReferenceDateTime", "AcquisitionTime", "ContentTime":
        text = str(frame.get(prefix + keyword) or "")
        if found := TIME.match(text[8:] if "Date" in keyword else text):
            return int(found[1]) * 3600 + int(found[2]) * 60 + float(found[3])
    return nan


def _offsets(header: Dataset, count: int) -> list[float]:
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
