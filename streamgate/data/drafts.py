"""Write a file whole or not at all. A draft may hold patient images, so none is left behind."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from secrets import token_hex
from typing import BinaryIO


@contextmanager
def draft_of(path: Path) -> Iterator[BinaryIO]:
    """A file to write to, which replaces `path` if the block ends without an error.

    Where the file system allows, it has no name until then, so not even a kill leaves it behind.
    """
    draft = path.with_name(f".saving-{token_hex(8)}")
    nameless = _open_nameless(path.parent)
    try:
        with draft.open("xb") if nameless is None else os.fdopen(nameless, "wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
            if nameless is not None:
                # The way that open(2) gives. Python follows the link only if it gets a dir_fd.
                os.link(f"/proc/self/fd/{nameless}", draft, src_dir_fd=nameless)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _open_nameless(folder: Path) -> int | None:
    try:
        return os.open(folder, os.O_TMPFILE | os.O_WRONLY, 0o666)
    except (AttributeError, OSError):  # not Linux, or a file system without it
        return None
