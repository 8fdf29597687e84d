"""Frame times from DICOM's stamps, which vendors fill in differently.

Siemens stamps each image. Philips gives all slices of a dynamic one Acquisition Time. GE gives the
whole series one, and counts on from it in Trigger Time.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from itertools import chain

import numpy as np

from streamgate.files.formats.dicom.header import Image
from streamgate.files.series import across_midnight

LONGEST_HEARTBEAT = 2.0  # seconds, at 30 a minute; trigger times that stay within it are cardiac
LEAST_SPREAD = 0.25  # of a dynamic, that slices taken in turn span; reconstructions come in a burst
ROUNDING = 0.02  # seconds; some vendors stamp in hundredths

View = list[Image]


def set_times(views: list[View]) -> None:
    """Give each image its Acquisition Time, or a finer stamp where images share that."""
    images = list(chain(*views))
    _assign(images, across_midnight(_stamps(images, "acquired")))
    series = defaultdict(list)
    for view in views:
        series[view[0].plane.series].append(view)
    for own in series.values():
        separate = sum({place(view): len(view) for view in own}.values())
        if not own[0][0].in_loop and len(np.unique(_times(chain(*own)))) < separate:
            refine = _count_from_start if all(map(_counts_on, own)) else _spread_slices
            refine(own)


def in_order(view: View) -> View:
    """As the frames were taken, also where they have no times."""
    positions = _stamps(view, "temporal_position")
    numbered = len(np.unique(positions)) == len(view)
    keys = [(image.index, image.instance, image.offset, image.time) for image in view]
    order = np.lexsort((_stamps(view, "trigger"), *np.transpose(keys), positions * numbered))
    return [view[index] for index in order]


def is_cardiac_cine(view: View) -> bool:
    """Whether only trigger times tell the frames apart, and those restart with the heart."""
    phases, times = np.unique(_stamps(view, "trigger")), np.unique(_times(view))
    return len(phases) > 1 and 2 * len(times) <= len(view) and not _counts_on(view)


def place(view: View) -> Hashable:
    """What the echoes of one slice have in common, though each rounds it in its own way."""
    image = view[0]
    numbers = image.plane.position + image.plane.orientation
    return image.file if image.in_loop else tuple(round(number, 1) for number in numbers)


def _counts_on(view: View) -> bool:
    triggers = _stamps(in_order(view), "trigger")
    return bool((np.diff(triggers) > 0).all() and np.ptp(triggers) > LONGEST_HEARTBEAT)


def _count_from_start(views: list[View]) -> None:
    """Trigger times count from the start of the series, or else from that of each slice."""
    images = list(chain(*views))
    times, triggers = _times(images), _stamps(images, "trigger")
    steps = np.diff(np.unique(times))
    if np.isnan(times).all():
        for image in images:
            image.offset = image.stamps.trigger
    elif not len(steps):
        _assign(images, times + triggers)
    elif np.ptp(times - triggers) <= steps.max() + ROUNDING:
        _assign(images, (times - triggers).max() + triggers)
    else:
        for view in views:
            if not np.ptp(times := _times(view)):
                triggers = _stamps(view, "trigger")
                _assign(view, times + triggers - triggers.min())


def _spread_slices(views: list[View]) -> None:
    """Add each slice's delay within its dynamic, where another stamp shows one."""
    if any(len(view) < 2 or len(np.unique(_times(view))) < len(view) for view in views):
        return
    images = list(chain(*views))
    starts, dynamic = np.unique(_times(images), return_inverse=True)
    interval = np.median(np.diff(starts))
    for finer in _stamps(images, "trigger"), across_midnight(_stamps(images, "content")):
        first = np.full(len(starts), np.inf)
        np.fmin.at(first, dynamic, finer)
        delays = finer - first[dynamic]
        if np.quantile(delays, 0.75) >= LEAST_SPREAD * interval and delays.max() < interval:
            _assign(images, starts[dynamic] + delays)
            return


def _stamps(images: Iterable[Image], name: str) -> np.ndarray:
    return np.array([getattr(image.stamps, name) for image in images])


def _times(images: Iterable[Image]) -> np.ndarray:
    return np.array([image.time for image in images])


def _assign(images: list[Image], times: np.ndarray) -> None:
    for image, time in zip(images, times.tolist(), strict=True):
        image.time = time
