"""The breathing trace for other tools, and tables of the breaths and the gate's openings."""

from collections.abc import Callable, Collection, Iterator, Sequence
from io import BytesIO

import numpy as np

from streamgate.analysis.export_names import BREATHS, OPENINGS, Export
from streamgate.analysis.timing.courses import RATE, Course
from streamgate.data import InputError
from streamgate.files.belts.bids import physio_files
from streamgate.files.belts.varian import vxp_text
from streamgate.files.outputs import csv_writer
from streamgate.files.series import DAY, log
from streamgate.respiration.breaths import each_breath
from streamgate.respiration.sampling import LONGEST_GAP
from streamgate.volumes.bins import phases

NOMINAL_MM = 10.0  # of a typical breath in a .vxp file, where the images have no spacing
OF_BREATH = "start", "period", "depth", "end_exhale", "depth_mm", "end_exhale_mm"
OF_OPENING = "start", "end", "duration", "closed_by"

Rows = Callable[[Course], Iterator[Sequence[object]]]


def exported(courses: Sequence[Course], formats: Collection[Export]) -> dict[str, bytes]:
    """The content of each file, by its name."""
    files = {
        BREATHS: _table(courses, OF_BREATH, _breaths),
        OPENINGS: _table(courses, OF_OPENING, _openings),
    }
    for number, course in enumerate(courses, 1):
        for kind in formats:
            try:
                files |= zip(kind.names(number), _contents(kind, course), strict=True)
            except InputError as why:
                log.warning("%s is not written: %s", kind.names(number)[0], why)
    return files


def _contents(kind: Export, course: Course) -> list[bytes]:
    if np.ptp(course.times) > DAY:
        raise InputError("its frames span over a day")
    times, amplitude, gate = course.sampled
    if not np.isfinite(amplitude).any():
        raise InputError(f"it has no frames of known polarity within {LONGEST_GAP:g} s of another")
    mm = course.millimetres
    if kind == Export.BIDS:
        return physio_files(RATE, amplitude * (mm or 1), "mm" if mm else "arbitrary", gate)
    if not mm:
        log.warning("for want of --spacing, a typical breath is %g mm in the .vxp", NOMINAL_MM)
    phase, known = np.full(len(times), np.nan), np.isfinite(amplitude)
    phase[known] = phases(amplitude[known], times[known])
    return [vxp_text(RATE, amplitude * (mm or NOMINAL_MM), phase, gate).encode()]


def _table(courses: Sequence[Course], headings: Sequence[str], rows: Rows) -> bytes:
    writer = csv_writer(file := BytesIO())
    writer.writerow(["trace", *headings])
    for number, course in enumerate(courses, 1):
        for row in rows(course):
            writer.writerow([number, *(round(c, 4) if isinstance(c, float) else c for c in row)])
    return file.getvalue()


def _breaths(course: Course) -> Iterator[Sequence[object]]:
    mm = course.millimetres
    for start, period, depth, exhale in each_breath(*course.samples):
        yield start, period, depth, exhale, mm and mm * depth, mm and mm * exhale


def _openings(course: Course) -> Iterator[Sequence[object]]:
    for start, end, closed_by in course.openings:
        yield start, end, end - start, closed_by
