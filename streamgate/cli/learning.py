"""The fit that `analyse`, `fit` and `stack` share."""

import re
from collections.abc import Mapping
from typing import Any

from streamgate.cli.progress import step
from streamgate.cli.scan_options import choose
from streamgate.data import Clip
from streamgate.data.errors import InputError
from streamgate.files.series import log
from streamgate.files.training import Track, split
from streamgate.reference.fitting import fit
from streamgate.reference.model import Reference
from streamgate.reference.view import UNKNOWN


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
