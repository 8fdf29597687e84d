"""What the gate's checks need to know about a view, worked out once when it is fitted."""

import numpy as np

from streamgate.gating.reference import View


def calibrate(view: View, cells: np.ndarray) -> dict[str, np.ndarray]:
    """Arrays that are saved with the view. `cells` is (T, cells): each training frame, binned."""
    return {"interval": np.array(np.median(np.diff(view.clip.times)))}
