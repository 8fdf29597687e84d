"""A folder of pictures, with a view for each subfolder, or a TIFF file of many pages."""

import re
import weakref
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
from PIL import Image

from streamgate.files.damage import blaming
from streamgate.files.frames import LazyFrames
from streamgate.files.series import Series, note_skipped

UNTIMED = "pictures hold no frame times"


def read(path: Path, files: list[Path]) -> list[Series]:
    folders = defaultdict(list)
    # A picture has no acquisition time, so the numbers in its name are all there is to go by.
    for file in sorted(files, key=_numbered):
        folders[file.parent].append(file)
    return [
        _series(folder, own, "-".join(folder.relative_to(path).parts) or "pictures")
        for folder, own in folders.items()
    ]


def read_pages(path: Path) -> list[Series]:
    picture = Image.open(path)

    def decode(index: int) -> np.ndarray:
        picture.seek(index)
        return _grey(picture)

    weakref.finalize(decode, picture.close)
    return [Series(LazyFrames(path, getattr(picture, "n_frames", 1), decode), untimed=UNTIMED)]


def _numbered(file: Path) -> list[str | float]:
    parts = re.split(r"(\d+(?:\.\d+)?)", str(file.with_suffix("")))
    return [float(part) if index % 2 else part.lower() for index, part in enumerate(parts)]


def _series(folder: Path, files: list[Path], label: str) -> Series:
    kinds = {}
    for file in files:
        with blaming(file), Image.open(file) as picture:
            kinds[file] = picture.size, picture.format
    usual = Counter(kinds.values()).most_common(1)[0][0]
    odd = [file.name for file in files if kinds[file] != usual]
    note_skipped(folder, odd, "pictures of another size or format")
    files = [file for file in files if kinds[file] == usual]

    def decode(index: int) -> np.ndarray:
        with blaming(files[index]), Image.open(files[index]) as picture:
            return _grey(picture)

    frames = LazyFrames(folder, len(files), decode)
    return Series(frames, untimed=UNTIMED, label=label, names=[file.name for file in files])


def _grey(picture: Image.Image) -> np.ndarray:
    deep = picture.mode[0] in "IF"  # more than 8 bits, which "L" would clip
    return np.asarray(picture if deep or picture.mode == "L" else picture.convert("L"))
