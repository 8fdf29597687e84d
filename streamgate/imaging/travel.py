"""How far a patch of tissue travels in a breath, whatever stands still in front of it.

A rib's shadow or a sector's edge would hold a match in place. Both cancel in the difference between
two depths of breath, and that difference travels with the tissue.
"""

from collections.abc import Sequence

import numpy as np
from scipy import fft

from streamgate.imaging import patch, template

LEVELS, SPAN = 9, (2, 97)  # depths that are compared, between these percentiles
ALIKE = 0.5  # correlation from which one difference is the next one, moved
LEAST_STEPS = 3  # that must be so, or nothing is known to move
APART = 2  # levels; neighbouring changes share a picture, and so its noise
RIDGE = 0.01  # what moves by less than about a tenth of its own size is shared between the layers


class Changes:
    """What changes from each depth of breath to the next, around the tissue that lies at `place`
    at the amplitude `depth`. Its cells are those `inside` a patch of this `layout`.
    """

    def __init__(
        self,
        frames: Sequence[np.ndarray],
        amplitude: np.ndarray,
        layout: np.ndarray,
        inside: np.ndarray,
        place: np.ndarray,
        depth: float,
    ) -> None:
        self._layout, self._inside, self._place = layout, inside, place
        low, high = np.percentile(amplitude, SPAN).tolist()
        pictures, sums = np.zeros((LEVELS, *frames[0].shape), np.float32), np.zeros((LEVELS, 2))
        for frame, own in zip(frames, amplitude.tolist(), strict=True):
            if 0 <= (level := round((own - low) / (high - low) * (LEVELS - 1))) < LEVELS:
                pictures[level] += frame
                sums[level] += 1, own
        seen = sums[:, 0] > 0
        pictures, levels = pictures[seen], sums[seen, 1] / sums[seen, 0]
        brightness = abs(pictures).mean((1, 2, 3), keepdims=True) + np.float32(1e-20)
        self._pictures, self._depths = pictures / brightness, levels - depth
        self._changes = list(np.diff(self._pictures, axis=0))
        self._levels = (levels[1:] + levels[:-1]) / 2 - depth

    def travel(self) -> np.ndarray:
        """Pixels per breath, and 0 where nothing is seen to move."""
        changes, levels, layout, speeds = self._changes, self._levels, self._layout, []
        for way, stop in (1, len(levels) - 1), (-1, 0):
            at = self._place[None]
            for k in range(int(np.argmin(abs(levels))), stop, way):  # outwards, on the same tissue
                look = template.track([changes[k]], layout, None, at).samples
                model = template.make_patch(layout, self._inside, look).model
                found = template.track([changes[k + way]], layout, model, at)
                if found.correlations[0] >= ALIKE:
                    speeds.append((found.places - at)[0] / (levels[k + way] - levels[k]))
                    at = found.places
        return np.median(speeds, 0) if len(speeds) >= LEAST_STEPS else np.zeros(3)

    def coherence(self, travel: np.ndarray) -> float:
        """The mean correlation of changes that are APART, if the tissue travels so far."""
        places = self._place + np.outer(self._levels, travel)
        samples = template.track(self._changes, self._layout, None, places).samples[:, self._inside]
        samples -= samples.mean(1, keepdims=True)
        samples /= np.linalg.norm(samples, axis=1, keepdims=True) + 1e-20
        return float((samples[APART:] * samples[:-APART]).sum() / max(len(samples) - APART, 1))

    def still_layer(self, travel: np.ndarray) -> np.ndarray:
        """The pixels of a StillLayer. Each picture is that layer, plus tissue that travels so far.

        Moving is a turn of phase, so each spatial frequency is one small least-squares fit.
        """
        shape, axes = self._pictures.shape[1:], (1, 2, 3)
        spectra = fft.rfftn(self._pictures, axes=axes)
        waves = np.ix_(*map(fft.fftfreq, shape[:2]), fft.rfftfreq(shape[2]))
        phase = sum(wave * along for wave, along in zip(waves, travel, strict=True))
        turns = np.exp(-2j * np.pi * np.multiply.outer(self._depths, phase)).astype(np.complex64)
        both, tissue = turns.mean(0), (spectra * turns.conj()).mean(0)
        still = ((1 + RIDGE) * spectra.mean(0) - both * tissue) / (
            (1 + RIDGE) ** 2 - abs(both) ** 2
        )
        still[0, 0, 0] = 0
        box = np.empty(patch.box_shape(self._layout), np.float32)
        patch.gather(self._pictures.mean(0), self._layout, self._place.copy(), box)
        brightness = box.mean() / self._layout[patch.STEP].prod()
        return np.ascontiguousarray(fft.irfftn(still, shape) / (brightness or 1), np.float32)
