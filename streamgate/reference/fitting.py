"""Learn a reference from training clips, or add views to one."""

from collections.abc import Mapping

import numpy as np

from streamgate.data import Clip, FitError, InputError, Status, check_view_name, limits
from streamgate.manifold import joint, lle
from streamgate.reference import embedding
from streamgate.reference.calibration import calibrate
from streamgate.reference.landmarks import Region
from streamgate.reference.locator import Locator
from streamgate.reference.model import Reference
from streamgate.reference.overlaps import overlaps
from streamgate.reference.polarity import Verdict, decide
from streamgate.reference.view import Doubt, Embedded, Polarity, Projection, View
from streamgate.reference.view_model import ViewModel, fit_view
from streamgate.respiration.filters import correlation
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


def _left_out(model: ViewModel, embedded: Embedded, frames: range) -> np.ndarray:
    """The coordinates of frames outside the steady part, as a live frame would get them."""
    locator, clip = Locator(embedded), model.whole
    found = [locator.locate(np.asarray(clip.frames[i]), float(clip.times[i])) for i in frames]
    return np.reshape(found, (-1, 2))


def _view(model: ViewModel, carried: np.ndarray, verdict: Verdict, method: str) -> View:
    clip, selection, amplitude = model.clip, model.selection, carried[:, 0]
    points = np.ascontiguousarray(model.points[selection.landmarks].T)
    lead_weight = LEAD_WEIGHT if method == "anchored" else 0.0
    projection = Projection(lle.neighbour_count(points), lle.REGULARISER, LEAD_LAG, lead_weight)
    embedded = Embedded(
        selection.grid, model.basis, points, carried[selection.landmarks], projection
    )
    coordinates = carried + np.outer(leads(amplitude, clip.times, LEAD_LAG), [0, lead_weight])
    start, stop, count = model.start, model.start + len(clip), len(model.whole)
    before, after = (_left_out(model, embedded, r) for r in (range(start), range(stop, count)))
    # The embedding is the second witness to the depth that registration measured.
    fidelity = verdict.sign * correlation(amplitude, model.depth.values)
    if fidelity < LEAST_FIDELITY:
        verdict = Verdict(verdict.sign, Polarity.UNKNOWN, Doubt.NO_EVIDENCE)
    return View(
        clip=model.whole,
        embedded=embedded,
        calibration=calibrate(embedded, selection.landmarks, clip, selection.cells),
        usable=np.pad(selection.usable, (start, count - stop)),
        landmarks=start + selection.landmarks,
        coordinates=np.vstack([before, coordinates, after]),
        direction=verdict.sign * model.depth.direction,
        millimetres=float(model.depth.values.std() / amplitude.std()) if clip.spacing else None,
        polarity=verdict.polarity,
        quality=model.quality * max(fidelity, 0),
        doubt=verdict.doubt,
        steady=(start, stop),
    )


def _embed(
    models: list[ViewModel], before: list[View | None], fixed: list[View], method: str
) -> list[View]:
    """Settle the models' polarity, and embed them beside the `fixed` views."""
    clips = [model.clip for model in models] + [view.clip for view in fixed]
    pairs = overlaps(clips, [m.depth.values for m in models] + [view.amplitude for view in fixed])
    verdicts = decide(models, before, fixed, pairs)
    signs = [verdict.sign for verdict in verdicts] + [1.0] * len(fixed)
    turned = [p._replace(correlation=p.correlation * signs[p.a] * signs[p.b]) for p in pairs]
    problem = embedding.Problem(models, verdicts, fixed, [p for p in turned if p.correlation > 0])
    embed = embedding.anchored if method == "anchored" else embedding.self_aligning
    return [_view(*each, method) for each in zip(models, embed(problem), verdicts, strict=True)]


def _learn(
    base: Reference,
    clips: Mapping[str, Clip],
    roi: Mapping[str, Region],
    before: Mapping[str, View],
) -> Reference:
    _check(base, clips, roi)
    models, rejected = {}, {}
    for name, clip in clips.items():
        try:
            models[name] = _fit_view(name, clip, roi.get(name), base.method)
        except FitError as error:
            rejected[name] = error.with_traceback(None)  # which would keep the working arrays alive
    if not models:
        raise next(iter(rejected.values()))
    fixed = [view.steady_part() for name, view in base.views.items() if name not in models]
    views = _embed(list(models.values()), list(map(before.get, models)), fixed, base.method)
    return Reference({**base.views, **dict(zip(models, views, strict=True))}, base.method, rejected)
