"""The fit that `analyse`, `fit` and `stack` share."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from streamgate.cli.progress import step
from streamgate.cli.scan_options import choose
from streamgate.data import Clip, InputError
from streamgate.files.series import log
from streamgate.files.training import Track, split

if TYPE_CHECKING:
    from streamgate.reference.model import Reference

Training = Annotated[
    float | None,
    typer.Option(
        metavar="SECONDS",
        help="Learn from this much of the start of each view.",
        show_default="all, up to 3000 frames or 60 s, whichever is more",
    ),
]


@dataclass
class Learning:
    method: Annotated[
        Literal["anchored", "self-aligning"] | None,
        typer.Option(help="self-aligning is the published method.", show_default="anchored"),
    ] = None
    roi: Annotated[
        list[str] | None,
        typer.Option(
            metavar="[VIEW=]ROWS,COLUMNS",
            help="Look only at these pixels, such as 40:160,0:128. Repeat it for other views.",
        ),
    ] = None

    def learn(
        self, clips: dict[str, Clip], seconds: float | None, track: Track
    ) -> tuple["Reference", dict[str, Clip]]:
        """The reference, and the clips with their training frames already decoded."""
        from streamgate.gating.checks.polarity import check_polarity
        from streamgate.reference.fitting import fit  # brings numba, which --help need not wait for

        regions = _regions(self.roi or [], clips)
        training, clips = split(clips, seconds, track)
        with step(track, "Learning the breathing"):
            reference = fit(training, method=self.method or "anchored", roi=regions)
        for error in reference.rejected.values():
            log.warning("left out %s", error)
        for name, view in reference.views.items():
            if fault := check_polarity(view):
                log.warning("view %r: %s", name, fault.detail)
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
