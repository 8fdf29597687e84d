"""A CSV file of times and a signal."""

from pathlib import Path

from streamgate.data import InputError
from streamgate.files.belts.samples import Samples, Zero
from streamgate.files.tables.table import Table
from streamgate.files.tables.values import is_value


def read_table(path: Path, column: str | None = None) -> Samples:
    table = Table.read(path)
    if len(table.headings) < 2:
        raise InputError("it needs a column of times and a column of values")
    timed = table.time_column(unnamed_width=2)
    others = [
        i
        for i in range(len(table.headings))
        if i != timed and not table.counts(i) and any(map(is_value, table.column(i).values()))
    ]
    if len(signals := [i for i in others if column in (None, table.headings[i])]) != 1:
        raise InputError(
            f"its columns of values are {[table.headings[i] for i in others]}; "
            "choose one with --belt-column"
        )
    return Samples(table.seconds(timed), table.numbers(signals[0]), Zero.UNSTATED)
