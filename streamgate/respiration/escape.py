"""How soon a breath could reach a level, however it goes on from here."""

import math

# A brisk breath: it rises by DEEP in RISE of its period, and the period is at most SLOWEST seconds,
# as slow frames make a quick breath look slow.
DEEP, RISE, SLOWEST = 1.3, 0.3, 4.0
LOWEST = -0.1  # amplitude of a deep end-exhale, from which such a breath may have set out


def seconds_to(distance: float, speed: float | None, run_up: float, period: float) -> float:
    """The t at which speed t + A t^2 / 2 = distance, with A the acceleration of a brisk breath.

    Where the `speed` is not known, it is the most that A can have given over `run_up`.
    Distances are in typical breaths, and times in seconds.
    """
    acceleration = DEEP / 2 * (math.pi / (RISE * min(period, SLOWEST))) ** 2
    if speed is None:
        speed = math.sqrt(2 * acceleration * max(run_up, 0.0))
    return (math.sqrt(speed**2 + 2 * acceleration * max(distance, 0.0)) - speed) / acceleration
