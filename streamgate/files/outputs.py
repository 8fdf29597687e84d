"""Files that commands write: whole or not at all, and never over another unasked."""

import codecs
import csv
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from streamgate.data import InputError
from streamgate.data.drafts import draft_of


def check_free(*paths: Path, overwrite: bool, inputs: Sequence[Path] = ()) -> None:
    """Refuse, before the work, what could not be written after it."""
    for path in paths:
        if path.resolve() in map(Path.resolve, inputs):
            raise InputError(f"{path} is also an input; choose another --output")
        if path.is_dir() or (os.path.lexists(path) and not overwrite):
            remedy = "" if path.is_dir() else " or give --overwrite"
            raise InputError(f"{path} already exists; choose another --output{remedy}")
        folder = next(parent for parent in path.absolute().parents if parent.exists())
        if not (folder.is_dir() and os.access(folder, os.W_OK)):
            raise InputError(f"cannot write {path}: {folder} is not a folder that can be written")


@contextmanager
def drafting(path: Path, *, overwrite: bool = False) -> Iterator[BinaryIO]:
    """A file to write to, which becomes `path` if all goes well."""
    check_free(path, overwrite=overwrite)
    path.parent.mkdir(parents=True, exist_ok=True)
    with draft_of(path) as draft:
        yield draft
        check_free(path, overwrite=overwrite)


def csv_writer(file: BinaryIO) -> Any:
    return csv.writer(codecs.getwriter("utf-8")(file))


def as_text(cell: str) -> str:
    """A CSV cell that a spreadsheet will not run as a formula."""
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) else cell
