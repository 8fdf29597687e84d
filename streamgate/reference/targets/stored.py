"""One target as the plain values and arrays of a reference file."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from streamgate.data import InputError
from streamgate.imaging import patch
from streamgate.reference.targets.marked import MarkedTarget, Noise
from streamgate.reference.targets.surrogate import TERMS, Path, Surrogate

_PLACES = "spacing", "marked", "planned", "anchor"


def values(target: MarkedTarget) -> dict[str, Any]:
    """What goes into the JSON header."""
    surrogates = [(view, *own[2:]) for view, own in target.surrogates.items()]
    shape = target.mask.shape
    return {"view": target.view, "stale": target.stale, "shape": shape, "surrogates": surrogates}


def arrays(target: MarkedTarget) -> dict[str, np.ndarray]:
    found = {name: getattr(target, name) for name in _PLACES}
    found |= target.patch._asdict() | target.noise._asdict() | target.path._asdict()
    found |= target.still._asdict() if target.still else {}
    for number, own in enumerate(target.surrogates.values()):
        found |= {f"terms{number}": own.terms, f"weights{number}": own.weights}
    return found | {"mask": np.packbits(target.mask)}


def restore(values: dict[str, Any], arrays: Mapping[str, np.ndarray]) -> MarkedTarget:
    """A missing value or array is a KeyError, and one of a wrong size a ValueError."""

    def array(name: str, *shape: int, dtype: Any = np.float64) -> np.ndarray:
        return np.ascontiguousarray(arrays[name].reshape(shape), dtype)

    layout = array("layout", 3, 3, dtype=np.int64)
    step, half, reach = layout
    if not (step.min() > 0 and (half >= reach).all() and reach.min() >= 0 and reach[1:].all()):
        raise InputError("it is damaged: a target's arrays do not fit together")
    run = patch.run_of(layout)
    bits = np.unpackbits(arrays["mask"])[: int(np.prod(values["shape"]))]
    surrogates = {
        view: Surrogate(
            array(f"terms{number}", 3, TERMS),
            array(f"weights{number}", 3, -1, dtype=np.float32),
            *map(float, numbers),
        )
        for number, (view, *numbers) in enumerate(values["surrogates"])
    }
    still = None
    if "pixels" in arrays:
        depth, height, width = arrays["pixels"].shape
        pixels = array("pixels", max(depth, 1), max(height, 1), max(width, 1), dtype="f4")
        still = patch.StillLayer(pixels, array("corner", 3))
    return MarkedTarget(
        view=values["view"],
        **{name: array(name, 3) for name in _PLACES},
        mask=bits.reshape(values["shape"]).astype(bool),
        patch=patch.Patch(layout, array("model", patch.ROWS, run.stop - run.start, dtype="f4")),
        still=still,
        noise=Noise(
            array("image", 3, 3),
            array("surrogate", 3, 3),
            array("correlations", 2),
            array("slip", 1),
        ),
        path=Path(array("frames", -1, dtype=np.int64), array("places", -1, 3)),
        surrogates=surrogates,
        stale=values["stale"],
    )
