"""Does a frame still lie where its view was learned? The pixels alone need not show a change."""

from streamgate.data import Clip, Fault, Frame, Status
from streamgate.data.placing import how_misplaced, sway_of


class PlaceCheck:
    def __init__(self, learned: Clip) -> None:
        self._learned, self._sway = learned, sway_of(learned)
        self._checked: object = None
        self._fault: Fault | None = None

    def check(self, frame: Frame) -> Fault | None:
        stated = frame.spacing, frame.affine is not None and frame.affine.tobytes()
        if stated != self._checked:
            how = how_misplaced(self._learned, frame, self._sway)
            self._checked, self._fault = stated, Fault(Status.MOVED, how) if how else None
        return self._fault
