"""Learn a reference from training clips, or add views to one."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from streamgate.data import Clip, check_view_name
from streamgate.errors import FitError
from streamgate.gating.calibration import calibrate
from streamgate.gating.reference import Reference, View
from streamgate.gating.study import Region, study
from streamgate.manifold import joint
from streamgate.manifold.project import follow

METHODS = "anchored", "self-aligning"


def fit(
    clips: Mapping[str, Clip],
    *,
    method: str = "anchored",
    roi: Mapping[str, Region] | None = None,
    previous: Reference | None = None,
) -> Reference:
    return join(Reference({}, method), clips, roi=roi)


def join(
    reference: Reference, clips: Mapping[str, Clip], *, roi: Mapping[str, Region] | None = None
) -> Reference:
    views, rejected = dict(reference.views), {}
    for name, clip in clips.items():
        try:
            s = study(check_view_name(name), clip, (roi or {}).get(name))
        except FitError as error:
            rejected[name] = error
            continue
        depth = s.depth if clip.inhale or s.depth.mean() > np.median(s.depth) else -s.depth
        low, high = np.percentile(depth, [10, 95])
        anchor = np.c_[(depth - low) / (high - low), 0 * depth]
        v = joint.anchored(joint.cost_root([s.weights], {}), anchor, 0.05, np.arange(len(clip)))
        memory = np.array([np.nan, 0, 0])
        lead = [follow(memory, a, t) for a, t in zip(v[:, 0], clip.times, strict=True)]
        view = View(
            clip,
            s.grid,
            s.basis,
            s.landmarks,
            np.ascontiguousarray(s.points[s.landmarks].T),
            v[s.landmarks],
            0.35,
            v + np.outer(lead, [0, 0.35]),
            float(high - low) if clip.spacing else None,
            "inhale" if clip.inhale else "dwell",
            s.quality,
        )
        views[name] = replace(view, calibration=calibrate(view, s.cells))
    if len(rejected) == len(clips):
        raise next(iter(rejected.values()))
    return Reference(views, reference.method, rejected)
