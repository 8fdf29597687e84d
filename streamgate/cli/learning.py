"""What `analyse`, `fit` and `stack` share: their options, progress bars and the fit itself."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from fnmatch import fnmatchcase
from typing import Annotated, Any, Literal

import typer
from rich.console import Console
from rich.progress import Progress

from streamgate.data import Clip
from streamgate.errors import InputError
from streamgate.files.series import log
from streamgate.files.training import Track, split
from streamgate.gating.fitting import fit
from streamgate.gating.reference import UNKNOWN, Reference

Training = Annotated[
    float | None,
    typer.Option(
        metavar="SECONDS",
        help="Learn from this much of the start of each view.",
        show_default="all, up to 3000 frames or 60 s, whichever is more",
    ),
]
Method = Annotated[
    Literal["anchored", "self-aligning"] | None,
    typer.Option(help="self-aligning is the published method.", show_default="anchored"),
]
Roi = Annotated[
    list[str] | None,
    typer.Option(
        metavar="[VIEW=]ROWS,COLUMNS",
        help="Look only at these pixels, such as 40:160,0:128. Repeat it for other views.",
    ),
]
Views = Annotated[
    list[str] | None,
    typer.Option(metavar="PATTERN", help="Use only the views so named, such as 'series9-*'."),
]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace existing output.")]


@contextmanager
def progress() -> Iterator[Track]:
    """Bars on a terminal, and elsewhere a line for each step, on standard error."""
    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bars:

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

        yield track


@contextmanager
def step(track: Track, doing: str) -> Iterator[None]:
    """Show work of unknown length."""
    for _ in track([None], doing, 0):
        yield


def choose(clips: dict[str, Clip], patterns: list[str] | None) -> dict[str, Clip]:
    def matching(pattern: str) -> list[str]:
        if found := [view for view in clips if view == pattern or fnmatchcase(view, pattern)]:
            return found
        raise InputError(f"no view is named {pattern!r}; there are {list(clips)}")

    return {view: clips[view] for pattern in patterns or ["*"] for view in matching(pattern)}


def learn(
    clips: dict[str, Clip],
    seconds: float | None,
    method: str | None,
    roi: list[str] | None,
    track: Track,
) -> tuple[Reference, dict[str, Clip]]:
    """The reference, and the clips with their training frames already decoded."""
    regions = _regions(roi or [], clips)
    training, clips = split(clips, seconds, track)
    with step(track, "Learning the breathing"):
        reference = fit(training, method=method or "anchored", roi=regions)
    for error in reference.rejected.values():
        log.warning("left out %s", error)
    for name, view in reference.views.items():
        if view.polarity == UNKNOWN:
            log.warning(
                "view %r: inhaling cannot be told from exhaling; give --inhale, such as 1,0 where "
                "tissue moves down the image on inhalation",
                name,
            )
    return reference, clips


def _regions(texts: list[str], clips: dict[str, Clip]) -> Mapping[str, Any]:
    regions: dict[str, Any] = {}
    for text in texts:
        pattern, _, box = text.rpartition("=")
        if not re.fullmatch(r"\d+:\d+(,\d+:\d+){1,2}", box := box.replace(" ", "")):
            raise InputError(f"--roi takes pixel ranges such as 40:160,0:128, not {text!r}")
        region = [tuple(map(int, side.split(":"))) for side in box.split(",")]
        regions |= dict.fromkeys(choose(clips, [pattern or "*"]), region)
    return regions
