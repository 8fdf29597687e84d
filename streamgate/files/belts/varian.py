"""The trace (.vxp) that Varian's RPM and RGSC export. The patient's ID and date are not read."""

import math
import re
from contextlib import suppress
from pathlib import Path

import numpy as np

from streamgate.data import InputError
from streamgate.files.belts.samples import Samples, Zero, columns, read_text
from streamgate.files.series import log

LAYOUT = "amplitude,phase,timestamp,validflag,ttlin,mark,ttlout"  # where the header has none
NEEDED = "amplitude", "phase", "timestamp", "validflag"
CLEAR_PHASE = 0.7  # correlation with the phase's cosine; a regular breath gives over 0.9


def read_vxp(path: Path) -> Samples:
    """Values are mm, and rise on inhalation."""
    from streamgate.respiration.filters import correlation  # --help need not wait for SciPy

    parts = re.split(r"(?im)^[ \t]*\[Data\].*\n", read_text(path), maxsplit=1)
    if len(parts) != 2:
        raise InputError("cut short or not a Varian trace: it has no [Data] section")
    header, rows = parts
    names = _field(header, "Data_layout", LAYOUT).lower().replace(" ", "").split(",")
    if not set(NEEDED) <= set(names):
        raise InputError(f"its Data_layout needs the columns {','.join(NEEDED)}")
    amplitude, phase, milliseconds, flag = columns(rows, ",", names, NEEDED)
    # Below 0, the marker was lost or the breath not periodic.
    height = np.where(flag >= 0, -_millimetres(header) * amplitude, np.nan)
    # Varian's amplitude falls on inhalation, but tools that write the format differ. Phase 0 is
    # the end of inhalation to all of them.
    known = np.isfinite(height + phase)
    if known.any() and correlation(height[known], np.cos(phase[known])) < -CLEAR_PHASE:
        log.warning("%s: by its phase, its amplitude rises on inhalation, so that is kept", path)
        height = -height
    return Samples(milliseconds / 1000, height, Zero.OWN)


def _field(header: str, name: str, default: str) -> str:
    found = re.search(rf"(?im)^[ \t]*{name}[ \t]*=(.*)", header)
    return found[1].strip(" \t,") if found else default


def _millimetres(header: str) -> float:
    """In one unit of amplitude, which is a centimetre unless the header says otherwise."""
    with suppress(ValueError):
        if math.isfinite(scale := float(_field(header, "Scale_factor", "10"))) and scale:
            return scale
    raise InputError("its Scale_factor must be a number other than 0")
