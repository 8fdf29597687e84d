"""Gaussian smoothing of small grids."""

from functools import lru_cache

import numpy as np


@lru_cache
def _gaussian(size: int, sigma: float) -> np.ndarray:
    """Row i holds the weights of output i. Edges are mirrored, so the matrix is symmetric."""
    i = np.arange(size)
    mirrors = i, -1 - i, 2 * size - 1 - i
    weights = sum(np.exp(-0.5 * ((i[:, None] - j) / sigma) ** 2) for j in mirrors)
    weights = np.where(weights > 1e-4, weights, 0)  # tiny floats slow the products down
    return (weights / weights.sum(1, keepdims=True)).astype(np.float32)


def blur(images: np.ndarray, sigma: float, every: int = 1) -> np.ndarray:
    """Blur (N, D, H, W), and keep one cell in `every` along each axis.

    On grids this small, matrix products are several times faster than a convolution.
    """
    count, depth, height, width = images.shape
    z, y, x = (_gaussian(n, sigma)[(n - 1) % every // 2 :: every] for n in (depth, height, width))
    images = y @ (images.reshape(-1, width) @ x.T).reshape(-1, height, len(x))
    if depth > 1:
        images = z @ images.reshape(count, depth, -1)
    return images.reshape(count, len(z), len(y), len(x))
