"""results.csv: a row for each frame of an analysis."""

from collections.abc import Iterable, Iterator, Sequence
from operator import attrgetter
from typing import BinaryIO

from streamgate.data import Result
from streamgate.files.outputs import as_text, csv_writer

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


def write_csv(file: BinaryIO, results: Iterable[Result], views: Sequence[str]) -> Iterator[Result]:
    """Pass `results` on, writing a row for each, with its best match in each of `views`."""
    views = views if len(views) > 1 else ()
    writer, numbers = csv_writer(file), attrgetter(*NUMBERS)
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
