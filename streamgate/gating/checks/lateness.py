"""Did the frame come in time?"""

from streamgate.data import Fault, Status

MAX_AGE = 0.25  # seconds, by default; the forecast makes up for that much


def check_lateness(age: float, max_age: float) -> Fault | None:
    if age <= max_age:
        return None
    return Fault(
        Status.LATE,
        f"the frame is {age:.3f} s late; the limit is {max_age:g} s. "
        "Is there a backlog, or do its times run slow?",
    )
