"""Slices that carry the same time stamps were, as a rule, still taken in turn."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from streamgate.files.series import Series, log


class Stamped(NamedTuple):
    series: Series
    place: Hashable  # the same for the echoes of one slice, which are taken together
    stamps: np.ndarray  # seconds


def untie(path: Path, views: Sequence[Stamped]) -> None:
    """Take a 2D view off its clock where another place has most of its stamps."""
    places = defaultdict(set)
    keys = [[(view.series.clock, t) for t in view.stamps.round(6).tolist()] for view in views]
    for view, own in zip(views, keys, strict=True):
        for key in own:
            places[key].add(view.place)
    count = 0
    for view, own in zip(views, keys, strict=True):
        if view.series.clock and 2 * sum(len(places[key]) > 1 for key in own) > len(own):
            view.series.clock = None
            count += len(own) > 1 and view.series.times is not None
    if count:
        log.warning("%s: %d views have equal time stamps, so time does not tie them", path, count)
