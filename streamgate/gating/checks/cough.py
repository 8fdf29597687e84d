"""Has the breath jolted, as in a cough?"""

import math

from streamgate.data import Fault, Status

COUGH_SECONDS = 1.0  # for which the gate stays shut after the last jolt, as thrusts come in runs
_COUGH = Fault(Status.COUGH, "a cough or another sudden motion")
_LOOKS_OF_A_COUGH = Status.OUT_OF_RANGE, Status.MOVED, Status.UNFAMILIAR


class CoughCheck:
    def __init__(self) -> None:
        self._jolt_time = math.nan
        self._coughing = False  # a cough has shown in trusted images

    def shows_motion(self, image_fault: Fault) -> bool:
        """A deep breath or a cough fails the image check, but its amplitude is still motion."""
        status = image_fault.status
        return status == Status.OUT_OF_RANGE or (self._coughing and status in _LOOKS_OF_A_COUGH)

    def check(
        self, time: float, jolt: bool, trusted: bool, image_fault: Fault | None
    ) -> tuple[bool, Fault | None]:
        """(whether the tissue jolted, the fault). `jolt` is that of the amplitude."""
        if jolt and not trusted:  # the first image of a cough may itself be distrusted
            jolt = image_fault is not None and image_fault.status in _LOOKS_OF_A_COUGH
        if jolt:
            self._jolt_time = time
        shaken = 0 <= time - self._jolt_time < COUGH_SECONDS
        self._coughing = shaken and (trusted or self._coughing)
        return jolt, _COUGH if shaken else None
