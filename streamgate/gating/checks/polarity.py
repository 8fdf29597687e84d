"""Is it known which end of the view's breath is inhale?"""

import shlex

import numpy as np

from streamgate.data import Fault, Status
from streamgate.reference.view import Doubt, View

_WAYS = ("to lower slices", "to higher slices"), ("up", "down"), ("left", "right")
NAMED = 0.38  # share of the motion from which an axis is named: 22.5 degrees, as on a compass
_CAUSES = {
    Doubt.NOT_STATED: 'the breath\'s shape is believed only if `breathing` is "free"',
    Doubt.NO_EVIDENCE: "there is no `inhale`, and the breath's shape does not decide",
    Doubt.ACROSS: "the tissue does not move one way along `inhale`",
    Doubt.CONTRADICTED: "the breath's shape contradicts `inhale`, and `breathing` is not "
    '"controlled"',
    Doubt.SLIGHT: "the motion is as slight as the chest wall's, which rises on inhalation",
}


def guessed_way(view: View) -> str:
    """Where the tissue moves in the image as the amplitude rises, such as "down and left"."""
    direction = view.direction / np.linalg.norm(view.direction)
    ways = zip(_WAYS[-len(direction) :], direction.tolist(), strict=True)
    return " and ".join(way[part > 0] for way, part in ways if abs(part) > NAMED)


def advice(name: str, view: View, confirm: str, flip: str) -> str:
    """What to do about a view in doubt, with the words that `confirm` and `flip` it."""
    word = shlex.quote(name)
    return (
        f"the guess is that tissue moves {guessed_way(view)} on inhalation: if so, give "
        f"`{confirm} {word}`, and if not, `{flip} {word}`. It is in doubt because "
        f"{_CAUSES[view.doubt or Doubt.NO_EVIDENCE]}"
    )


def check_polarity(name: str, view: View) -> Fault | None:
    if view.decided:
        return None
    return Fault(Status.POLARITY_UNKNOWN, advice(name, view, "control confirm", "control flip"))
