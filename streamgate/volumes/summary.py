"""What a stack holds and leaves out, in words."""

from collections.abc import Iterator

import numpy as np

from streamgate.volumes.bins import NO_BIN
from streamgate.volumes.cycle import Cycle
from streamgate.volumes.stack import Stack

MOST_MOVING = 0.9  # quantile of the edges whose motion is given
MOST_NAMES = 6  # in one line


def summary(stack: Stack) -> Iterator[str]:
    yield _range(stack)
    yield _left_out(stack)
    for place, name in enumerate(stack.views):
        if name not in stack.traces:
            what = f"Slice {place} ({name or 'not in the reference'})" if stack.slab else name
            yield f"{what} could not be sorted, and is blank throughout"
    yield from _extrapolated(stack)


def _range(stack: Stack) -> str:
    states = stack.sorting.states
    low, high = states[states[:, 0].argmin()], states[states[:, 0].argmax()]
    amplitudes = np.concatenate([trace.states[:, 0] for trace in stack.traces.values()])
    below, above = np.mean(amplitudes < low[0]), np.mean(amplitudes > high[0])
    steps = {name: (high - low) / stack.volumes.level(name).scale for name in stack.traces}
    moved = np.median([_travel(stack.volumes.cycles[name], step) for name, step in steps.items()])
    return (
        f"Range kept: amplitude {low[0]:.2f} to {high[0]:.2f}, about {moved:.1f} mm where tissue "
        f"moves most. The breath lay below it {below:.0%} of the time, and above it {above:.0%}."
    )


def _travel(cycle: Cycle, step: np.ndarray) -> float:
    """In mm. Motion is measured well only across edges, so each place counts by its edge."""
    keys, places = cycle.keys, np.array(cycle.sector.nonzero())
    places = places[:, :: len(places.T) // 20_000 + 1]
    shifts = np.tensordot(step, cycle.motion.at(places), 1)
    mm = np.linalg.norm(cycle.pose.affine[:3, :3] @ shifts, axis=0)
    last = np.array(cycle.sector.shape)[:, None] - 1
    along = np.rint(shifts / (np.linalg.norm(shifts, axis=0) + 1e-9)).astype(int)
    ahead, behind = (
        keys.images[0][tuple(keys.zoom * (places + side * along).clip(0, last))] for side in (1, -1)
    )
    edges = abs(ahead - behind) * mm + 1e-12
    return float(np.quantile(mm, MOST_MOVING, weights=edges, method="inverted_cdf"))


def _left_out(stack: Stack) -> str:
    total = sum(len(stack.reference.views[name].clip) for name in stack.traces)
    faulty = total - sum(len(trace.frames) for trace in stack.traces.values())
    beyond = sum(int((each == NO_BIN).sum()) for each in stack.sorting.bins.values())
    return (
        f"Frames left out: {(faulty + beyond) / total:.1%} of {total}; "
        f"{faulty} blank, faulty or repeated, and {beyond} in no bin."
    )


def _extrapolated(stack: Stack) -> Iterator[str]:
    seen = [stack.volumes.seen(state) for state in stack.sorting.states]
    missed = [[name for name in each if not each[name]] for each in seen]
    if stack.sorting.interval is None:
        for index, names in enumerate(missed):
            if names:
                some = ", ".join(names[:MOST_NAMES]) + ", ..." * (len(names) > MOST_NAMES)
                yield (
                    f"Bin {index} ({stack.labels[index]}) is extrapolated in {len(names)} of "
                    f"{len(stack.traces)} views, which never showed it: {some}"
                )
    elif count := sum(map(bool, missed)):
        yield f"{count} volumes hold a view that never showed their state, and is extrapolated"
    if count := int((~stack.sorting.believed).sum()):
        yield f"{count} volumes are interpolated in time, as the guide's frame was faulty"
