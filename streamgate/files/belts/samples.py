"""What a belt's reader returns, and the plain text that it is read from."""

import gzip
from collections.abc import Sequence
from enum import Enum, auto
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from streamgate.data import InputError

MAX_CHARACTERS = 2**28  # over four hours of Siemens's five channels at 400 Hz


class Zero(Enum):
    """What a belt's times count from."""

    UNSTATED = auto()  # the user's own table, so perhaps the scan's clock
    MIDNIGHT = auto()
    FIRST_FRAME = auto()
    OWN = auto()  # a moment that means nothing to the scan


class Samples(NamedTuple):
    times: np.ndarray  # seconds, for each row of the file
    values: np.ndarray  # NaN where the file has none, or marks it invalid
    zero: Zero


def read_text(path: Path) -> str:
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    with opener(path, "rt", encoding="utf-8-sig", errors="replace") as file:
        text = file.read(MAX_CHARACTERS + 1)
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"it holds over {MAX_CHARACTERS >> 20} MiB of text")
    return text


def columns(rows: str, separator: str, names: Sequence[str], wanted: Sequence[str]) -> np.ndarray:
    """The `wanted` columns of numbers, from rows that have a cell for each of `names`."""
    if not (lines := list(filter(str.strip, rows.split("\n")))):
        raise InputError("it holds no samples")
    # A cell too many, as from a decimal comma, would shift the others into wrong columns.
    between = rows.count(separator) - f"{rows}\n".count(f"{separator}\n")
    if between > len(lines) * (len(names) - 1):
        raise InputError(f"its rows have more cells than its {len(names)} columns")
    try:
        places = [names.index(name) for name in wanted]
        options: dict[str, Any] = {"delimiter": separator, "quotechar": '"', "comments": None}
        return np.loadtxt(lines, usecols=places, ndmin=2, **options).T
    except ValueError as error:
        raise InputError(
            f"its samples must be plain numbers with {separator!r} between them: {error}"
        ) from None
