"""What a reference holds of one view."""

import hashlib
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple

import numpy as np

from streamgate.data import Clip
from streamgate.imaging.cells import Grid
from streamgate.imaging.ends import Ends
from streamgate.imaging.features import Basis


class Polarity(StrEnum):
    """The evidence that told inhaling from exhaling."""

    INHALE = "inhale"
    PREVIOUS = "previous reference"
    OVERLAP = "overlap"
    DWELL = "dwell"
    CONFIRMED = "confirmed"
    UNKNOWN = "unknown"


class Doubt(StrEnum):
    """Why a view's polarity is unknown."""

    NOT_STATED = "not stated"  # the breath's shape is clear, but nobody said that it is free
    NO_EVIDENCE = "no evidence"
    ACROSS = "across"  # the tissue does not move along `inhale`, or moves both ways along it
    CONTRADICTED = "contradicted"  # the breath's shape says the opposite of `inhale`
    SLIGHT = "slight"  # the motion may be the chest wall's


class Projection(NamedTuple):
    """The settings that give a view's coordinates their meaning. They are saved with it."""

    neighbours: int  # landmarks from which a frame is rebuilt
    regulariser: float  # of the LLE weights, as a share of the local Gram matrix's trace
    lead_lag: float  # seconds; time constant of the delayed copy of the amplitude
    lead_weight: float  # of the amplitude's lead over that copy, in the second coordinate


class Embedded(NamedTuple):
    """All that it takes to place a new frame of a view."""

    grid: Grid
    basis: Basis
    points: np.ndarray  # (features, L) of the landmarks, and then of the frames that it grew by
    carried: np.ndarray  # (L, 2) the part of the landmarks' coordinates that LLE weights carry
    projection: Projection
    ends: Ends


class Calibration(NamedTuple):
    """What the gate's checks know of a view."""

    appearance: np.ndarray  # (rows, cells), as in `imaging.appearance`
    span: np.ndarray  # the amplitudes of that model's first and last knot
    usual: np.ndarray  # in training: the mismatch's bound and mid-breath mean, the shift's bound
    liveness: np.ndarray  # (rows, cells), as in `imaging.liveness`
    trace: np.ndarray  # (2, n) times and amplitudes, from which the forecast learns


class Extension(NamedTuple):
    """Live frames by which a view has grown, from a few breaths around one end-exhale level."""

    cells: np.ndarray  # (n, cells) binned pixels
    times: np.ndarray
    carried: np.ndarray  # (n, 2) as in `Embedded`
    exhale: float  # amplitude


@dataclass(frozen=True, eq=False, repr=False)
class View:
    """One view's training frames, their places in the embedding, and how to project new ones."""

    clip: Clip
    embedded: Embedded
    calibration: Calibration
    usable: np.ndarray  # (T,) neither a repeat nor an outlier, so fit to be a match
    landmarks: np.ndarray  # (L,) the training frames from which a new frame is rebuilt
    coordinates: np.ndarray  # (T, 2)
    direction: np.ndarray  # in which tissue moves as the amplitude grows, along the frame's axes
    millimetres: float | None  # displacement per unit of amplitude, where spacing is known
    polarity: Polarity
    quality: float  # 0 to 1
    doubt: Doubt | None  # where the polarity is unknown
    steady: tuple[int, int]  # (start, stop): the frames of the clip that it was learned from
    exhale: float  # the amplitude of a typical end-exhale in those frames
    untied: str = ""  # why it has lost the zero of the view that it replaced, until a recentre
    growth: tuple[Extension, ...] = ()  # the newest last
    # How far the patient lies in these frames from where the zero was set:
    settled: float = 0.0  # breaths, at end-exhale
    shifted: tuple[float, ...] = (0.0, 0.0, 0.0)  # pixels, as a whole

    @cached_property
    def identity(self) -> bytes:
        """A digest of what its coordinates mean. Growing does not change it."""
        return hashlib.blake2b(self.coordinates.tobytes() + self.clip.times.tobytes()).digest()

    @property
    def amplitude(self) -> np.ndarray:
        return self.coordinates[:, 0]

    @property
    def decided(self) -> bool:
        """Whether it is known which end of the breath is inhale."""
        return self.polarity != Polarity.UNKNOWN

    @property
    def exhales(self) -> list[float]:
        """The amplitude of end-exhale in the training window, and then in each extension."""
        return [self.exhale, *(part.exhale for part in self.growth)]

    def depth_of(self, shift: np.ndarray) -> float:
        """The amplitude that tissue gains when the whole patient moves by so many pixels."""
        if not (self.clip.spacing and self.millimetres):
            return 0.0
        axes = len(self.direction)
        along = shift[-axes:] * self.clip.spacing[-axes:] @ self.direction
        return float(along / np.linalg.norm(self.direction) / self.millimetres)

    def mapped(self, sign: float, offset: float) -> "View":
        """The view with  sign a + offset  for each amplitude a. A flip must calibrate it again."""

        def moved(coordinates: np.ndarray) -> np.ndarray:
            return sign * coordinates + [offset, 0]

        embedded, calibration = self.embedded, self.calibration
        times, trace = calibration.trace
        return replace(
            self,
            coordinates=moved(self.coordinates),
            direction=sign * self.direction,
            exhale=sign * self.exhale + offset,
            settled=self.exhale + offset if sign > 0 else 0.0,
            shifted=View.shifted,
            embedded=embedded._replace(
                carried=moved(embedded.carried), ends=embedded.ends.mapped(sign, offset)
            ),
            calibration=calibration._replace(
                span=sign * calibration.span + offset,
                trace=np.array([times, sign * trace + offset]),
            ),
            growth=tuple(
                part._replace(carried=moved(part.carried), exhale=sign * part.exhale + offset)
                for part in self.growth
            ),
        )

    def steady_part(self) -> "View":
        """The view without the frames in which the probe or the patient moved."""
        start, stop = self.steady
        return replace(
            self,
            clip=self.clip.part(start, stop),
            usable=self.usable[start:stop],
            landmarks=self.landmarks - start,
            coordinates=self.coordinates[start:stop],
            steady=(0, stop - start),
        )
