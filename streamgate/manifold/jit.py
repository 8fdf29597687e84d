"""The one way in which kernels are compiled."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numba


def kernel(function: Callable[..., Any]) -> Any:
    """Compile on first use, and cache on disk where a folder is writable.

    Sums may be reordered, so that they vectorise. NaN and infinity keep their meaning. Python's
    lock is kept: a frame's kernels take microseconds, and getting it back can take far longer.
    Kernels are inlined into their callers. Otherwise a call may bind to another copy, summed in
    another order, and a recording would not repeat its live run to the last bit.
    """
    jit = partial(
        numba.njit, forceinline=True, error_model="numpy", fastmath={"reassoc", "contract"}
    )
    try:
        return jit(function, cache=True)
    except RuntimeError:  # no writable cache folder
        return jit(function)
