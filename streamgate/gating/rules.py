"""When the gate may be open. Every rule acts on the forecast, not on the present amplitude.

`hysteresis` stops chatter: a closed gate opens only that far inside the window, and an open gate
closes at the window's edge. So the gate is never open outside the stated window.
"""

import math
from collections.abc import Mapping
from numbers import Real
from typing import Any

import msgspec
import numpy as np

from streamgate.data import InputError, limits


class _Rule(msgspec.Struct, frozen=True, tag_field="rule", forbid_unknown_fields=True):
    def __post_init__(self) -> None:
        self._set_numbers(*self.__struct_fields__)

    def __str__(self) -> str:
        """Such as "amplitude rule (low -0.2, high 0.3, hysteresis 0.02)"."""
        table = msgspec.structs.asdict(self)
        settings = (f"{key} {_in_words(value)}" for key, value in table.items())
        return f"{self.__struct_config__.tag} rule ({', '.join(settings)})"

    def _set_numbers(self: Any, *names: str) -> None:
        for name in names:
            msgspec.structs.force_setattr(self, name, self._number(name, getattr(self, name)))
        self._require(self.hysteresis >= 0, "hysteresis cannot be negative")
        self._check()

    def _number(self, name: str, value: Any) -> float:
        if not (isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)):
            raise InputError(f"a rule's {name} must be a number, not {value!r:.60}")
        return float(value)

    def _check(self) -> None:
        raise NotImplementedError

    def _require(self, holds: bool, otherwise: str) -> None:
        if not holds:
            raise InputError(f"{self}: {otherwise}")


def _in_words(value: Any) -> str:
    if isinstance(value, tuple | list):
        return " x ".join(map(_in_words, value))
    return f"{value:g}" if isinstance(value, float) else str(value)


class AmplitudeWindow(_Rule, frozen=True, tag="amplitude"):
    """Open from `low` to `high`, where 0 is a typical end-exhale and 1 a typical end-inhale."""

    low: float = -0.2
    high: float = 0.3
    hysteresis: float = 0.02

    def _check(self) -> None:
        self._require(self.low < self.high, "low must be below high")
        self._require(
            self.low >= -2 and self.high <= 5,
            "the edges lie within -2 to 5, where a typical breath runs from 0 to 1",
        )
        self._require(
            self.high - self.low > 2 * self.hysteresis,
            "the window must be wider than twice the hysteresis, or it could never open",
        )


class PhaseWindow(_Rule, frozen=True, tag="phase"):
    """Open from phase `start` to `stop`, where 0 is end-inhale. With stop < start it spans 0."""

    start: float
    stop: float
    hysteresis: float = 0.01

    @property
    def width(self) -> float:
        return math.fmod(self.stop - self.start + 1, 1)

    def _check(self) -> None:
        self._require(
            0 <= self.start <= 1 and 0 <= self.stop <= 1, "start and stop lie within 0 to 1"
        )
        self._require(self.width > 0, "start and stop must be different phases")
        self._require(
            self.width > 2 * self.hysteresis,
            "the window must be wider than twice the hysteresis, or it could never open",
        )


class DutyCycle(_Rule, frozen=True, tag="duty-cycle"):
    """Open around end-exhale for `share` of the time: the upper edge is found, `low` is fixed."""

    share: float
    low: float = -0.2
    hysteresis: float = 0.02

    def _check(self) -> None:
        self._require(0 < self.share < 1, "share lies between 0 and 1, such as 0.3 for 30%")
        self._require(-2 <= self.low < 0, "low lies within -2 to 0, below a typical end-exhale")
        self._require(self.hysteresis < -self.low, "hysteresis must be smaller than -low")


class BreathHold(_Rule, frozen=True, tag="breath-hold"):
    """Open during a hold within `tolerance` of the level that was held in the training window.

    The breath must first have been still for `settle` seconds, and at a level where free
    breathing also rests, for longer than those rests last.
    """

    tolerance: float = 0.15
    settle: float = 1.0
    hysteresis: float = 0.02

    def _check(self) -> None:
        self._require(
            self.hysteresis < self.tolerance <= 1, "tolerance lies between the hysteresis and 1"
        )
        self._require(0 < self.settle <= 60, "settle lies between 0 and 60 seconds")


class TargetWindow(_Rule, frozen=True, tag="target"):
    """Open while the target is within `margin` mm of its planned place.

    One number is a distance in any direction. One for each axis of the target's view is a box.
    The target needs no name where the reference has only one.
    """

    target: str = ""
    margin: float | tuple[float, ...] = 3.0
    hysteresis: float = 0.2  # mm

    def __post_init__(self) -> None:
        self._require(isinstance(self.target, str), "target is the name of a marked target")
        if np.ndim(self.margin):
            sides = tuple(self._number("margin", side) for side in self.margins)
            msgspec.structs.force_setattr(self, "margin", sides)
            self._require(len(sides) in (2, 3), "margin is one number, or one for each axis")
        self._set_numbers("hysteresis", *["margin"] * (not np.ndim(self.margin)))

    def __str__(self) -> str:
        return f"target rule ({self.target or 'the target'} within {_in_words(self.margin)} mm)"

    @property
    def margins(self) -> list[float]:
        return np.ravel(self.margin).tolist()

    def _check(self) -> None:
        self._require(
            all(self.hysteresis < side <= limits.MAX_RADIUS for side in self.margins),
            f"margin is in mm, above the hysteresis and up to {limits.MAX_RADIUS:g}",
        )


Rule = AmplitudeWindow | PhaseWindow | DutyCycle | BreathHold | TargetWindow


def rule_to_table(rule: Rule) -> dict[str, Any]:
    """As the [gate] table of a config, and its twin in messages and recordings."""
    return msgspec.to_builtins(rule)


def rule_from_table(table: Mapping[str, Any]) -> Rule:
    try:
        return msgspec.convert({"rule": "amplitude", **table}, Rule)
    except msgspec.ValidationError as error:
        raise InputError(str(error).replace("`$.", "`")) from None
