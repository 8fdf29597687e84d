"""Each frame's pose, from the transforms between named coordinate frames that PLUS records.

`ImageToReference` is 16 numbers, row by row. It maps (column, row, slice, 1) of an image in PLUS's
own orientation, MFA, to mm.
"""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from streamgate.data.poses import LOST, usual_pose

TRANSFORM = re.compile(r"(?:Seq_Frame(\d+)_)?(\w+?)To([A-Z]\w*?)Transform")
WORLDS = "Reference", "Tracker"  # the first is fixed to the patient or the couch, so it is better
ORIENTATIONS = "UltrasoundImageOrientation", "ultrasound image orientation"
BACKWARDS = "UND"  # along columns, rows and slices: the opposites of marked, far and ascending

Links = dict[tuple[str, str], list[tuple[slice, str]]]  # (from, to): (frames, their field)


def tracked_geometry(header: Mapping[str, Any], shape: tuple[int, ...]) -> dict[str, Any]:
    """`poses` and `spacing` for frames of (T, ...) `shape`, if transforms place the image."""
    if not any("ImageTo" in key or "ToImage" in key for key in header):
        return {}
    links: Links = {}
    for key in header:
        if field := TRANSFORM.fullmatch(key):
            frames = slice(int(field[1]), int(field[1]) + 1) if field[1] else slice(None)
            links.setdefault((field[2], field[3]), []).append((frames, key))
    routes = _routes(links)
    if not (route := next((routes[world] for world in WORLDS if world in routes), None)):
        return {}
    poses = _to_image(header, (1, *shape[1:])[-3:])
    for link, forwards in route:
        matrices = _matrices(header, links[link], shape[0])
        poses = (matrices if forwards else _inverse(matrices)) @ poses
    if (usual := usual_pose(poses)) is None:
        return {}
    return {"poses": poses, "spacing": tuple(np.linalg.norm(usual[:3, 4 - len(shape) : 3], axis=0))}


def _routes(links: Links) -> dict[str, list[tuple[tuple[str, str], bool]]]:
    """To each frame that can be reached from the image, the fewest (link, forwards)."""
    routes: dict[str, list[tuple[tuple[str, str], bool]]] = {"Image": []}
    for here in (reached := ["Image"]):
        for link in links:
            there = link[link[0] == here]
            if here in link and there not in routes:
                routes[there] = [*routes[here], (link, link[0] == here)]
                reached.append(there)
    return routes


def _matrices(header: Mapping[str, Any], fields: list[tuple[slice, str]], count: int) -> np.ndarray:
    matrices = np.tile(LOST, (count, 1, 1))
    for frames, key in fields:
        if header.get(f"{key}Status", "OK").strip().upper() == "OK":
            matrices[frames] = np.array(header[key].split(), float).reshape(4, 4)
    return matrices


def _inverse(matrices: np.ndarray) -> np.ndarray:
    regular = (np.linalg.det(np.nan_to_num(matrices)) != 0)[:, None, None]
    return np.where(regular, np.linalg.inv(np.where(regular, matrices, np.eye(4))), np.nan)


def _to_image(header: Mapping[str, Any], sides: tuple[int, ...]) -> np.ndarray:
    """From (slice, row, column, 1) as they are stored, to PLUS's Image frame."""
    stored = next((header[key].strip().upper() for key in ORIENTATIONS if key in header), "")
    matrix = np.eye(4)[[2, 1, 0, 3]]
    for axis, (letter, backwards) in enumerate(zip(stored, BACKWARDS, strict=False)):
        if letter == backwards:
            matrix[axis] = [*-matrix[axis, :3], sides[2 - axis] - 1]
    return matrix
