"""The training windows of all views, and when to fit which."""

from collections.abc import Iterable

from streamgate.data import Fault, Frame, Status, limits
from streamgate.live.session.window import TrainingWindow

MAX_TRAINING_BYTES = 4 * 2**30  # of pixels, in all windows and the reference together
TOGETHER = 0.8  # a full window waits for those that are this far along, to be fitted with them
LONGEST_WAIT = 1.25  # but only until it has run to this many times its length


class Training:
    def __init__(self, seconds: float, max_bytes: int = MAX_TRAINING_BYTES) -> None:
        self.seconds, self._max_bytes = seconds, max_bytes
        self.windows: dict[str, TrainingWindow] = {}
        self.fitting: dict[str, TrainingWindow] = {}  # the windows of the fit that is under way
        self.learned_bytes: dict[str, int] = {}  # of each view in the reference

    def start(self, view: str) -> TrainingWindow:
        self.windows[view] = window = TrainingWindow(self.seconds)
        return window

    def add(self, window: TrainingWindow, frame: Frame, now: float) -> Fault | None:
        """Take the frame, or say why not."""
        if not self._has_room(window, frame):
            window.arrival = now
            if not window.full:
                window.failure = Fault(
                    Status.OVER_LIMIT,
                    f"training is limited to {self._max_bytes / 2**30:.3g} GiB of pixels and "
                    f"{limits.MAX_TRAINING_FRAMES} frames a view: shorten it or send less",
                )
                window.restart([])
            return None
        return window.add(frame, now)

    def _has_room(self, window: TrainingWindow, frame: Frame) -> bool:
        # A window takes the place of the frames that its view was learned from.
        held = self.learned_bytes | {view: w.nbytes for view, w in self.windows.items()}
        fits = sum(held.values()) + frame.pixels.nbytes <= self._max_bytes
        return fits and len(window.frames) < limits.MAX_TRAINING_FRAMES

    def due(self, now: float) -> list[str]:
        """The views to fit now: those that are full, or have stopped with enough to go on."""
        if self.fitting:
            return []
        ready, nearly, overdue = [], False, False
        for view, window in self.windows.items():
            stopped = window.has_stopped(now)
            if window.full or (stopped and window.is_enough() and not window.tried):
                ready.append(view)
                overdue |= len(window.frames) > LONGEST_WAIT * window.full > 0
            else:
                nearly |= not stopped and window.progress >= TOGETHER
        return [] if nearly and not overdue else ready

    def begin(self, views: Iterable[str]) -> None:
        self.fitting = {view: self.windows[view] for view in views if view in self.windows}
        for window in self.fitting.values():
            window.tried = window.full or len(window.frames)

    def end(self, failures: dict[str, Fault]) -> None:
        for view, window in self.fitting.items():
            if self.windows.get(view) is not window:  # it was told to retrain meanwhile
                continue
            window.failure = failures.get(view)
            if not window.full or window.tried < window.full:
                continue  # it had stopped early, and is learned again if it comes back and fills
            if window.failure:
                window.restart(window.frames[window.full :])
            else:
                del self.windows[view]
        self.fitting = {}
