"""results.csv: a row for each frame of an analysis."""

import csv
from collections.abc import Iterable, Iterator, Mapping, Sequence
from io import TextIOWrapper
from operator import attrgetter
from typing import BinaryIO

from streamgate.data import Found, Result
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
AXES = "slice", "row", "column"
OF_TARGET = (
    *(f"{what}_{axis}" for what in ("point", "offset", "predicted", "drift") for axis in AXES),
    *("left", "posterior", "superior", "error", "seen"),
)


def _cells(found: Found | None) -> list[float | None]:
    if found is None:
        return [None] * len(OF_TARGET)
    vectors = found.point, found.offset, found.predicted, found.drift, found.position or ()
    numbers = [*(n for vector in vectors for n in (None, None, None, *vector)[-3:]), found.error]
    return [*(n and round(n, 3) for n in numbers), int(found.seen)]


def write_csv(
    file: BinaryIO, results: Iterable[Result], views: Sequence[str], targets: Sequence[str] = ()
) -> Iterator[Result]:
    """Pass `results` on, writing a row for each, with its best match in each of `views`."""
    views = views if len(views) > 1 else ()
    writer, numbers = csv_writer(file), attrgetter(*NUMBERS)
    writer.writerow(
        [
            *("view", "frame", "time", "open", "status", *NUMBERS, "x", "y", "reference", "detail"),
            *(f"{what}:{view}" for view in views for what in ("match", "distance")),
            "drift",
            *(f"{what}:{target}" for target in targets for what in OF_TARGET),
        ]
    )
    for r in results:
        row = [as_text(r.view), r.seq, r.time, int(r.open), r.status, *numbers(r)]
        row += [*(r.coordinate or (None, None)), r.reference, as_text(r.detail)]
        for view in views:
            found = r.matches.get(view) if r.matches else None
            row += (found[0].seq, round(found[0].distance, 4)) if found else (None, None)
        row.append(r.drift)
        for target in targets:
            row += _cells(r.targets.get(target))
        writer.writerow(row)
        yield r


def add_bins(rows: BinaryIO, file: BinaryIO, bins: Mapping[int, int]) -> None:
    """Copy what `write_csv` wrote, with a last column that only the whole trace can give."""
    rows.seek(0)
    with TextIOWrapper(rows, "utf-8", newline="") as text:  # which closes `rows`
        reader, writer = csv.reader(text), csv_writer(file)
        writer.writerow([*next(reader), "bin"])
        writer.writerows([*row, bins.get(place)] for place, row in enumerate(reader))
