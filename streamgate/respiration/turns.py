"""Find where the breath turns, live or in a whole trace, with one detector."""

import numpy as np

from streamgate.manifold.jit import kernel

LEAST_SWING = 0.25  # of a whole trace's range: a smaller reversal is not a new breath
RANGE = 5, 95  # percentiles that span a trace, without its coughs and sighs
NEW_EXTREME, WAITING, TURNED = range(3)


@kernel
def turn(inhaling: bool, extreme: float, amplitude: float, least: float) -> int:
    """What a sample means, after the highest one of an inhale or the lowest one of an exhale.

    The breath has turned once it has come back from that `extreme` by over `least`.
    """
    back = extreme - amplitude if inhaling else amplitude - extreme
    return TURNED if back > least else NEW_EXTREME if back < 0 else WAITING


def turning_points(trace: np.ndarray) -> tuple[list[int], list[int]]:
    """The indices of the (troughs, peaks). The first swing only shows which way the breath goes."""
    least, values = float(LEAST_SWING * np.ptp(np.percentile(trace, RANGE))), trace.tolist()
    found: tuple[list[int], list[int]] = [], []
    extreme = int(np.argmax(np.maximum.accumulate(trace) - np.minimum.accumulate(trace) > least))
    inhaling = values[extreme] > values[0]
    for i in range(extreme, len(values)):
        event = turn(inhaling, values[extreme], values[i], least)
        if event == TURNED:
            found[inhaling].append(extreme)
            inhaling = not inhaling
        if event != WAITING:
            extreme = i
    return found
