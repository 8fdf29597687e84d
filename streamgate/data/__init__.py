"""The plain data that flows from a source, through the gate, to a sink."""

from streamgate.data.clip import Breathing, Clip, check_geometry, check_layout, check_view_name
from streamgate.data.errors import FitError, InputError
from streamgate.data.extras import require
from streamgate.data.frame import Frame
from streamgate.data.result import Match, Result
from streamgate.data.status import Fault, Status
from streamgate.data.target import Found, Target

__all__ = ["Clip", "Fault", "FitError", "Frame", "InputError", "Match", "Result", "Status"]
__all__ += ["Breathing", "check_geometry", "check_layout", "check_view_name", "require"]
__all__ += ["Found", "Target"]
