"""Gate the frames of a scan as if they came live, and write down the results."""

import csv
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from operator import attrgetter
from typing import TextIO

import numpy as np

from streamgate.data import Clip, Result
from streamgate.errors import InputError
from streamgate.files.outputs import as_text
from streamgate.files.series import log
from streamgate.gating.gate import Gate
from streamgate.gating.reference import Reference
from streamgate.gating.rules import AmplitudeWindow, Rule

NUMBERS = (
    "amplitude",
    "predicted",
    "phase",
    "rate",
    "direction",
    "displacement",
    "age",
    "valid_for",
)


def known_to(reference: Reference, clips: Mapping[str, Clip]) -> dict[str, Clip]:
    """The clips that a saved reference can gate, under its names for them."""
    if len(clips) == len(reference.views) == 1:  # a lone view is named after its file
        return dict(zip(reference.views, clips.values(), strict=True))
    known = {view: clip for view, clip in clips.items() if view in reference.views}
    if not known:
        raise InputError(
            f"the scan's views {list(clips)} are not the reference's {list(reference.views)}"
        )
    if unknown := [view for view in clips if view not in known]:
        log.warning("skipped the views that the reference lacks: %s", unknown)
    return known


def gate_clips(
    reference: Reference,
    clips: Mapping[str, Clip],
    *,
    latency: float = 0.0,
    rule: Rule | None = None,
) -> Iterator[Result]:
    """A result for each frame, in time order. Views share a gate only where they share a clock."""
    together = defaultdict(list)
    for view, clip in clips.items():
        together[clip.clock or (view,)].append(view)
    for views in together.values():
        gate = Gate(reference, latency, rule=rule or AmplitudeWindow())
        times = np.concatenate([clips[view].times for view in views])
        owners = np.repeat(np.arange(len(views)), [len(clips[view]) for view in views])
        indices = np.concatenate([np.arange(len(clips[view])) for view in views])
        for place in np.argsort(times, kind="stable"):
            clip, index = clips[view := views[owners[place]]], int(indices[place])
            result = gate.process(view, clip.frames[index], float(times[place]))
            result.seq = index if clip.seq is None else int(clip.seq[index])
            yield result


def write_csv(file: TextIO, results: Iterable[Result], views: Sequence[str]) -> Iterator[Result]:
    """Pass `results` on, writing a row for each, with its best match in each of `views`."""
    views = views if len(views) > 1 else ()
    writer, numbers = csv.writer(file), attrgetter(*NUMBERS)
    writer.writerow(
        [
            *("view", "frame", "time", "open", "status", *NUMBERS, "x", "y", "reference", "detail"),
            *(f"{what}:{view}" for view in views for what in ("match", "distance")),
        ]
    )
    for r in results:
        row = [as_text(r.view), r.seq, r.time, int(r.open), r.status, *numbers(r)]
        row += [*(r.coordinate or (None, None)), r.reference, as_text(r.detail)]
        for view in views:
            found = r.matches.get(view) if r.matches else None
            row += (found[0].seq, round(found[0].distance, 4)) if found else (None, None)
        writer.writerow(row)
        yield r
