"""Explain the long wait of a first start."""

import sys
from contextlib import AbstractContextManager

from numba.core import event


class _Notice(event.Listener):
    given = False

    def on_start(self, _: event.Event) -> None:
        if not self.given:
            self.given = True
            print("Compiling for this machine, once; it can take half a minute", file=sys.stderr)

    def on_end(self, _: event.Event) -> None:
        pass


def compile_notice() -> AbstractContextManager[object]:
    """Within it, say so if numba compiles something that is not in its cache."""
    return event.install_listener("numba:compile", _Notice())
