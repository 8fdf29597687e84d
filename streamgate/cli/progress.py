"""Tell the terminal, on standard error, what a command is busy with."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from logging import LogRecord
from typing import Any

import typer
from rich.console import Console
from rich.progress import Progress

from streamgate.files.series import log
from streamgate.files.training import Track


@contextmanager
def progress() -> Iterator[Track]:
    """Bars on a terminal, and elsewhere a line for each step. A note on a file is given once."""
    console = Console(stderr=True)
    bars = Progress(console=console, transient=True, disable=not console.is_terminal)
    notes: set[str] = set()

    def is_new(record: LogRecord) -> bool:
        known = record.getMessage() in notes
        notes.add(record.getMessage())
        return not known

    def track(items: Iterable[Any], doing: str, count: int) -> Iterator[Any]:
        if not console.is_terminal:
            typer.echo(f"{doing}...", err=True)
        task = bars.add_task(doing, total=count or None)
        stride = count // 200 + 1
        for done, item in enumerate(items):
            if count and not done % stride:
                bars.update(task, completed=done)
            yield item
        bars.remove_task(task)

    log.addFilter(is_new)
    try:
        with bars:
            yield track
    finally:
        log.removeFilter(is_new)


@contextmanager
def step(track: Track, doing: str) -> Iterator[None]:
    """Show work of unknown length."""
    for _ in track([None], doing, 0):
        yield
