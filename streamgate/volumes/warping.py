"""Read or write an image where its tissue has moved to. A 2D image is a volume of one slice."""

from typing import NamedTuple

import numpy as np

from streamgate.manifold.jit import kernel

STILL = np.eye(4)  # the `matrix` of a probe that has not moved
BLOCK = 1024  # places that are worked out together, so that their sums vectorise


class Readings(NamedTuple):
    """N places in an image, each paired with an element of a flat array."""

    places: np.ndarray  # (3, N) float32, in the view's (slice, row, column)
    motion: np.ndarray  # (2, 3, N) float32: pixels that tissue moves per unit of each coordinate
    weights: np.ndarray  # (N,) float32
    targets: np.ndarray  # (N,) uint32 indices into the flat array


@kernel
def _locate(
    readings: Readings,
    matrix: np.ndarray,
    shape: tuple[int, ...],
    start: int,
    corners: np.ndarray,
    parts: np.ndarray,
) -> None:
    """For a block of places: the flat index of the pixel before each, and how far on it lies.

    `matrix` is (3, 6), of (place, 1, both motions). Beyond the image, its edge goes on.
    """
    stop = start + len(corners)
    z, y, x = (
        readings.places[0, start:stop],
        readings.places[1, start:stop],
        readings.places[2, start:stop],
    )
    corners[:] = 0
    for axis in range(3):
        a, b, c, d, e, f = matrix[axis]
        first, second = readings.motion[0, axis, start:stop], readings.motion[1, axis, start:stop]
        side, part = np.int32(shape[axis]), parts[axis]
        last, last_corner = np.float32(side - 1), np.int32(max(shape[axis] - 2, 0))
        for n in range(len(corners)):
            place = a * z[n] + b * y[n] + c * x[n] + d + e * first[n] + f * second[n]
            place = np.float32(0) if not place > 0 else last if place > last else place
            whole = np.minimum(np.int32(place), last_corner)
            corners[n], part[n] = corners[n] * side + whole, place - np.float32(whole)


@kernel
def _bilinear(flat: np.ndarray, at: int, width: int, down: float, right: float) -> float:
    one = np.uint64(1)
    upper = flat[at] + right * (flat[at + one] - flat[at])
    lower = flat[at + width] + right * (flat[at + width + one] - flat[at + width])
    return upper + down * (lower - upper)


@kernel
def _gather(
    image: np.ndarray, readings: Readings, matrix: np.ndarray, share: float, out: np.ndarray
) -> None:
    flat, width, plane = image.ravel(), np.uint64(image.shape[2]), np.uint64(image[0].size)
    corners, parts = np.empty(BLOCK, np.uint32), np.empty((3, BLOCK), np.float32)
    for start in range(0, len(readings.weights), BLOCK):
        weights, targets = readings.weights[start : start + BLOCK], readings.targets[start:]
        _locate(readings, matrix, image.shape, start, corners[: len(weights)], parts)
        for n in range(len(weights)):
            at, down, right = np.uint64(corners[n]), parts[1, n], parts[2, n]
            value = _bilinear(flat, at, width, down, right)
            if len(image) > 1:
                value += parts[0, n] * (_bilinear(flat, at + plane, width, down, right) - value)
            out[targets[n]] += share * weights[n] * value


@kernel
def _scatter(
    values: np.ndarray, readings: Readings, matrix: np.ndarray, share: float, sums: np.ndarray
) -> None:
    shape, flat, one = sums.shape[:3], sums.ravel(), np.float32(1)
    width, plane = np.uint64(2 * shape[2]), np.uint64(2 * shape[1] * shape[2])
    corners, parts = np.empty(BLOCK, np.uint32), np.empty((3, BLOCK), np.float32)
    for start in range(0, len(readings.weights), BLOCK):
        weights, targets = readings.weights[start : start + BLOCK], readings.targets[start:]
        _locate(readings, matrix, shape, start, corners[: len(weights)], parts)
        for n in range(len(weights)):
            value, down, right = values[targets[n]], parts[1, n], parts[2, n]
            for layer in range(min(shape[0], 2)):
                weight = share * weights[n] * (parts[0, n] if layer else one - parts[0, n])
                at = np.uint64(2) * corners[n] + np.uint64(layer) * plane
                _deposit(flat, at, value, weight * (one - down), right)
                _deposit(flat, at + width, value, weight * down, right)


@kernel
def _deposit(flat: np.ndarray, at: int, value: float, weight: float, right: float) -> None:
    after = weight * right
    flat[at] += (weight - after) * value
    flat[at + np.uint64(1)] += weight - after
    flat[at + np.uint64(2)] += after * value
    flat[at + np.uint64(3)] += after


def _matrix(matrix: np.ndarray, step: np.ndarray, zoom: int) -> np.ndarray:
    whole = np.empty((3, 6), np.float32)
    whole[:, :4], whole[:, 4:] = matrix[:3], step
    return whole * np.float32(zoom)


def add_warped(
    image: np.ndarray,
    readings: Readings,
    step: np.ndarray,
    share: float,
    out: np.ndarray,
    matrix: np.ndarray = STILL,
    zoom: int = 1,
) -> None:
    """Add to `out` a `share` of the float32 `image` as it would be `step` further in the breath.

    out[target] += share weight image(zoom (matrix place - step . motion))
    """
    _gather(image, readings, _matrix(matrix, -step, zoom), np.float32(share), out.reshape(-1))


def deposit(
    image: np.ndarray,
    readings: Readings,
    step: np.ndarray,
    share: float,
    sums: np.ndarray,
    zoom: int,
) -> None:
    """Add each pixel of `image` to `sums` where its tissue would be, `step` further in the breath.

    `sums` is (D, H, W, 2): the weighted values, and the weights.
    """
    _scatter(image.reshape(-1), readings, _matrix(STILL, step, zoom), np.float32(share), sums)


def own_readings(inside: np.ndarray, motion: np.ndarray) -> Readings:
    """Of the pixels `inside` an image, to the same pixels of another. `motion` is theirs."""
    places, targets = np.array(inside.nonzero(), np.float32), np.flatnonzero(inside)
    return Readings(places, motion, np.ones(len(targets), np.float32), targets.astype(np.uint32))
