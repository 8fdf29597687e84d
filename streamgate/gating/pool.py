"""One trace from interleaved views that are each too slow to follow the breathing alone."""

import copy
from typing import Any

import numpy as np

from streamgate.data import Result
from streamgate.gating.reference import Reference
from streamgate.gating.tracker import Tracker

SLOW = 0.3  # seconds between a view's frames, above which it needs the others
GAIN = 0.6  # the pooled trace is used where its interval is below this share of the view's


class Pool(Tracker):
    def __init__(self, reference: Reference, name: str) -> None:
        """Start from the training of view `name`, and of the views interleaved with it."""
        own = reference.views[name]
        trace = own.calibration["trace"]
        if own.clip.clock is not None:
            views = (view for view in reference.views.values() if view.clip.clock == own.clip.clock)
            merged = np.hstack([view.calibration["trace"] for view in views])
            merged = merged[:, (merged[0] >= trace[0, 0]) & (merged[0] <= trace[0, -1])]
            trace = merged[:, np.argsort(merged[0], kind="stable")]
        super().__init__(*trace)

    def takes_over(self, interval: float, result: Result, *sample: Any) -> bool:
        """Follow a sample. Where its view is the slower by far, answer in that view's place."""
        needed = interval > SLOW and self.interval < GAIN * interval
        self.follow(result if needed else copy.copy(result), *sample)
        return needed
