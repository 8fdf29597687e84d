"""Slices that carry the same time stamps were, as a rule, still taken in turn."""

from collections import defaultdict
from collections.abc import Iterable

from streamgate.files.series import Series, log


def untie(found: Iterable[Series]) -> None:
    """Take a scanner's 2D view off its clock where another place has most of its stamps."""
    places, views = defaultdict(set), []
    for series in found:
        if series.stamped and series.clock:
            keys = [(series.clock, stamp) for stamp in series.stamped.stamps.round(6).tolist()]
            views.append((series, keys))
            for key in keys:
                places[key].add(series.stamped.place)
    tied = [s for s, keys in views if 2 * sum(len(places[key]) > 1 for key in keys) > len(keys)]
    for series in tied:
        series.clock = None
    if count := sum(series.times is not None and len(series.frames) > 1 for series in tied):
        log.warning("%d views have equal time stamps, so breathing alone matches them", count)
