"""Decide which way up each view's depth is. Upside down, the gate would open at end-inhale."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from streamgate.reference.fit.overlaps import Overlap, spread
from streamgate.reference.fit.view_model import ViewModel
from streamgate.reference.locator import Locator
from streamgate.reference.view import Doubt, Polarity, View
from streamgate.respiration.filters import correlation
from streamgate.respiration.shape import CLEAR, upright

LEGIBLE = 0.8  # the quality from which the shape of the breath can be read
AS_BEFORE = 0.7  # correlation, and cosine, from which a retrained view reads and moves as it did
COMPARED = 100  # frames that are read with the previous reference


class Verdict(NamedTuple):
    sign: float  # 1 or -1, by which to turn the depth; a best guess where the polarity is unknown
    polarity: Polarity
    doubt: Doubt | None = None


def _as_before(model: ViewModel, before: View | None) -> Verdict | None:
    """The sign under which a retrained view moves the same way, and reads the same, as before."""
    frames, direction, landmarks = (
        model.clip.frames,
        model.depth.direction,
        model.selection.landmarks,
    )
    if not (
        before
        and before.decided
        and model.clip.inhale in (None, before.clip.inhale)  # a new `inhale` is a correction
        and frames.shape[1:] == before.clip.frames.shape[1:]
        and direction.shape == before.direction.shape
    ):
        return None
    locator, some = Locator(before.embedded), landmarks[:: len(landmarks) // COMPARED + 1]
    read = np.array([locator.locate(np.asarray(frames[int(i)]), 0.0)[0] for i in some])
    same = correlation(read, model.depth.values[some])
    sign = float(np.sign(same))
    sure = abs(same) > AS_BEFORE and sign * direction @ before.direction > AS_BEFORE
    return Verdict(sign, Polarity.PREVIOUS) if sure else None


def _on_its_own(model: ViewModel, shape: float) -> Verdict:
    """By `inhale` and the breath's shape, as far as `breathing` lets that be believed."""
    inhale, breathing = model.clip.inhale, model.clip.breathing
    clear = abs(shape) >= CLEAR and breathing != "controlled"
    guess = 1.0 if model.depth.along_inhale else float(np.copysign(1, shape))
    if model.slight:
        return Verdict(guess, Polarity.UNKNOWN, Doubt.SLIGHT)
    if inhale is not None:
        if not model.depth.along_inhale:
            return Verdict(guess, Polarity.UNKNOWN, Doubt.ACROSS)
        if not (model.depth.one_way or (clear and shape > 0)):
            return Verdict(guess, Polarity.UNKNOWN, Doubt.ACROSS)
        if clear and shape < 0:
            return Verdict(guess, Polarity.UNKNOWN, Doubt.CONTRADICTED)
        return Verdict(guess, Polarity.INHALE)
    if clear and model.quality >= LEGIBLE:
        return Verdict(guess, Polarity.UNKNOWN, Doubt.NOT_STATED)
    return Verdict(guess, Polarity.UNKNOWN, Doubt.NO_EVIDENCE)


def decide(
    models: Sequence[ViewModel],
    before: Sequence[View | None],
    fixed: Sequence[View],
    overlaps: Sequence[Overlap],
) -> list[Verdict]:
    """A verdict for each model. `overlaps` number the models first, then the fixed views."""
    shapes = [upright(model.depth.values, model.clip.times) for model in models]
    own = [_on_its_own(model, shape) for model, shape in zip(models, shapes, strict=True)]
    settled = {len(models) + i: Verdict(1.0, v.polarity) for i, v in enumerate(fixed) if v.decided}
    for view, (model, old) in enumerate(zip(models, before, strict=True)):
        earlier = _as_before(model, old)
        if own[view].polarity == Polarity.INHALE and not (earlier and earlier.sign < 0):
            settled[view] = own[view]
        elif earlier:
            settled[view] = earlier

    def pass_on(sources: Sequence[int], polarity: Polarity) -> None:
        for view, sign in spread({i: settled[i].sign for i in sources}, overlaps).items():
            if view < len(models) and view not in settled:
                doubt = own[view].doubt if polarity == Polarity.UNKNOWN else None
                if doubt == Doubt.NOT_STATED and sign != own[view].sign:
                    doubt = Doubt.NO_EVIDENCE
                settled[view] = Verdict(sign, polarity, doubt)

    pass_on(list(settled), Polarity.OVERLAP)
    # The clearest shape speaks for the views that overlap it, so that they share one guess.
    free = [model.clip.breathing == "free" for model in models]
    dwells = [is_free and v.doubt == Doubt.NOT_STATED for is_free, v in zip(free, own, strict=True)]
    for view in sorted(range(len(models)), key=lambda i: (not dwells[i], -abs(shapes[i]))):
        if view not in settled:
            settled[view] = Verdict(own[view].sign, Polarity.DWELL) if dwells[view] else own[view]
            pass_on([view], Polarity.OVERLAP if dwells[view] else Polarity.UNKNOWN)
    return [settled[view] for view in range(len(models))]
