"""What DICOM attributes say about the place and kind of a frame."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from pydicom import Dataset, Sequence
from pydicom.tag import BaseTag, Tag

from streamgate.data import InputError
from streamgate.files.formats.dicom.stamps import Lookup

CENTIMETRES, TISSUE_2D = 3, 1  # codes in an ultrasound region
GE_CREATOR, GE_COMPONENT = Tag(0x0043, 0x0010), Tag(0x0043, 0x102F)
COMPONENTS = "MAGNITUDE", "PHASE", "REAL", "IMAGINARY"  # in the order of GE's codes
# Siemens and Philips put a letter in Image Type, and others the word.
IMAGE_TYPES = {name: word for word in COMPONENTS for name in (word, word[0])}
IMAGE_TYPES |= {"PHASE MAP": "PHASE", "VELOCITY MAP": "PHASE"}


class Plane(NamedTuple):
    """What a frame shows."""

    study: str
    series: str
    number: int  # of the series
    contrast: str  # the echo and image type
    component: str  # of the complex signal: one of COMPONENTS
    volumetric: bool  # it is cut from a 3D acquisition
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
    contrast = "EchoNumbers", "EffectiveEchoTime"
    return Plane(
        study=header.get("StudyInstanceUID") or "",
        series=header.get("SeriesInstanceUID") or "",
        number=int(header.get("SeriesNumber") or 0),
        contrast=repr([*map(frame.get, contrast), *kind[2:3]]),
        component=_component(header, frame),
        volumetric=header.get("MRAcquisitionType") == "3D",
        position=numbers("ImagePositionPatient"),
        orientation=numbers("ImageOrientationPatient"),
        spacing=numbers("PixelSpacing") or _ultrasound_spacing(header),
        thickness=float(frame.get("SliceThickness") or 0),
        rescale=(float(frame.get("RescaleSlope") or 1), float(frame.get("RescaleIntercept") or 0)),
    )


def _component(header: Dataset, frame: Any) -> str:
    code, creator = header.get(GE_COMPONENT), header.get(GE_CREATOR)
    # An anonymiser may drop the creator, which leaves the value as bytes in implicit VR.
    if code and code.value and (not creator or creator.value == "GEMS_PARM_01"):
        number = max(code.value) if isinstance(code.value, bytes) else code.value
        return dict(enumerate(COMPONENTS)).get(number, "MAGNITUDE")
    named = [source.get("ComplexImageComponent") for source in (frame, header)]
    named += (header.get("ImageType") or ())[2:]
    return next((IMAGE_TYPES[name] for name in named if name in IMAGE_TYPES), "MAGNITUDE")


def _ultrasound_spacing(header: Dataset) -> tuple[float, ...]:
    spacings = {
        (abs(region.PhysicalDeltaY) * 10, abs(region.PhysicalDeltaX) * 10)
        for region in header.get("SequenceOfUltrasoundRegions") or ()
        if region.get("RegionSpatialFormat") == TISSUE_2D
        and region.get("PhysicalUnitsXDirection") == CENTIMETRES
        and region.get("PhysicalUnitsYDirection") == CENTIMETRES
    }
    return spacings.pop() if len(spacings) == 1 else ()


def unparsed(element: Lookup, tags: Iterable[BaseTag]) -> tuple[Any, ...]:
    """The bytes of these elements, as a key that is quicker to get than their values."""

    def raw(value: Any) -> Any:
        if isinstance(value, Sequence):  # one of undefined length is split on reading
            return tuple(unparsed(item.get_item, item.keys()) for item in value)
        return value if isinstance(value, bytes) else str(value)

    return tuple(raw(getattr(element(tag), "value", None)) for tag in tags)
