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

    confirm: Annotated[
        list[str] | None,
        typer.Option(metavar="VIEW", help="Take the guess of which end is inhale as right."),
    ] = None
    flip: Annotated[
        list[str] | None, typer.Option(metavar="VIEW", help="Take the opposite as right.")
    ] = None

    def settle(self, reference: "Reference", clips: dict[str, Clip]) -> "Reference":
        """Apply what the options say of polarity, and name the views that are still in doubt."""
        from streamgate.gating.checks.polarity import advice

        free = [name for name, clip in clips.items() if clip.breathing == "free"]
        reference = reference.breathing_freely(*free)
        # A flip also turns the views that overlap, so each is judged by how it stood before.
        guessed = reference.views
        for patterns, sign in (self.confirm, 1), (self.flip, -1):
            for name in choose(guessed, patterns) if patterns else ():
                right = sign * guessed[name].direction @ reference.views[name].direction > 0
                reference = reference.confirm(name) if right else reference.flip(name)
        for name, view in reference.views.items():
            if not view.decided:
                log.warning("view %r: %s", name, advice(name, view, "--confirm", "--flip"))
        return reference

    def learn(
        self, clips: dict[str, Clip], seconds: float | None, track: Track
    ) -> tuple["Reference", dict[str, Clip]]:
        """The reference, and the clips with their training frames already decoded."""
        # This brings numba, which --help need not wait for.
        from streamgate.reference.fit.fitting import fit

        regions = _regions(self.roi or [], clips)
        training, clips = split(clips, seconds, track)
        with step(track, "Learning the breathing"):
            reference = fit(training, method=self.method or "anchored", roi=regions)
        for error in reference.rejected.values():
            log.warning("left out %s", error)
        for name, view in reference.views.items():
            if view.steady != (0, len(view.clip)):
                log.warning(
                    "view %r: the probe or the patient moved, so only frames %d to %d were used",
                    *(name, view.steady[0], view.steady[1] - 1),
                )
        return self.settle(reference, clips), clips


def _regions(texts: list[str], clips: dict[str, Clip]) -> Mapping[str, Any]:
    regions: dict[str, Any] = {}
    for text in texts:
        pattern, _, box = text.rpartition("=")
        if not re.fullmatch(r"\d+:\d+(,\d+:\d+){1,2}", box := box.replace(" ", "")):
            raise InputError(f"--roi takes pixel ranges such as 40:160,0:128, not {text!r}")
        region = [tuple(map(int, side.split(":"))) for side in box.split(",")]
        regions |= dict.fromkeys(choose(clips, [pattern or "*"]), region)
    return regions
