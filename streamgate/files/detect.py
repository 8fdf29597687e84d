"""Choose the reader for a file or folder."""

import os
from collections.abc import Sequence
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

from streamgate.data import InputError, require
from streamgate.files.formats.axes import TimeAxis
from streamgate.files.series import Series, note_skipped

MAX_FILES = 200_000  # in a folder and those below it
PICTURES = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".pgm", ".ppm", ".webp")
ARRAYS = {
    "arrays": (".npy", ".npz"),
    "metaimage": (".mha", ".mhd"),
    "nrrd": (".nrrd", ".nhdr"),
    "nifti": (".nii", ".nii.gz"),
}
VIDEOS = (
    *(".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".wmv", ".mpg", ".mpeg"),
    *(".ts", ".mts", ".flv", ".ogv", ".gif", ".h264", ".mjpeg"),
)


class Scan(NamedTuple):
    path: Path  # a file or a folder
    files: Sequence[Path] = ()  # the folder's DICOM files, where they were named one by one


def gather(paths: Sequence[Path]) -> list[Scan]:
    """A scan for each path, but one for all loose DICOM files, as `scan/*.dcm` gives them."""
    loose = [path for path in paths if os.access(path, os.R_OK) and _is_dicom(path)]
    if len(loose) < 2 or _reader("dicom.read").are_whole_scans(loose):
        return list(map(Scan, paths))
    folders = {path.parent for path in loose}
    folder = Path(os.path.commonpath([folder.resolve() for folder in folders]))
    whole = Scan(loose[0].parent if len(folders) == 1 else folder, sorted(loose, key=str))
    members = set(loose)
    others = [Scan(path) for path in paths if path not in members]
    others.insert(paths.index(loose[0]), whole)
    return others


def find_series(scan: Scan, tick: float | None, time_axis: TimeAxis | None) -> list[Series]:
    path = scan.path
    if scan.files:
        return _reader("dicom.read").read(path, scan.files)
    if path.is_dir():
        return _in_folder(path)
    if not path.stat().st_size:
        raise InputError("the file is empty")
    if is_recording(path):
        return _recorded(path)
    name = path.name.lower()
    for reader, suffixes in ARRAYS.items():
        if name.endswith(suffixes):
            return _reader(reader).read(path, time_axis)
    if name.endswith(VIDEOS):
        return _reader("video").read(path)
    if _is_dicom(path):
        return _reader("dicom.read").read(path, [path])
    if name.endswith((".h5", ".hdf5", ".mrd", ".ismrmrd")):
        return _reader("mrd").read(path, tick)
    if name.endswith(PICTURES):
        return _reader("pictures").read_pages(path)
    if name.endswith((".dcm", ".ima")):
        raise InputError("cut short or not DICOM: it lacks the DICM mark")
    raise InputError(
        "not a supported format: use DICOM, MetaImage, NRRD, NIfTI, ISMRMRD, video, pictures, "
        "NumPy or a recording"
    )


def is_recording(path: Path) -> bool:
    return path.is_file() and (path.suffix.lower() == ".mcap" or _start(path)[:5] == b"\x89MCAP")


def _recorded(path: Path) -> list[Series]:
    from streamgate.files.formats.recorded import read_clips

    return [Series.of_clip(view, clip) for view, clip in read_clips(path).items()]


def _reader(name: str) -> ModuleType:
    return require(f"streamgate.files.formats.{name}", "files")


def _is_dicom(path: Path) -> bool:
    return path.is_file() and _start(path)[128:] == b"DICM"


def _start(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(132)


def _in_folder(folder: Path) -> list[Series]:
    files = []
    for count, path in enumerate(folder.rglob("*")):
        if count == MAX_FILES:
            raise InputError(f"it holds more than {MAX_FILES} files; give the scan's own folder")
        if path.is_file():
            files.append(path)
    files.sort(key=str)
    visible = [file for file in files if not file.name.startswith(".")]
    reader, used = "dicom.read", [file for file in visible if _is_dicom(file)]
    if not used:
        reader, used = "pictures", [file for file in visible if file.suffix.lower() in PICTURES]
    if not used:
        raise InputError("the folder holds no DICOM files or pictures; name other scans one by one")
    found = _reader(reader).read(folder, used)
    note_skipped(folder, sorted(file.name for file in set(files).difference(used)), "stray files")
    return found
