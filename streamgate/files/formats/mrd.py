"""ISMRMRD (MRD) images, grouped into a view for each slice."""

import re
from collections import defaultdict
from pathlib import Path

import h5py
import numpy as np

from streamgate.data import InputError, require
from streamgate.data.geometry import from_affine
from streamgate.files.formats.mrd_run import Image
from streamgate.files.frames import LazyFrames
from streamgate.files.series import Series, Stamped, across_midnight, clock_name, log
from streamgate.protocols import mrd_image


def read(path: Path, tick: float | None) -> list[Series]:
    container = "mrd_hdf5" if h5py.is_hdf5(path) else "mrd_stream"  # both are saved as .mrd
    runs = require(f"streamgate.files.formats.{container}", "files").read_runs(path)
    if not (count := sum(len(run.images) for run in runs)):
        raise InputError("it holds no ISMRMRD images; raw k-space has to be reconstructed first")
    found: list[Series] = []
    for number, (xml, images) in enumerate(runs, 1):
        views = defaultdict(list)
        for image in images:
            if mrd_image.shows_anatomy(image.header):
                views[mrd_image.view_name(image.header)].append(image)
        # A run's own name is often the date of the scan, so it is not used.
        prefix = f"run{number}-" if len(runs) > 1 else ""
        if series := [_series(path, own, prefix + name) for name, own in views.items()]:
            _set_times(series, list(views.values()), xml, tick)
        found += series
    if not found:
        raise InputError("it holds only phase or imaginary images")
    if skipped := count - sum(len(series.frames) for series in found):
        log.warning("%s: skipped %d phase or imaginary images", path, skipped)
    return found


def _series(path: Path, images: list[Image], label: str) -> Series:
    frames = LazyFrames(path, len(images), lambda i: mrd_image.magnitude(images[i].pixels()))
    affine = mrd_image.affine(images[0].header, images[0].attributes())
    geometry = {} if affine is None else from_affine(affine, len(frames.shape) - 1)
    return Series(frames, label=label, geometry=geometry)


def _set_times(
    views: list[Series], images: list[list[Image]], xml: bytes, tick: float | None
) -> None:
    """The format leaves the length of a tick to the vendor."""
    if tick is None and re.search(rb"systemVendor>\s*siemens", xml, re.IGNORECASE):
        tick = mrd_image.SIEMENS_TICK
    stamps = np.array([i.header.acquisition_time_stamp for view in images for i in view], float)
    study = re.search(rb"studyInstanceUID>([^<]+)</", xml)
    clock = clock_name(study[1] if study else [xml, stamps.tobytes()], tick)
    times = across_midnight(stamps * (tick or 0))
    ends = np.cumsum([len(view) for view in images])[:-1]
    for series, (first, *_), own in zip(views, images, np.split(times, ends), strict=True):
        if not np.ptp(stamps):
            series.untimed = "its time stamps are all the same"
        elif tick is None:
            series.untimed = (
                "it does not say how long a step of its time stamps is "
                f"(for Siemens, give --tick {mrd_image.SIEMENS_TICK})"
            )
        else:
            series.times, series.clock = own, clock
            if len(series.frames.shape) == 3:
                series.stamped = Stamped(mrd_image.place(first.header), own)
