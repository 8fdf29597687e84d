"""A BIDS physiological recording: a _physio.tsv.gz of bare numbers, which JSON files describe."""

import gzip
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import msgspec
import numpy as np

from streamgate.data import InputError
from streamgate.files.belts.samples import Samples, Zero, columns, read_text

BREATHING = "respiratory"  # the standard's name for the column
DEEPEST = 4  # folders that describe a recording: its own, the session, subject and data set


class Sidecar(msgspec.Struct, rename="pascal"):
    sampling_frequency: Annotated[float, msgspec.Meta(gt=0)]
    start_time: float  # seconds from the first frame to the first row
    columns: list[str]


def read_physio(path: Path, column: str | None = None) -> Samples:
    rows, sidecar = read_text(path), _sidecar(path)
    names = sidecar.columns
    # Converters often put a heading there, although the standard has none.
    rows = rows.removeprefix("\t".join(names) + "\n").replace("n/a", "nan").rstrip()
    (values,) = columns(rows, "\t", names, [_signal(names, column)])
    if len(values) != rows.count("\n") + 1:
        raise InputError("it has empty rows, which leave the times unclear; write n/a in a gap")
    times = sidecar.start_time + np.arange(len(values)) / sidecar.sampling_frequency
    return Samples(times, values, Zero.FIRST_FRAME)


def physio_files(rate: float, values: np.ndarray, unit: str, gate: np.ndarray) -> list[bytes]:
    """The .tsv.gz and the .json of a trace whose first sample is at the first frame."""
    pairs = zip(values.tolist(), gate.tolist(), strict=True)
    rows = "".join(f"{value:z.4f}\t{is_open:d}\n" for value, is_open in pairs)
    sidecar = msgspec.to_builtins(Sidecar(rate, 0.0, [BREATHING, "gate"])) | {
        BREATHING: {"Description": "From the images. It rises on inhalation.", "Units": unit},
        "gate": {"Description": "The gate.", "Levels": {"0": "closed", "1": "open"}},
    }
    # A gzip header would otherwise hold the date.
    table = gzip.compress(rows.replace("nan", "n/a").encode(), mtime=0)
    return [table, msgspec.json.format(msgspec.json.encode(sidecar)) + b"\n"]


def _signal(names: list[str], column: str | None) -> str:
    if (column or BREATHING) in names:
        return column or BREATHING
    likely = [name for name in names if name.lower().startswith("resp")]
    if column is None and len(likely) == 1:
        return likely[0]
    raise InputError(f"its columns are {names}; choose the breathing with --belt-column")


def _sidecar(path: Path) -> Sidecar:
    if not (files := list(_descriptions(path))):
        raise InputError(f"it needs {_stem(path)}.json beside it, with its rate, start and columns")
    fields: dict[str, Any] = {}
    try:
        for file in files:
            fields = msgspec.json.decode(read_text(file), type=dict) | fields
        return msgspec.convert(fields, Sidecar, strict=False)
    except msgspec.DecodeError as error:
        raise InputError(f"its JSON description is not valid: {error}") from None


def _descriptions(path: Path) -> Iterator[Path]:
    """The JSON files that apply, nearest first. One higher in a data set serves many recordings."""
    *entities, suffix = _stem(path).split("_")
    folders = path.absolute().parents[:DEEPEST]
    roots = [i for i, f in enumerate(folders) if (f / "dataset_description.json").is_file()]
    for folder in folders[: min(roots, default=0) + 1]:
        for file in sorted(folder.glob("*.json"), key=lambda file: -len(file.name)):
            *own, kind = file.stem.split("_")
            if kind == suffix and set(own) <= set(entities):
                yield file


def _stem(path: Path) -> str:
    return path.name[: path.name.lower().rindex(".tsv")]
