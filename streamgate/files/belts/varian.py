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


def vxp_text(rate: float, height: np.ndarray, phase: np.ndarray, gate: np.ndarray) -> str:
    """`height` is mm, rising on inhalation, and `phase` runs from 0 at end-inhale to 1.

    Where either is NaN, the sample is flagged as invalid.
    """
    known, rows = np.isfinite(height), np.arange(len(height))
    valid = known & np.isfinite(phase)
    # Many readers ignore the flag, so a gap is bridged and leaves no spike.
    height = np.interp(rows, rows[known], height[known])
    half = np.floor(2 * phase)
    turns = np.r_[False, abs(np.diff(half)) == 1]
    marks = np.where(turns, np.where(half == 0, "Z", "P"), "")
    # Readers count on these ten lines. The ID and date are placeholders, and no CRC is computed.
    lines = ["[Header]", "CRC=0", "Version=1.6", f"Data_layout={LAYOUT}", "Patient_ID=anonymous"]
    lines += ["Date=01-01-1970", f"Total_study_time={rows[-1] / rate:.3f}"]
    lines += [f"Samples_per_second={rate:g}", "Scale_factor=10.0", "[Data]"]
    table = -height / 10, 2 * np.pi * np.nan_to_num(phase), 1000 * rows / rate, valid - 1, marks
    lines += [
        f"{cm:z.4f},{radians:.4f},{ms:.0f},{flag},0,{mark},{is_open:d}"
        for cm, radians, ms, flag, mark, is_open in zip(
            *(column.tolist() for column in (*table, gate)), strict=True
        )
    ]
    return "\r\n".join([*lines, ""])


def _field(header: str, name: str, default: str) -> str:
    found = re.search(rf"(?im)^[ \t]*{name}[ \t]*=(.*)", header)
    return found[1].strip(" \t,") if found else default


def _millimetres(header: str) -> float:
    """In one unit of amplitude, which is a centimetre unless the header says otherwise."""
    with suppress(ValueError):
        if math.isfinite(scale := float(_field(header, "Scale_factor", "10"))) and scale:
            return scale
    raise InputError("its Scale_factor must be a number other than 0")
