"""Learn a reference from training clips, or add views to one."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from streamgate import limits
from streamgate.data import Clip, check_view_name
from streamgate.errors import FitError, InputError
from streamgate.gating import embedding, polarity
from streamgate.gating.calibration import calibrate
from streamgate.gating.intake import Region
from streamgate.gating.pairing import overlaps
from streamgate.gating.reference import UNKNOWN, Reference, View
from streamgate.gating.study import Study, study
from streamgate.manifold import joint
from streamgate.manifold.project import leads
from streamgate.status import Status

METHODS = "anchored", "self-aligning"


def fit(
    clips: Mapping[str, Clip],
    *,
    method: str = "anchored",
    roi: Mapping[str, Region] | None = None,
    previous: Reference | None = None,
) -> Reference:
    """Learn one joint embedding of all `clips`, by view name.

    `roi` limits a view to a (start, stop) in pixels along each axis. `previous` is a reference
    that this one replaces; it settles the polarity of views that have no `inhale`.

    A view that cannot be learned is left out, with its FitError in the result's `rejected`.
    Where none can be learned, the first of those errors is raised.
    """
    if method not in METHODS:
        raise InputError(f"method is {' or '.join(map(repr, METHODS))}, not {method!r}")
    return _learn(Reference({}, method), clips, roi or {}, previous.views if previous else {})


def join(
    reference: Reference, clips: Mapping[str, Clip], *, roi: Mapping[str, Region] | None = None
) -> Reference:
    """A reference with `clips` added, or learned anew. Its other views stay exactly as they are."""
    return _learn(reference, clips, roi or {}, reference.views)


def _check(base: Reference, clips: Mapping[str, Clip], roi: Mapping[str, Region]) -> None:
    if not (
        isinstance(clips, Mapping) and clips and all(isinstance(c, Clip) for c in clips.values())
    ):
        raise InputError(
            'give one or more clips by view name, as in {"liver": Clip(frames, times)}'
        )
    if len({*base.views, *map(check_view_name, clips)}) > limits.MAX_VIEWS:
        raise InputError(f"a reference holds at most {limits.MAX_VIEWS} views")
    if strays := [name for name in roi if name not in clips and name not in base.views]:
        raise InputError(f"roi names the view {strays[0]!r}, but the views are {list(clips)}")


def _study(name: str, clip: Clip, roi: Region | None, method: str) -> Study:
    studied = study(name, clip, roi)
    # Eigenvectors would only tell the parts of a broken graph apart; an anchor does not mind.
    if method == "self-aligning" and not joint.is_connected(studied.weights):
        detail = "the frames fall into groups that look nothing alike; use the default method"
        raise FitError(name, Status.FIT_FAILED, detail)
    return studied


def _view(studied: Study, carried: np.ndarray, verdict: polarity.Verdict, method: str) -> View:
    sign, evidence = verdict
    clip, amplitude, depth = studied.clip, carried[:, 0], sign * studied.breath.depth
    lead_weight = embedding.LEAD_WEIGHT if method == "anchored" else 0.0
    fidelity = np.corrcoef(amplitude, depth)[0, 1]
    view = View(
        clip=clip,
        grid=studied.grid,
        basis=studied.basis,
        usable=studied.usable,
        landmarks=studied.landmarks,
        points=np.ascontiguousarray(studied.points[studied.landmarks].T),
        carried=carried[studied.landmarks],
        lead_weight=lead_weight,
        coordinates=carried + np.outer(leads(amplitude, clip.times), [0, lead_weight]),
        direction=sign * studied.breath.direction,
        millimetres=float(depth.std() / amplitude.std()) if clip.spacing else None,
        polarity=evidence if fidelity > 0.5 else UNKNOWN,
        quality=studied.quality * max(float(fidelity), 0),
    )
    return replace(view, calibration=calibrate(view, studied.cells))


def _learn(
    base: Reference,
    clips: Mapping[str, Clip],
    roi: Mapping[str, Region],
    before: Mapping[str, View],
) -> Reference:
    _check(base, clips, roi)
    learned, rejected = {}, {}
    for name, clip in clips.items():
        try:
            learned[name] = _study(name, clip, roi.get(name), base.method)
        except FitError as error:
            rejected[name] = error.with_traceback(None)  # which would keep the working arrays alive
    if not learned:
        raise next(iter(rejected.values()))

    studies = list(learned.values())
    fixed = [view for name, view in base.views.items() if name not in learned]
    every_clip = [s.clip for s in studies] + [view.clip for view in fixed]
    pairs = overlaps(every_clip, [s.breath.depth for s in studies] + [v.amplitude for v in fixed])
    verdicts = polarity.decide(studies, [before.get(name) for name in learned], fixed, pairs)
    signs = [sign for sign, _ in verdicts] + [1.0] * len(fixed)
    turned = [p._replace(correlation=p.correlation * signs[p.a] * signs[p.b]) for p in pairs]
    problem = embedding.Problem(
        studies,
        depths=[sign * s.breath.depth for s, (sign, _) in zip(studies, verdicts, strict=True)],
        polarities=[evidence for _, evidence in verdicts],
        fixed=fixed,
        overlaps=[pair for pair in turned if pair.correlation > 0],
    )
    embed = embedding.anchored if base.method == "anchored" else embedding.self_aligning
    views = {
        name: _view(studied, carried, verdict, base.method)
        for (name, studied), carried, verdict in zip(
            learned.items(), embed(problem), verdicts, strict=True
        )
    }
    return Reference({**base.views, **views}, base.method, rejected)
