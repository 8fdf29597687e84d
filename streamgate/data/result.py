"""The gate's answer to one frame."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import msgspec

from streamgate.data.status import Status
from streamgate.data.target import Found


class Match(msgspec.Struct, frozen=True, gc=False):
    """A training frame of another view that shows the same breathing state."""

    index: int  # into that view's training clip
    seq: int
    time: float
    distance: float  # in the embedding, where a typical breath is 1 long
    good: bool  # False where the other view never saw this state


@dataclass(slots=True, eq=False)
class Result:
    """What the gate made of one frame. What is not known is None."""

    view: str
    time: float
    age: float
    status: Status
    open: bool  # the one gate, over all views
    valid_for: float  # seconds after which, with no newer result, the gate counts as closed
    reference: str | None = None
    amplitude: float | None = None  # 0 at a typical end-exhale, 1 at a typical end-inhale
    coordinate: tuple[float, ...] | None = None
    matches: Mapping[str, Sequence[Match]] | None = None
    phase: float | None = None  # in [0, 1), 0 at end-inhale
    predicted: float | None = None  # the amplitude `latency` seconds ahead
    rate: float | None = None  # breaths per minute
    direction: int | None = None  # 1 inhaling, -1 exhaling, 0 at rest
    displacement: float | None = None  # mm from a typical end-exhale
    detail: str = ""  # the cause in words of a status other than ok, or of a drifted target
    seq: int | None = None  # the sender's frame number
    drift: float | None = None  # mm by which end-exhale lies deeper than the zero
    targets: Mapping[str, Found] = field(default_factory=dict)
