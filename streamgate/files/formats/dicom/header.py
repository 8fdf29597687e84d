"""List the frames of a DICOM file from its header."""

from dataclasses import dataclass
from math import nan
from pathlib import Path
from typing import Any

import pydicom
from pydicom.tag import Tag

from streamgate.data import InputError
from streamgate.files.formats.dicom.enhanced import planes_and_stamps
from streamgate.files.formats.dicom.file import Encoding, PixelFile
from streamgate.files.formats.dicom.stamps import Stamps, cine_offsets, of_file
from streamgate.files.formats.dicom.tags import GE_COMPONENT, Plane, plane_of, unparsed

# What the files of a slice have in common. It is parsed once for all of them.
COMMON = [
    Tag(keyword)
    for keyword in (
        *("StudyInstanceUID", "SeriesInstanceUID", "SeriesNumber", "ImageType", "EchoNumbers"),
        *("ImagePositionPatient", "ImageOrientationPatient", "PixelSpacing", "SliceThickness"),
        *("Rows", "Columns", "BitsAllocated", "BitsStored", "PixelRepresentation"),
        *("NumberOfFrames", "PhotometricInterpretation", "RescaleSlope", "RescaleIntercept"),
        *("MRAcquisitionType", "ComplexImageComponent", GE_COMPONENT),
    )
]


@dataclass(slots=True)
class Image:
    file: PixelFile
    index: int  # in that file
    plane: Plane
    stamps: Stamps
    instance: int
    offset: float = 0.0  # seconds after `time`, in a cine loop
    time: float = nan  # of day, in seconds; set once the whole series is known

    @property
    def in_loop(self) -> bool:
        """Nothing says where a probe was, so each cine loop is a view of its own."""
        return self.file.encoding.count > 1 and not self.plane.position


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
        key = syntax, *unparsed(header.get_item, COMMON)
        if "SequenceOfUltrasoundRegions" in header or "RedPaletteColorLookupTableData" in header:
            key = (path,)
        if key not in cache:
            cache[key] = Encoding(header), plane_of(header, header)
        encoding, plane = cache[key]
        pixels = PixelFile.at(path, file, encoding)
    instance = int(header.get("InstanceNumber") or 0)
    if "PerFrameFunctionalGroupsSequence" in header:
        images = [
            Image(pixels, index, own, stamps, instance)
            for index, (own, stamps) in enumerate(planes_and_stamps(header))
        ]
    else:
        stamps, offsets = of_file(header.get_item), cine_offsets(header, encoding.count)
        images = [Image(pixels, i, plane, stamps, instance, t) for i, t in enumerate(offsets)]
    if len(images) != encoding.count:
        raise InputError(f"it describes {len(images)} frames and holds {encoding.count}")
    return header.get("SOPInstanceUID") or str(path), images
