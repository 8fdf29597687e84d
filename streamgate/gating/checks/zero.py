"""Does the view still measure from the zero that the treatment began with?"""

from streamgate.data import Fault, Status
from streamgate.reference.view import View


def check_zero(view: View) -> Fault | None:
    if not view.untied:
        return None
    return Fault(
        Status.NEEDS_RECENTRE,
        f"the new training window cannot be tied to the old zero, as {view.untied}. Check the "
        "patient's position, then give `control recentre`",
    )
