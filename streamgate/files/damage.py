"""Tell a damaged file from a failure of the machine or of this program."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from streamgate.data import InputError

_WRONG_PATH = FileNotFoundError, PermissionError, IsADirectoryError, NotADirectoryError
# What parsing bad bytes raises. Pillow uses SyntaxError, and h5py and pydicom RuntimeError.
_PARSE_ERRORS = ValueError, LookupError, EOFError, OverflowError, SyntaxError, RuntimeError


@contextmanager
def blaming(path: Path, *also: type[Exception]) -> Iterator[None]:
    """Name the file in a failure that it caused. Any other, such as a full disk, passes unchanged.

    `also` are further errors by which the format's library reports damage.
    """
    try:
        yield
    except InputError as error:
        if str(error).startswith(str(path)):
            raise
        raise InputError(f"{path}: {error}") from error
    except _WRONG_PATH as error:
        raise InputError(f"{path}: {error.strerror or error}") from error
    except Exception as error:
        if not (isinstance(error, also) or _is_damage(error)):
            raise
        raise InputError(f"{path}: cut short or damaged ({error})") from error


def _is_damage(error: Exception) -> bool:
    is_a_decoders_own = type(error).__module__ != "builtins"
    if isinstance(error, MemoryError | Warning):
        return False
    if isinstance(error, OSError):
        # A decoder's has no number, a bad offset is EINVAL, and FFmpeg calls a cut EIO.
        return error.errno in (None, errno.EINVAL) or (
            error.errno == errno.EIO and is_a_decoders_own
        )
    return is_a_decoders_own or isinstance(error, _PARSE_ERRORS)
