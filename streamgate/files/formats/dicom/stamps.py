"""What DICOM attributes say about when a frame was taken."""

import re
import struct
from collections.abc import Callable
from math import isnan, nan
from typing import Any, NamedTuple

import numpy as np
from pydicom import Dataset
from pydicom.tag import BaseTag, Tag

TIME = re.compile(rb"(\d\d):?(\d\d):?(\d\d(\.\d+)?)")
DATE_LENGTH = 8
ACQUIRED_ON, ACQUIRED, CONTENT, TRIGGER, TEMPORAL_POSITION = map(
    Tag,
    (
        *("AcquisitionDateTime", "AcquisitionTime", "ContentTime"),
        *("TriggerTime", "TemporalPositionIdentifier"),
    ),
)
FRAME_ACQUIRED, FRAME_REFERENCE, FRAME_TRIGGER, FRAME_TEMPORAL_POSITION = map(
    Tag,
    (
        *("FrameAcquisitionDateTime", "FrameReferenceDateTime"),
        *("NominalCardiacTriggerDelayTime", "TemporalPositionIndex"),
    ),
)

Lookup = Callable[[BaseTag], Any]  # a tag's element as it was read, or None


class Stamps(NamedTuple):
    """In seconds, and NaN where left out. Dates are not read: they identify the patient."""

    acquired: float  # time of day
    content: float  # time of day; to some vendors, that of the reconstruction
    trigger: float  # since a heartbeat, or since the scan began
    temporal_position: float  # counts the time points


def of_file(element: Lookup) -> Stamps:
    content = _time_of_day(_bytes(element(CONTENT)))
    acquired = _time_of_day(
        _bytes(element(ACQUIRED_ON))[DATE_LENGTH:], _bytes(element(ACQUIRED)), otherwise=content
    )
    trigger, position = (float(_bytes(element(tag)) or nan) for tag in (TRIGGER, TEMPORAL_POSITION))
    return Stamps(acquired, content, trigger / 1000, position)


def of_frame(element: Lookup) -> Stamps:
    """From the functional groups of a frame of enhanced DICOM."""
    content = _time_of_day(_bytes(element(FRAME_REFERENCE))[DATE_LENGTH:])
    acquired = _time_of_day(_bytes(element(FRAME_ACQUIRED))[DATE_LENGTH:], otherwise=content)
    trigger, position = element(FRAME_TRIGGER), element(FRAME_TEMPORAL_POSITION)
    return Stamps(acquired, content, _binary(trigger, "d") / 1000, _binary(position, "L"))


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


def _bytes(element: Any) -> bytes:
    return element.value.strip(b" \0") if element and element.value else b""


def _binary(element: Any, code: str) -> float:
    if not (element and element.value):
        return nan
    return struct.unpack(("<" if element.is_little_endian else ">") + code, element.value)[0]


def _time_of_day(*texts: bytes, otherwise: float = nan) -> float:
    for text in texts:
        if found := TIME.match(text):
            return int(found[1]) * 3600 + int(found[2]) * 60 + float(found[3])
    return otherwise
