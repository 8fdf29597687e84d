"""CSV files of times and values, with whatever separator, title and headings they came with."""

import csv
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from streamgate.data import InputError
from streamgate.files.tables import values

UNITS = {
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1.0),
    **dict.fromkeys(("ms", "msec", "millis", "milliseconds"), 1e-3),
    **dict.fromkeys(("us", "µs", "μs", "usec", "microseconds"), 1e-6),
    **dict.fromkeys(("ns", "nanoseconds"), 1e-9),
    **dict.fromkeys(("min", "minutes"), 60.0),
}
TIME_WORDS = {"t", "time", "times", "timestamp", "timestamps", "datetime"}
COUNTER_WORDS = {"frame", "index", "sample", "n", "no", "number"}

Rows = dict[int, list[str]]  # by line number


def _words(heading: str) -> list[str]:
    return re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", heading).lower())


def _is_time(heading: str) -> bool:
    words = _words(heading)
    return bool(TIME_WORDS.intersection(words)) or (len(words) == 1 and words[0] in UNITS)


@dataclass
class Table:
    headings: list[str]  # empty strings where the file has none
    rows: Rows
    decimal_mark: str  # what goes with the separator

    @classmethod
    def read(cls, path: Path) -> "Table":
        lines = _lines(path)
        separator = _separator(lines)
        top, headings, rows = _below_heading(_cells(lines, separator))
        width = max(map(len, rows.values()))
        if separator == "," and width == 2 and len(headings) == 1 and _is_time(headings[0]):
            return cls(headings, {n: [",".join(filter(None, rows[n]))] for n in rows}, ",")
        if separator == " " and top:  # keep a unit with its heading
            line = lines[top - 1].lstrip("# ")
            headings = [line] if width == 1 else re.split(r" +(?![ (\[])", line)
        return cls(*_filled_columns(headings, rows), "," if separator == ";" else ".")

    def column(self, index: int) -> dict[int, str]:
        return {line: row[index] for line, row in self.rows.items()}

    def counts(self, index: int) -> bool:
        """Whether the column only numbers the rows."""
        words = set(_words(self.headings[index]))
        return words <= COUNTER_WORDS if words else any(self.headings)

    def time_column(self, unnamed_width: int) -> int:
        """The column headed as time, or else the first of a table that is `unnamed_width` wide."""
        named = [i for i, heading in enumerate(self.headings) if _is_time(heading)]
        if len(named) == 1:
            return named[0]
        if not named and len(self.headings) == unnamed_width and not self.counts(0):
            return 0
        raise InputError(f"head exactly one column 'time'; the headings are {self.headings}")

    def numbers(self, index: int) -> np.ndarray:
        return values.numbers(self.column(index), self.decimal_mark)

    def seconds(self, index: int) -> np.ndarray:
        """A column of times: numbers in the heading's unit, or times of day."""
        if any(":" in row[index] for row in self.rows.values()):
            return values.times_of_day(self.column(index))
        unit = next((UNITS[word] for word in _words(self.headings[index]) if word in UNITS), 1.0)
        return self.numbers(index) * unit


def _lines(path: Path) -> list[str]:
    """With comments blanked, so that the others keep their numbers. A heading may look like one."""
    text = path.read_text("utf-8-sig", "replace").replace("\N{MINUS SIGN}", "-")
    lines = (line.strip(" ") for line in text.splitlines())
    return ["" if line.startswith("#") and not _is_time(line) else line for line in lines]


def _separator(lines: list[str]) -> str:
    """The mark that most lines hold. csv.Sniffer fails on title rows and on a lone column."""
    filled = sum(map(bool, lines))
    common = (mark for mark in "\t;|," if 2 * sum(mark in line for line in lines) > filled)
    dated = any(map(values.CLOCK.fullmatch, lines[-3:]))  # its space separates nothing
    return next(common, "\t" if dated else " ")


def _cells(lines: list[str], separator: str) -> Rows:
    """The rows that are neither empty nor ruled lines."""
    parsed = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    rows = {n: [cell.strip() for cell in row] for n, row in enumerate(parsed, 1)}
    return {n: row for n, row in rows.items() if "".join(row).strip("-")}


def _filled_columns(headings: list[str], rows: Rows) -> tuple[list[str], Rows]:
    for n, row in rows.items():
        if len(headings) > 1 and any(row[len(headings) :]):
            raise InputError(f"line {n} has more values than there are headings")
    used = sorted({i for row in rows.values() for i, cell in enumerate(row) if cell})

    def picked(row: list[str]) -> list[str]:
        return [row[i] if i < len(row) else "" for i in used]

    return picked(headings), {n: picked(row) for n, row in rows.items()}


def _below_heading(rows: Rows) -> tuple[int, list[str], Rows]:
    """(the headings' line or 0, the headings, the rows of data)."""
    valued = [n for n, row in rows.items() if any(map(values.is_value, row))]
    if not valued:
        raise InputError("it holds no rows of plain numbers; save it as a UTF-8 CSV file")
    # A title may hold a number too, so the data start at a row like the middle one.
    like = list(map(values.is_value, rows[valued[len(valued) // 2]]))
    start = next(n for n in valued if list(map(values.is_value, rows[n]))[: len(like)] == like)
    wordy = [n for n in rows if n < start and not any(map(values.is_value, rows[n]))]
    top = max([n for n in wordy if any(map(_is_time, rows[n]))] or wordy, default=0)
    headings = rows.get(top, [])
    data = {n: row for n, row in rows.items() if n > top and row != headings}
    above = rows[top - 1] if top - 1 in wordy else []
    named = any(TIME_WORDS.intersection(_words(heading)) for heading in headings)
    if (
        not named and len(above) == len(headings) and any(map(_is_time, above))
    ):  # these were the units
        headings = [f"{a} {u}" if _is_time(a) else a for a, u in zip(above, headings, strict=True)]
    return top, headings, data
