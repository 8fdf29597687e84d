"""CSV files of times and values, as people and spreadsheets save them."""

import csv
import logging
import re
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from streamgate.errors import InputError
from streamgate.files.series import DAY

log = logging.getLogger("streamgate.files")

NUMBER = re.compile(r"[-+]?(\d[\d.,]*|[.,]\d+)(e[-+]?\d+)?", re.IGNORECASE)
GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?")
CLOCK = re.compile(r"(\d{4}-\d\d-\d\d[T ])?\d+:\d\d.*")
MISSING = {"", "nan", "na", "n/a", "#n/a", "null", "none", "-"}
UNITS = {
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1.0),
    **dict.fromkeys(("ms", "msec", "millis", "milliseconds"), 1e-3),
    **dict.fromkeys(("us", "µs", "μs", "usec", "microseconds"), 1e-6),
    **dict.fromkeys(("ns", "nanoseconds"), 1e-9),
    **dict.fromkeys(("min", "minutes"), 60.0),
}
TIME_WORDS = {"t", "time", "times", "timestamp", "timestamps", "datetime"}


def _words(heading: str) -> list[str]:
    return re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", heading).lower())


def _is_time(heading: str) -> bool:
    words = _words(heading)
    return bool(TIME_WORDS.intersection(words)) or (len(words) == 1 and words[0] in UNITS)


def _is_value(cell: str) -> bool:
    return bool(NUMBER.fullmatch(cell) or CLOCK.fullmatch(cell))


@dataclass
class Table:
    headings: list[str]  # empty strings where the file has none
    rows: dict[int, list[str]]  # by line number
    decimal_comma: bool  # known from the separator

    @classmethod
    def read(cls, path: Path) -> "Table":
        lines = path.read_text("utf-8-sig", "replace").replace("\N{MINUS SIGN}", "-").splitlines()
        lines = ["" if line.startswith("#") and not _is_time(line) else line for line in lines]
        filled = [line for line in lines if line.strip()]
        common = (d for d in "\t;|," if 2 * sum(d in line for line in filled) > len(filled))
        separator = next(common, " ")
        cells = csv.reader(map(str.rstrip, lines), delimiter=separator, skipinitialspace=True)
        rows = {n: [c.strip() for c in row] for n, row in enumerate(cells, 1) if any(row)}
        return cls._below_heading(rows, lines, separator)

    @classmethod
    def _below_heading(cls, rows: dict[int, list[str]], lines: list[str], mark: str) -> "Table":
        valued = [n for n, row in rows.items() if any(map(_is_value, row))]
        if not valued:
            raise InputError("it holds no rows of numbers; save it as a UTF-8 CSV file")
        # A title may hold a number too, so the data start at a row like the middle one.
        pattern = list(map(_is_value, rows[valued[len(valued) // 2]]))
        start = next(n for n in valued if list(map(_is_value, rows[n]))[: len(pattern)] == pattern)
        words = [n for n in rows if n < start and n not in valued]
        top = max([n for n in words if any(map(_is_time, rows[n]))] or words, default=0)
        headings = rows.get(top, [])
        body = {n: rows[n] for n in rows if n > top and (n >= start or n in valued)}
        body = {n: row for n, row in body.items() if row != headings}
        width = max(map(len, body.values()))
        if mark == "," and width == 2 and len(headings) == 1 and _is_time(headings[0]):
            return cls(headings, {n: [",".join(filter(None, body[n]))] for n in body}, True)
        if mark == " " and width == 1 and top:
            headings = [lines[top - 1].strip()]
        for n in words:  # a row of units under the headings
            if n > top:
                headings = [" ".join(pair) for pair in zip(headings, rows[n], strict=False)]
        for n, row in body.items():
            if len(headings) > 1 and any(row[len(headings) :]):
                raise InputError(f"line {n} has more values than there are headings")
        used = sorted({i for row in body.values() for i, cell in enumerate(row) if cell})
        headings, *padded = (row + [""] * width for row in (headings, *body.values()))
        body = {n: [row[i] for i in used] for n, row in zip(body, padded, strict=True)}
        return cls([headings[i] for i in used], body, mark == ";")

    def text(self, column: int) -> list[str]:
        return [row[column] for row in self.rows.values()]

    def time_column(self, unnamed_width: int) -> int:
        """The column headed as time, or else the first of a table that is `unnamed_width` wide."""
        named = [i for i, heading in enumerate(self.headings) if _is_time(heading)]
        if len(named) == 1 or (not named and len(self.headings) == unnamed_width):
            return named[0] if named else 0
        raise InputError(f"head exactly one column 'time'; the headings are {self.headings}")

    def numbers(self, column: int) -> np.ndarray:
        """A column's values, with NaN for those left out."""
        cells = self.text(column)
        commas = [cell for cell in cells if "," in cell]
        points = any("." in cell for cell in cells)
        grouped = bool(commas) and all(map(GROUPED.fullmatch, commas))
        if grouped and not points and not self.decimal_comma:
            raise InputError(f"{commas[0]!r} can be read two ways; write it without the comma")
        values = []
        for line, cell in zip(self.rows, cells, strict=True):
            plain = cell.replace(",", "" if grouped and points else ".")
            try:
                values.append(np.nan if cell.lower() in MISSING else float(plain))
            except ValueError:
                raise InputError(f"line {line}: {cell!r:.40} is not a plain number") from None
        return np.array(values)

    def seconds(self, column: int) -> np.ndarray:
        """A column of times: numbers in the heading's unit, or times of day."""
        cells = self.text(column)
        if not any(":" in cell for cell in cells):
            unit = next((UNITS[w] for w in _words(self.headings[column]) if w in UNITS), 1.0)
            return self.numbers(column) * unit
        values = []
        for line, cell in zip(self.rows, cells, strict=True):
            try:
                values.append(_clock_seconds(cell))
            except ValueError:
                raise InputError(
                    f"line {line}: {cell!r:.40} is not a time such as 13:05:02.25 or "
                    "2024-05-31T13:05:02.25"
                ) from None
        # Dates are dropped: times count from the midnight before the first row.
        return np.unwrap(np.array(values) % DAY, period=DAY)


def _clock_seconds(cell: str) -> float:
    if "-" in cell:
        return datetime.fromisoformat(cell).replace(tzinfo=UTC).timestamp()
    *larger, seconds = cell.replace(",", ".").split(":")
    hours, minutes = map(int, larger if len(larger) != 1 else ["0", *larger])
    return hours * 3600 + minutes * 60 + float(seconds)
