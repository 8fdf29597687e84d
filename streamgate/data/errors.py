"""Errors that a user can put right. The command line prints them without a traceback."""

from streamgate.data.status import Status


class InputError(ValueError):
    """A file, message, setting or argument that cannot be used. The text names the cause."""


class FitError(InputError):
    """A training window from which no reference can be learned."""

    def __init__(self, view: str, status: Status, detail: str) -> None:
        super().__init__(f"view {view!r}: {detail}")
        self.view, self.status, self.detail = view, status, detail
