"""Decide which way up each view's depth is. Upside down, the gate would open at end-inhale."""

from collections.abc import Sequence

import numpy as np

from streamgate.reference.locator import Locator
from streamgate.reference.overlaps import Overlap
from streamgate.reference.view import UNKNOWN, View
from streamgate.reference.view_model import ViewModel
from streamgate.respiration.breaths import upright

Verdict = tuple[float, str]  # 1 or -1 to turn the depth by, and the evidence for that
SURE = 2.5  # of upright
LEGIBLE = 0.8  # the quality from which the shape of the breath can be read


def _as_before(model: ViewModel, before: View | None) -> Verdict | None:
    """The sign under which a retrained view moves the same way, and reads the same, as before."""
    if before is None or before.polarity == UNKNOWN:
        return None
    frames, direction = model.clip.frames, model.breath.direction
    if (frames.shape[1:], direction.shape) != (
        before.clip.frames.shape[1:],
        before.direction.shape,
    ):
        return None
    locator, some = Locator(before.embedded), model.landmarks[:: len(model.landmarks) // 100 + 1]
    read = np.array([locator.locate(np.asarray(frames[int(i)]), 0.0)[0] for i in some])
    same = np.corrcoef(read, model.breath.depth[some])[0, 1] if read.std() > 0 else 0
    sign = float(np.sign(same))
    sure = abs(same) > 0.7 and sign * direction @ before.direction > 0.7
    return (sign, "previous reference") if sure else None


def _spread(verdicts: list[Verdict | None], overlaps: Sequence[Overlap], why: str) -> None:
    """Pass verdicts on to every undecided view that a chain of overlaps reaches."""
    waiting = [view for view, verdict in enumerate(verdicts) if verdict]
    for view in waiting:
        for overlap in overlaps:
            other, known = overlap.a + overlap.b - view, verdicts[view]
            if known and view in (overlap.a, overlap.b) and verdicts[other] is None:
                verdicts[other] = known[0] * float(np.sign(overlap.correlation)), why
                waiting.append(other)


def decide(
    models: Sequence[ViewModel],
    before: Sequence[View | None],
    fixed: Sequence[View],
    overlaps: Sequence[Overlap],
) -> list[Verdict]:
    """A verdict for each model. `overlaps` number the models first, then the fixed views."""
    verdicts: list[Verdict | None] = [
        (1.0, "inhale") if model.breath.along_inhale else _as_before(model, old)
        for model, old in zip(models, before, strict=True)
    ]
    verdicts += [None if view.polarity == UNKNOWN else (1.0, view.polarity) for view in fixed]
    _spread(verdicts, overlaps, "overlap")
    shapes = [upright(model.breath.depth, model.clip.times) for model in models]
    for view in np.argsort(-np.abs(shapes)):
        if verdicts[view] is None:
            sure = abs(shapes[view]) >= SURE and models[view].quality >= LEGIBLE
            verdicts[view] = float(np.copysign(1, shapes[view])), "dwell" if sure else UNKNOWN
            _spread(verdicts, overlaps, "overlap" if sure else UNKNOWN)
    return [verdict for verdict in verdicts[: len(models)] if verdict]
