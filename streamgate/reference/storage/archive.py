"""A reference as a NumPy .npz archive: a JSON header and plain arrays."""

import io
import json
import math
import os
import zipfile
import zlib
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.lib import format as npy

from streamgate.data import FitError, InputError, Status
from streamgate.data.drafts import draft_of
from streamgate.reference.storage import stored_view
from streamgate.reference.targets import stored as stored_target
from streamgate.reference.targets.marked import MarkedTarget
from streamgate.reference.view import View

FORMAT, VERSION = "streamgate reference", 3
MOST_PACKING = 20  # times the file's size that its arrays may take; images zip by far less

File = str | os.PathLike[str] | BinaryIO
Contents = tuple[dict[str, View], str, dict[str, FitError], dict[str, MarkedTarget]]  # a Reference


def save(
    file: File,
    views: Mapping[str, View],
    method: str,
    rejected: Mapping[str, FitError],
    targets: Mapping[str, MarkedTarget],
    *,
    frameless: Collection[str] = (),
) -> None:
    """The views that are `frameless` are saved without their frames."""
    if isinstance(file, str | os.PathLike):
        if not (path := Path(file)).parent.is_dir():
            raise InputError(f"cannot save {path}: there is no folder {path.parent}")
        with draft_of(path) as draft:
            return save(draft, views, method, rejected, targets)
    header: dict[str, Any] = {"format": FORMAT, "version": VERSION, "method": method}
    header["views"] = [{"name": name, **stored_view.values(view)} for name, view in views.items()]
    header["rejected"] = [(error.view, error.status, error.detail) for error in rejected.values()]
    header["targets"] = [{"name": n, **stored_target.values(t)} for n, t in targets.items()]
    arrays: dict[str, Any] = {"header": np.array(json.dumps(header))}
    # Members are numbered, so that a view's name never becomes a path.
    for number, (name, view) in enumerate(views.items()):
        own = stored_view.arrays(view, with_frames=name not in frameless)
        arrays |= {f"{number}.{key}": array for key, array in own.items()}
    for number, target in enumerate(targets.values()):
        arrays |= {f"target{number}.{k}": a for k, a in stored_target.arrays(target).items()}
    np.savez(file, allow_pickle=False, **arrays)


def load(file: File, frames: Mapping[str, Any] | None = None) -> Contents:
    """`frames` holds each view's training frames, for an archive that was saved without them."""
    if isinstance(file, str | os.PathLike):
        with Path(file).open("rb") as stream:
            return load(stream, frames)
    try:
        _check_claims(file)
        with np.load(file) as archive:
            return _contents(archive, frames or {})
    except InputError as error:
        cause = str(error)
    except KeyError as error:
        cause = f"it is damaged or not a reference: it lacks {error}"
    except (zipfile.BadZipFile, zlib.error, EOFError, LookupError, TypeError, ValueError) as error:
        cause = f"it is cut short, damaged or not a reference: {error}"
    raise InputError(f"{getattr(file, 'name', 'the reference')}: {cause}")


def _check_claims(file: BinaryIO) -> None:
    """NumPy sets aside the memory that a header claims before it reads an array."""
    claimed = 0
    with zipfile.ZipFile(file) as archive:
        for name in archive.namelist():
            with archive.open(name) as member:
                old = npy.read_magic(member) == (1, 0)
                header = npy.read_array_header_1_0 if old else npy.read_array_header_2_0
                shape, _, dtype = header(member)
                claimed += abs(math.prod(shape)) * dtype.itemsize
    if claimed > MOST_PACKING * (size := file.seek(0, io.SEEK_END)):
        raise InputError(f"it is damaged: it claims {claimed:,} bytes of arrays, and has {size:,}")
    file.seek(0)


def _contents(archive: Mapping[str, np.ndarray], frames: Mapping[str, Any]) -> Contents:
    header = json.loads(archive["header"].item()) if "header" in archive else {}
    if not isinstance(header, dict) or header.get("format") != FORMAT:
        raise InputError("it is not a reference; `streamgate fit` makes one")
    if header["version"] not in range(1, VERSION + 1):
        raise InputError(
            f"it has format version {header['version']}, and this streamgate reads up to "
            f"version {VERSION}: upgrade streamgate"
        )

    def members(prefix: str) -> dict[str, Any]:
        return {key.removeprefix(prefix): archive[key] for key in archive if key.startswith(prefix)}

    views = {}
    for number, values in enumerate(header["views"]):
        name, arrays = values["name"], members(f"{number}.")
        if name in frames:
            arrays.setdefault("clip.frames", frames[name])
        if header["version"] == 1:
            values = stored_view.upgraded(values, arrays, [v["polarity"] for v in header["views"]])
        views[name] = stored_view.restore(values, arrays, header["version"])
    rejected = {v: FitError(v, Status(status), why) for v, status, why in header["rejected"]}
    targets = {
        values["name"]: stored_target.restore(values, members(f"target{number}."))
        for number, values in enumerate(header.get("targets", ()))
    }
    return views, header["method"], rejected, targets
