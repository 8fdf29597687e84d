"""Did the frame come in time?"""

from streamgate.data import Fault, Status

MAX_AGE = 0.25  # seconds, by default; the forecast makes up for that much


def check_lateness(age: float, max_age: float) -> Fault | None:
    if age <= max_age:
        return None
    return Fault(
        Status.LATE,
        f"the frame is {age:.3f} s late, over the limit of {max_age:g} s: there is a backlog. If "
        "instead the source paused and its times did not, give `streamgate control resync`",
    )


def slow_times(age: float) -> str:
    """The detail of a late frame whose sender counts its frames and does not time them."""
    return (
        f"its times are evenly spaced and have fallen {age:.3f} s behind bit by bit, as with "
        "i / fps in a loop that sleeps. Stamp each frame from a clock, or leave `time` out of "
        "`Publisher.send`, and start the sender again"
    )
