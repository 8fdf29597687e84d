"""Frame times that the user gives in a CSV file."""

from pathlib import Path, PureWindowsPath

import numpy as np

from streamgate.data import InputError
from streamgate.files.damage import blaming
from streamgate.files.series import Series
from streamgate.files.tables.table import Table


def read_timestamps(path: Path, series: Series) -> np.ndarray:
    """Each frame's time: from the row that names its file, or else from the rows in order."""
    with blaming(path):
        table = Table.read(path)
        column = table.time_column(unnamed_width=1)
        times, lines = table.seconds(column), list(table.rows)
        if not np.isfinite(times).all():
            raise InputError(f"line {lines[np.argmin(np.isfinite(times))]} has no time")
        if len(times) != len(series.frames):
            raise InputError(f"it has {len(times)} times for {len(series.frames)} frames")
        for other in range(len(table.headings)):
            names = [PureWindowsPath(cell).name for cell in table.column(other).values()]
            if set(names).intersection(series.names):
                if missing := set(series.names).difference(names):
                    raise InputError(f"it has no row for {min(missing)!r}")
                by_name = dict(zip(names, times, strict=True))
                return np.array([by_name[name] for name in series.names])
        if len(stalled := np.flatnonzero(np.diff(times) <= 0)):
            raise InputError(
                f"line {lines[stalled[0] + 1]}: the time is not later than the one before; "
                "list the frames in order, with enough decimals to tell them apart"
            )
        return times
