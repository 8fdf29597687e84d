"""Learn a reference from training clips, or add views to one."""

from collections.abc import Mapping

import numpy as np

from streamgate.data import Clip, FitError, InputError, Status, check_view_name, limits
from streamgate.manifold import joint, lle
from streamgate.reference import embedding, polarity
from streamgate.reference.calibration import calibrate
from streamgate.reference.landmarks import Region
from streamgate.reference.model import Reference
from streamgate.reference.overlaps import overlaps
from streamgate.reference.view import UNKNOWN, Embedded, Projection, View
from streamgate.reference.view_model import ViewModel, fit_view
from streamgate.respiration.lead import leads

METHODS = "anchored", "self-aligning"
LEAD_LAG = 0.35  # seconds by which the belly lags the diaphragm
LEAD_WEIGHT = 0.35  # tissue that lags the diaphragm moves about this share as far as it does
LEAST_FIDELITY = 0.5  # correlation of the embedding with the depth, from which it takes its sign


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


def _fit_view(name: str, clip: Clip, roi: Region | None, method: str) -> ViewModel:
    model = fit_view(name, clip, roi)
    # Eigenvectors would only tell the parts of a broken graph apart; an anchor does not mind.
    if method == "self-aligning" and not joint.is_connected(model.weights):
        detail = "the frames fall into groups that look nothing alike; use the default method"
        raise FitError(name, Status.FIT_FAILED, detail)
    return model


def _view(model: ViewModel, carried: np.ndarray, verdict: polarity.Verdict, method: str) -> View:
    sign, evidence = verdict
    clip, amplitude, depth = model.clip, carried[:, 0], sign * model.breath.depth
    points = np.ascontiguousarray(model.points[model.landmarks].T)
    lead_weight = LEAD_WEIGHT if method == "anchored" else 0.0
    projection = Projection(lle.neighbour_count(points), lle.REGULARISER, LEAD_LAG, lead_weight)
    embedded = Embedded(model.grid, model.basis, points, carried[model.landmarks], projection)
    fidelity = np.corrcoef(amplitude, depth)[0, 1]
    return View(
        clip=clip,
        embedded=embedded,
        calibration=calibrate(embedded, model.landmarks, model.cells, clip.times),
        usable=model.usable,
        landmarks=model.landmarks,
        coordinates=carried + np.outer(leads(amplitude, clip.times, LEAD_LAG), [0, lead_weight]),
        direction=sign * model.breath.direction,
        millimetres=float(depth.std() / amplitude.std()) if clip.spacing else None,
        polarity=evidence if fidelity > LEAST_FIDELITY else UNKNOWN,
        quality=model.quality * max(float(fidelity), 0),
    )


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
            learned[name] = _fit_view(name, clip, roi.get(name), base.method)
        except FitError as error:
            rejected[name] = error.with_traceback(None)  # which would keep the working arrays alive
    if not learned:
        raise next(iter(rejected.values()))

    models = list(learned.values())
    fixed = [view for name, view in base.views.items() if name not in learned]
    every_clip = [s.clip for s in models] + [view.clip for view in fixed]
    pairs = overlaps(every_clip, [s.breath.depth for s in models] + [v.amplitude for v in fixed])
    verdicts = polarity.decide(models, [before.get(name) for name in learned], fixed, pairs)
    signs = [sign for sign, _ in verdicts] + [1.0] * len(fixed)
    turned = [p._replace(correlation=p.correlation * signs[p.a] * signs[p.b]) for p in pairs]
    problem = embedding.Problem(
        models,
        depths=[sign * s.breath.depth for s, (sign, _) in zip(models, verdicts, strict=True)],
        polarities=[evidence for _, evidence in verdicts],
        fixed=fixed,
        overlaps=[pair for pair in turned if pair.correlation > 0],
    )
    embed = embedding.anchored if base.method == "anchored" else embedding.self_aligning
    views = {
        name: _view(model, carried, verdict, base.method)
        for (name, model), carried, verdict in zip(
            learned.items(), embed(problem), verdicts, strict=True
        )
    }
    return Reference({**base.views, **views}, base.method, rejected)
