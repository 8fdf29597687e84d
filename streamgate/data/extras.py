"""Optional libraries, imported on use."""

from importlib import import_module
from types import ModuleType

from streamgate.data.errors import InputError


def require(module: str, extra: str) -> ModuleType:
    """Import `module`, or name the extra that installs it."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise InputError(
            f"this needs {error.name}, which comes with the {extra!r} extra: "
            f'run pip install ".[{extra}]" in the streamgate folder'
        ) from error
