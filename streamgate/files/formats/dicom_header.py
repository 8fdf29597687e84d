"""List the frames of a DICOM file from its header."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from math import nan
from pathlib import Path
from typing import Any

import pydicom
from pydicom import Dataset
from pydicom.tag import BaseTag, Tag

from streamgate.errors import InputError
from streamgate.files.formats.dicom_file import Encoding, PixelFile
from streamgate.files.formats.dicom_tags import (
    FILE_TIMES,
    FRAME_TIMES,
    Plane,
    cine_offsets,
    plane_of,
    time_of_day,
)

# What the files of a slice have in common. It is parsed once for all of them.
COMMON = [
    Tag(keyword)
    for keyword in (
        *("StudyInstanceUID", "SeriesInstanceUID", "SeriesNumber", "ImageType", "EchoNumbers"),
        *("ImagePositionPatient", "ImageOrientationPatient", "PixelSpacing", "SliceThickness"),
        *("Rows", "Columns", "BitsAllocated", "BitsStored", "PixelRepresentation"),
        *("NumberOfFrames", "PhotometricInterpretation", "RescaleSlope", "RescaleIntercept"),
    )
]
PLANE_GROUPS = [
    Tag(f"{name}Sequence")
    for name in (
        *("PlanePosition", "PlaneOrientation", "PixelMeasures"),
        *("PixelValueTransformation", "MREcho", "MRImageFrameType"),
    )
]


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
        key = syntax, *_unparsed(header, COMMON)
        if "SequenceOfUltrasoundRegions" in header or "RedPaletteColorLookupTableData" in header:
            key = (path,)
        if key not in cache:
            cache[key] = Encoding(header), plane_of(header, header)
        encoding, plane = cache[key]
        pixels = PixelFile.at(path, file, encoding)
    instance = int(header.get("InstanceNumber") or 0)
    if "PerFrameFunctionalGroupsSequence" in header:
        images = [
            Image(pixels, index, own, time, 0.0, instance)
            for index, (own, time) in enumerate(_enhanced(header))
        ]
    else:
        start, offsets = time_of_day(header, FILE_TIMES), cine_offsets(header, encoding.count)
        images = [Image(pixels, i, plane, start, t, instance) for i, t in enumerate(offsets)]
    if len(images) != encoding.count:
        raise InputError(f"it describes {len(images)} frames and holds {encoding.count}")
    return header.get("SOPInstanceUID") or str(path), images


def _enhanced(header: Dataset) -> Iterator[tuple[Plane, float]]:
    """The plane and time of each frame, from its own functional groups and the shared ones."""

    def attributes(groups: Dataset) -> dict[str, Any]:
        items = (item for tag in PLANE_GROUPS if tag in groups for item in groups[tag].value)
        return {element.keyword: element.value for item in items for element in item}

    shared = attributes((header.get("SharedFunctionalGroupsSequence") or [Dataset()])[0])
    frames = list(header.PerFrameFunctionalGroupsSequence)[::-1]
    del header.PerFrameFunctionalGroupsSequence
    planes: dict[Any, Plane] = {}
    while frames:  # a parsed frame takes far more memory than what is kept of it
        frame = frames.pop()
        if (key := _unparsed(frame, PLANE_GROUPS)) not in planes:
            planes[key] = plane_of(header, shared | attributes(frame))
        content = frame.get("FrameContentSequence") or [Dataset()]
        yield planes[key], time_of_day(content[0], FRAME_TIMES)


def _unparsed(dataset: Dataset, tags: Iterable[BaseTag]) -> tuple[Any, ...]:
    """The bytes of these elements, as a key that is quicker to get than their values."""

    def raw(value: Any) -> Any:
        if isinstance(value, pydicom.Sequence):  # one of undefined length is split on reading
            return tuple(_unparsed(item, item.keys()) for item in value)
        return value if isinstance(value, bytes) else str(value)

    return tuple(raw(dataset.get_item(tag).value) if tag in dataset else None for tag in tags)
