"""A Target in the `mark` request of docs/wire.md. A mask goes as the edges of its runs."""

from typing import Annotated, Any, Literal

import msgspec
import numpy as np

from streamgate.data import InputError, Target, check_layout

MAX_REQUEST_BYTES = 2**22  # a mask of some 400,000 runs


class _Mask(msgspec.Struct):
    shape: tuple[int, ...]
    edges: list[Annotated[int, msgspec.Meta(ge=0)]]  # in C order: where it turns on, off, on...


class _Target(msgspec.Struct, forbid_unknown_fields=True):
    view: str
    point: tuple[float, ...] | None = None
    frame: int | Literal["exhale"] = Target.frame
    radius: float = Target.radius
    mask: _Mask | None = None


def encode_target(target: Target) -> dict[str, Any]:
    mask = None
    if target.mask is not None:
        edges = np.flatnonzero(np.diff(target.mask.ravel(), prepend=False))
        mask = _Mask(target.mask.shape, edges.tolist())
    return msgspec.to_builtins(
        _Target(target.view, target.point, target.frame, target.radius, mask)
    )


def decode_target(message: Any) -> Target:
    try:
        sent = msgspec.convert(message, _Target, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(f"target: {error}".replace("`$.", "`")) from None
    mask = None
    if sent.mask:
        check_layout(sent.mask.shape, np.dtype(bool))
        turns = np.zeros(np.prod(sent.mask.shape) + 1, bool)
        if max(sent.mask.edges, default=0) >= len(turns):
            raise InputError(f"the mask's edges lie beyond its shape of {sent.mask.shape}")
        turns[sent.mask.edges] = True
        mask = np.logical_xor.accumulate(turns[:-1]).reshape(sent.mask.shape)
    return Target(sent.view, sent.point, sent.frame, sent.radius, mask)
