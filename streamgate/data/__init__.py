"""The plain data that flows from a source, through the gate, to a sink."""

from streamgate.data.clip import Clip, check_geometry, check_layout, check_view_name
from streamgate.data.frame import Frame
from streamgate.data.result import Match, Result

__all__ = ["Clip", "Frame", "Match", "Result", "check_geometry", "check_layout", "check_view_name"]
