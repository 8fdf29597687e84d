"""Numbers and times as people and spreadsheets write them in a column."""

import re
from collections.abc import Mapping

import numpy as np

from streamgate.data import InputError
from streamgate.files.series import DAY

NUMBER = re.compile(r"[-+]?(\d[\d.,\s]*|[.,]\d+)(e[-+]?\d+)?", re.IGNORECASE)
# A date in front, in whatever form, is passed over. It would identify the patient.
CLOCK = re.compile(
    r"(?:.*\d,?[T ]+)??(?:(\d+):)?(\d+):(\d\d(?:[.,]\d+)?) ?(?:([ap])m)? ?(?:z|[-+]\d\d:?\d\d)?",
    re.IGNORECASE,
)
MISSING = {"", "nan", "na", "n/a", "#n/a", "null", "none", "-"}

Column = Mapping[int, str]  # by line number


def is_value(cell: str) -> bool:
    return bool(NUMBER.fullmatch(cell) or CLOCK.fullmatch(cell))


def numbers(column: Column, usual_mark: str) -> np.ndarray:
    """NaN where a value is left out. `usual_mark` is the decimal mark that the file suggests."""
    grouping = _thousands_mark(list(column.values()), usual_mark)
    values = []
    for line, cell in column.items():
        plain = re.sub(r"\s(?=\d{3}\b)", "", cell).replace(grouping, "").replace(",", ".")
        try:
            values.append(np.nan if cell.lower() in MISSING else float(plain))
        except ValueError:
            raise InputError(f"line {line}: {cell!r:.40} is not a plain number") from None
    return np.array(values)


def _thousands_mark(cells: list[str], usual_mark: str) -> str:
    for mark, other in ",.", ".,":
        marked = [cell for cell in cells if mark in cell]
        grouped = re.compile(rf"[-+]?[1-9]\d{{0,2}}(\{mark}\d{{3}})+(\{other}\d*)?")
        if marked and all(map(grouped.fullmatch, marked)):
            if any(other in cell for cell in cells):
                return mark
            if mark != usual_mark:
                raise InputError(
                    f"{marked[0]!r} can be read two ways; write {usual_mark!r} before decimals "
                    "and nothing between thousands"
                )
    return ""


def times_of_day(column: Column) -> np.ndarray:
    """Seconds from the midnight before the first row."""
    values = []
    for line, cell in column.items():
        found = CLOCK.fullmatch(cell)
        if not found or (found[1] is None and found.start(2)):  # after a date, 13:05 is hours
            raise InputError(f"line {line}: {cell!r:.40} is not a time such as 13:05:02.25")
        hours = int(found[1] or 0)
        if found[4]:
            hours = hours % 12 + 12 * (found[4] in "pP")
        values.append(hours * 3600 + int(found[2]) * 60 + float(found[3].replace(",", ".")))
    return np.unwrap(values, period=DAY)
