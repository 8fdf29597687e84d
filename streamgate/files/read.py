"""Read a scan of any supported format as {view: Clip}."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import get_args

import numpy as np

from streamgate.data import Breathing, Clip, InputError, limits
from streamgate.files.damage import blaming
from streamgate.files.detect import Scan, find_series, gather, is_recording
from streamgate.files.formats.axes import TimeAxis
from streamgate.files.series import NoTimes, Series, log, note_skipped
from streamgate.files.shared_stamps import untie
from streamgate.files.tables.timestamps import read_timestamps

Location = str | PathLike[str]
SUFFIXES = re.compile(r"(\.(igs|seq|nii))?\.[a-z]\w*$", re.IGNORECASE)


def read(
    path: Location,
    *,
    fps: float | None = None,
    timestamps: Location | None = None,
    tick: float | None = None,
    time_axis: TimeAxis | None = None,
) -> dict[str, Clip]:
    """The views in a file or folder, each in time order. Frames are decoded when indexed.

    `fps`, or `timestamps` (a CSV file with a row for each frame), takes the place of the file's
    own times. `tick` is the seconds in one step of an ISMRMRD time stamp. `time_axis` is "first" or
    "last", for an array whose file does not name it. Whatever is skipped is logged as a warning to
    "streamgate.files".
    """
    scan = Scan(Path(path))
    (found,) = _find([scan], tick, time_axis)
    return _clips(scan.path, found, fps, timestamps)


def _find(scans: list[Scan], tick: float | None, time_axis: TimeAxis | None) -> list[list[Series]]:
    _check_positive("tick", tick)
    if time_axis not in (None, *get_args(TimeAxis)):
        raise InputError(f"time_axis is 'first' or 'last', not {time_axis!r:.40}")
    found = []
    for scan in scans:
        with blaming(scan.path):
            found.append(find_series(scan, tick, time_axis))
    untie(chain(*found))  # each slice may have been given as a scan of its own
    return found


def _clips(
    path: Path, found: list[Series], fps: float | None, timestamps: Location | None
) -> dict[str, Clip]:
    if fps is not None and timestamps is not None:
        raise InputError("give a frame rate or a timestamps file, not both")
    _check_positive("fps", fps)
    if len(found) > 1 and max(len(series.frames) for series in found) > 1:
        stills = [series.label for series in found if len(series.frames) == 1]
        note_skipped(path, stills, "views of a single frame")
        found = [series for series in found if len(series.frames) > 1]
    _check_view_count(len(found))
    clips, untimed = {}, {}
    for series in found:
        name = series.label if len(found) > 1 or is_recording(path) else scan_name(path)
        given = _given_times(path, series, fps, timestamps)
        with blaming(path):
            try:
                clips[name] = series.clip(path, given)
            except NoTimes as error:
                untimed[name] = error
    if not clips:
        raise InputError(
            f"{path}: {next(iter(untimed.values()))}; give the frame rate (--fps) or a CSV file "
            "of times in seconds (--timestamps)"
        )
    note_skipped(path, list(untimed), "views with no usable times")
    return clips


def read_scans(
    paths: Sequence[Location],
    *,
    inhale: Sequence[float] | None = None,
    spacing: Sequence[float] | None = None,
    breathing: Breathing | None = None,
    fps: float | None = None,
    timestamps: Sequence[Location] | None = None,
    tick: float | None = None,
    time_axis: TimeAxis | None = None,
) -> dict[str, Clip]:
    """The views of several scans, under distinct names. `timestamps` has a file for each."""
    scans = gather(list(map(Path, paths)))
    if timestamps and len(timestamps) != len(scans):
        raise InputError(f"give one timestamps file for each of the {len(scans)} scans, in order")
    clips: dict[str, Clip] = {}
    _check_view_count(len(scans))
    for index, found in enumerate(_find(scans, tick, time_axis)):
        path = scans[index].path
        views = _clips(path, found, fps, timestamps[index] if timestamps else None)
        for view, clip in views.items():
            if len(scans) > 1 and len(views) > 1 and not is_recording(path):
                view = f"{scan_name(path)}-{view}"[-limits.MAX_NAME_LENGTH + 4 :]
            names = (view if n == 1 else f"{view}-{n}" for n in range(1, len(clips) + 2))
            with blaming(path):
                clip = clip if inhale is None else replace(clip, inhale=tuple(inhale))
                clip = clip if spacing is None else _with_spacing(view, clip, spacing)
                clip = replace(clip, breathing=breathing or clip.breathing)
            clips[next(name for name in names if name not in clips)] = clip
        _check_view_count(len(clips))
    return clips


def _with_spacing(view: str, clip: Clip, spacing: Sequence[float]) -> Clip:
    """A view that knows its spacing keeps it, so that one option suits video beside MR."""
    if clip.spacing is not None:
        log.warning("view %r keeps its own spacing of %s mm", view, np.round(clip.spacing, 3))
        return clip
    axes = len(clip.frames.shape) - 1
    return replace(clip, spacing=tuple(spacing) * (axes if len(spacing) == 1 else 1))


def _given_times(
    path: Path, series: Series, fps: float | None, timestamps: Location | None
) -> np.ndarray | None:
    if timestamps is not None:
        times = read_timestamps(Path(timestamps), series)
    elif fps is not None:
        times = np.arange(len(series.frames)) / fps
    else:
        return None
    if series.times is not None:
        log.warning("%s: using the given times in place of its own", path)
    return times


def scan_name(path: Path) -> str:
    path = path.absolute() if path.name != ".." else path.resolve()
    name = path.name if path.is_dir() else SUFFIXES.sub("", path.name)
    # Scanners name files by their UID, which identifies the patient.
    name = re.sub(r"\d+(\.\d+){5,}", "scan", name)
    return "".join(filter(str.isprintable, name))[: limits.MAX_NAME_LENGTH // 2] or "scan"


def _check_positive(name: str, value: float | None) -> None:
    if value is not None and not 0 < value < math.inf:
        raise InputError(f"{name} must be a positive number, not {value}")


def _check_view_count(count: int) -> None:
    if count > limits.MAX_VIEWS:
        raise InputError(f"{count} views are more than the limit of {limits.MAX_VIEWS}")
