"""Is it known which end of the view's breath is inhale?"""

from streamgate.data import Fault, Status
from streamgate.reference.view import UNKNOWN, View


def check_polarity(view: View) -> Fault | None:
    if view.polarity != UNKNOWN:
        return None
    return Fault(
        Status.POLARITY_UNKNOWN,
        "inhaling cannot be told from exhaling: set `inhale`, the direction in which "
        "tissue moves on inhalation, and train again",
    )
