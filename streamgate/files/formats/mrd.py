"""Images in an ISMRMRD (MRD) HDF5 file."""

import re
from collections import defaultdict
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from streamgate.data import InputError
from streamgate.data.geometry import from_affine
from streamgate.files.frames import LazyFrames
from streamgate.files.series import Series, across_midnight, clock_name, log
from streamgate.protocols import mrd_image

Place = tuple[Any, int, Any]  # an image's table of pixels, its row there, and its header


def read(path: Path, tick: float | None) -> list[Series]:
    file = h5py.File(path)  # it closes when the last of its tables is dropped
    items: list[Any] = []
    file.visititems(lambda _, item: items.append(item))
    groups = [g for g in items if isinstance(g, h5py.Group) and "header" in g and "data" in g]
    if not groups:
        raise InputError("it holds no ISMRMRD images; raw k-space has to be reconstructed first")
    runs = list(dict.fromkeys(group.parent for group in groups))
    views: dict[tuple[int, str], list[Place]] = defaultdict(list)
    for group in groups:
        data, run, headers = group["data"], runs.index(group.parent), group["header"][:]
        for row, header in enumerate(headers.view(np.recarray)):
            if mrd_image.shows_anatomy(header):
                views[run, mrd_image.view_name(header)].append((data, row, header))
    if not views:
        raise InputError("it holds only phase or imaginary images")
    if skipped := sum(len(group["header"]) for group in groups) - sum(map(len, views.values())):
        log.warning("%s: skipped %d phase or imaginary images", path, skipped)
    found = []
    for run, group in enumerate(runs):
        own = {name: places for (index, name), places in views.items() if index == run}
        xml = bytes(group["xml"][0]) if "xml" in group else b""
        # A group's name is often the date of the scan, so it is not used.
        prefix = f"run{run + 1}-" if len(runs) > 1 else ""
        series = [_series(path, places, prefix + name) for name, places in own.items()]
        _set_times(series, list(own.values()), xml, tick)
        found += series
    return found


def _stamp(place: Place) -> int:
    return int(place[2].acquisition_time_stamp)


def _series(path: Path, places: list[Place], label: str) -> Series:
    def decode(index: int) -> np.ndarray:
        data, row, _ = places[index]
        pixels = data[row]
        return mrd_image.magnitude(
            pixels["real"] + 1j * pixels["imag"] if pixels.dtype.names else pixels
        )

    frames = LazyFrames(path, len(places), decode)
    data, row, header = places[0]
    attributes = data.parent["attributes"][row] if "attributes" in data.parent else b""
    affine = mrd_image.affine(header, attributes)
    geometry = {} if affine is None else from_affine(affine, len(frames.shape) - 1)
    return Series(frames, label=label, geometry=geometry)


def _set_times(
    views: list[Series], places: list[list[Place]], xml: bytes, tick: float | None
) -> None:
    """The format leaves the length of a tick to the vendor."""
    if tick is None and re.search(rb"systemVendor>\s*siemens", xml, re.IGNORECASE):
        tick = mrd_image.SIEMENS_TICK
    stamps = np.array([_stamp(place) for view in places for place in view], float)
    study = re.search(rb"studyInstanceUID>([^<]+)</", xml)
    clock = clock_name(study[1] if study else [xml, stamps.tobytes()], tick)
    times = across_midnight(stamps * (tick or 0))
    ends = np.cumsum([len(view) for view in places])[:-1]
    for series, own in zip(views, np.split(times, ends), strict=True):
        if not np.ptp(stamps):
            series.untimed = "its time stamps are all the same"
        elif tick is None:
            series.untimed = (
                "it does not say how long a step of its time stamps is "
                f"(for Siemens, give --tick {mrd_image.SIEMENS_TICK})"
            )
        else:
            series.times, series.clock = own, clock
