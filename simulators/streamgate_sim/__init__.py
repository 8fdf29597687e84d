"""Breathing people imaged by MR and ultrasound, with known truth."""

from streamgate_sim import targets
from streamgate_sim.breathing import Breathing, Hold, breathe
from streamgate_sim.nuisances import change_gain, repeat_frames, with_ecg, with_text
from streamgate_sim.scan import Scan, acquire

__all__ = [
    "Breathing",
    "Hold",
    "Scan",
    "acquire",
    "breathe",
    "change_gain",
    "repeat_frames",
    "targets",
    "with_ecg",
    "with_text",
]
