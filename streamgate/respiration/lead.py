"""How far the amplitude leads a delayed copy of itself: positive while inhaling."""

import numpy as np

from streamgate.manifold.jit import kernel


@kernel
def next_lead(lead: float, rise: float, steps: float) -> float:
    """Solve d(lead)/dt = d(amplitude)/dt - lead / lag over `steps` times the lag.

    It is exact for an amplitude that changes by `rise` at an even pace, so any frame rate gives the
    same answer. An infinite step forgets the past.
    """
    lost = -np.expm1(-steps)
    return (1 - lost) * lead + rise * lost / steps


def new_memory() -> np.ndarray:
    """(time, amplitude, lead) of the last sample, of which there is none yet."""
    return np.array([np.nan, 0, 0])


@kernel
def follow_lead(memory: np.ndarray, amplitude: float, time: float, lag: float) -> float:
    """The lead at a new sample, for a delay with a time constant of `lag` seconds."""
    steps = (time - memory[0]) / lag
    lead = memory[2] if steps == 0 else 0.0
    if steps > 0:
        lead = next_lead(memory[2], amplitude - memory[1], steps)
    memory[0], memory[1], memory[2] = time, amplitude, lead
    return lead


def leads(amplitude: np.ndarray, times: np.ndarray, lag: float) -> np.ndarray:
    """`follow_lead` over a whole trace."""
    memory, samples = new_memory(), zip(amplitude.tolist(), times.tolist(), strict=True)
    return np.array([follow_lead(memory, *sample, lag) for sample in samples])
