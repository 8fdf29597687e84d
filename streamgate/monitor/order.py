"""The order in which the pages list views."""

import re
from collections.abc import Iterable, Mapping

import numpy as np

PARALLEL = 0.99  # cosine between the normals of slices of one stack: within 8 degrees


def in_space(views: Iterable[str], affines: Mapping[str, np.ndarray | None]) -> list[str]:
    """By name, with slice2 before slice10, but parallel slices together and as they lie."""
    stacks: list[tuple[np.ndarray, dict[str, float]]] = []  # (normal, {view: mm along it})
    for view in sorted(views, key=_by_number):
        affine = affines.get(view)
        if affine is None:
            stacks.append((np.zeros(3), {view: 0.0}))
            continue
        normal = np.cross(affine[:3, 1], affine[:3, 2])
        normal /= np.linalg.norm(normal) or 1
        stack = next((stack for stack in stacks if abs(stack[0] @ normal) > PARALLEL), None)
        if stack is None:
            stacks.append(stack := (normal, {}))
        stack[1][view] = float(stack[0] @ affine[:3, 3])
    return [view for _, places in stacks for view in _along(places)]


def _along(places: dict[str, float]) -> list[str]:
    """From the end that the names start nearer to."""
    first, *_, last = [*places.values()] * 2
    return sorted(places, key=places.__getitem__, reverse=first > last)


def _by_number(name: str) -> list[str | int]:
    return [int(part) if i % 2 else part for i, part in enumerate(re.split(r"([0-9]+)", name))]
