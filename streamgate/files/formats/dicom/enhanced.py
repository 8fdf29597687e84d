"""The functional groups in which enhanced DICOM describes each frame."""

import io
import struct
from collections.abc import Iterator
from typing import Any

from pydicom import Dataset
from pydicom.filereader import data_element_generator
from pydicom.tag import BaseTag, ItemTag, Tag

from streamgate.files.formats.dicom.stamps import Stamps, of_frame
from streamgate.files.formats.dicom.tags import Plane, plane_of, unparsed

PER_FRAME = Tag("PerFrameFunctionalGroupsSequence")
TIME_GROUPS = Tag("FrameContentSequence"), Tag("CardiacSynchronizationSequence")
PLANE_GROUPS = [
    Tag(f"{name}Sequence")
    for name in (
        *("PlanePosition", "PlaneOrientation", "PixelMeasures"),
        *("PixelValueTransformation", "MREcho", "MRImageFrameType"),
    )
]
UNDEFINED_LENGTH = 0xFFFFFFFF


def planes_and_stamps(header: Dataset) -> Iterator[tuple[Plane, Stamps]]:
    """Of each frame, from its own functional groups and the shared ones."""
    shared = _attributes((header.get("SharedFunctionalGroupsSequence") or [Dataset()])[0])
    planes: dict[Any, Plane] = {}
    for groups in _items(header.get_item(PER_FRAME)):
        if (key := unparsed(groups.get, PLANE_GROUPS)) not in planes:
            planes[key] = plane_of(header, shared | _attributes(Dataset(groups)))
        timing: dict[BaseTag, Any] = {}
        for group in filter(None, map(groups.get, TIME_GROUPS)):
            timing |= next(_items(group), {})
        yield planes[key], of_frame(timing.get)


def _attributes(groups: Dataset) -> dict[str, Any]:
    items = (item for tag in PLANE_GROUPS if tag in groups for item in groups[tag].value)
    return {element.keyword: element.value for item in items for element in item}


def _items(sequence: Any) -> Iterator[dict[BaseTag, Any]]:
    """The unparsed elements of each item. A Dataset for each takes longer than gating its frame."""
    if sequence.VR == "UN" or not isinstance(sequence.value, bytes):
        for item in Dataset({sequence.tag: sequence})[sequence.tag].value:
            yield dict(item.items())
        return
    stream, implicit, little = (
        io.BytesIO(sequence.value),
        sequence.is_implicit_VR,
        sequence.is_little_endian,
    )
    while start := stream.read(8):
        group, number, length = struct.unpack("<HHL" if little else ">HHL", start)
        if group << 16 | number == int(ItemTag):
            body = stream if length == UNDEFINED_LENGTH else io.BytesIO(stream.read(length))
            yield {found.tag: found for found in data_element_generator(body, implicit, little)}
