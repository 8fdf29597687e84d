"""Real-time respiratory gating from ultrasound and MR images alone."""

from importlib import import_module
from typing import Any

# Loaded on first use, so that a script that only publishes frames does not wait for numba.
_HOMES = {
    "Clip": "data",
    "Match": "data",
    "Result": "data",
    "Status": "data",
    "Target": "data",
    "Found": "data",
    "InputError": "data",
    "FitError": "data",
    "fit": "reference.fit.fitting",
    "join": "reference.fit.fitting",
    "mark": "reference.targets.marking",
    "Reference": "reference.model",
    "Gate": "gating.gate",
    "AmplitudeWindow": "gating.rules",
    "PhaseWindow": "gating.rules",
    "DutyCycle": "gating.rules",
    "BreathHold": "gating.rules",
    "TargetWindow": "gating.rules",
    "Volume": "data.volume",
    "Stack": "volumes.stack",
    "Volumes": "volumes.volumes",
    "Publisher": "live.clients.publisher",
    "Subscriber": "live.clients.subscriber",
    "VolumeSubscriber": "live.clients.volume_subscriber",
    "Control": "live.clients.control",
    "read": "files.read",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'streamgate' has no attribute {name!r}")
    globals()[name] = value = getattr(import_module(f"streamgate.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return __all__
