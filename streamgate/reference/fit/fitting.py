"""Learn a reference from training clips, or add views to one."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from streamgate.data import Clip, FitError, InputError, Status, check_view_name, limits
from streamgate.imaging.ends import learn_ends
from streamgate.manifold import joint, lle
from streamgate.reference.calibration import calibrate
from streamgate.reference.fit import embedding, tying
from streamgate.reference.fit.landmarks import Region
from streamgate.reference.fit.overlaps import overlaps
from streamgate.reference.fit.polarity import Verdict, decide
from streamgate.reference.fit.view_model import ViewModel, fit_view
from streamgate.reference.locator import Locator
from streamgate.reference.model import Reference, check_reference
from streamgate.reference.targets.relating import carried_over
from streamgate.reference.view import Doubt, Embedded, Polarity, Projection, View
from streamgate.respiration.breaths import summarise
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
    that this one replaces: its zero, scale, polarity and targets are kept.

    A view that cannot be learned is left out, with its FitError in the result's `rejected`.
    Where none can be learned, the first of those errors is raised.
    """
    if method not in METHODS:
        raise InputError(f"method is {' or '.join(map(repr, METHODS))}, not {method!r}")
    empty = Reference({}, method)
    return _learn(empty, clips, roi or {}, previous or empty)


def join(
    reference: Reference,
    clips: Mapping[str, Clip],
    *,
    roi: Mapping[str, Region] | None = None,
    exhale: float = 0.0,
) -> Reference:
    """A reference with `clips` added, or learned anew. Its other views stay exactly as they are.

    So do the zero, the scale and the targets. `exhale` is the amplitude at which the patient now
    rests, as in `Gate.exhale`. It places a new view that nothing else ties to the others.
    """
    return _learn(reference, clips, roi or {}, reference, exhale)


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
    ends = learn_ends(selection.images[selection.landmarks], amplitude[selection.landmarks])
    embedded = Embedded(
        selection.grid, model.basis, points, carried[selection.landmarks], projection, ends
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
        exhale=summarise(amplitude).exhale,
    )


def _embed(
    models: dict[str, ViewModel], previous: Reference, fixed: list[View], method: str, exhale: float
) -> tuple[dict[str, View], dict[str, np.ndarray | None]]:
    """Settle the models' polarity, and embed them beside the `fixed` views, on the old scale.

    Gives the views, and the shift of each one that is tied to a previous view.
    """
    new = list(models.values())
    clips = [model.clip for model in new] + [view.clip for view in fixed]
    pairs = overlaps(clips, [m.depth.values for m in new] + [view.amplitude for view in fixed])
    verdicts = decide(new, list(map(previous.views.get, models)), fixed, pairs)
    signs = [verdict.sign for verdict in verdicts] + [1.0] * len(fixed)
    turned = [p._replace(correlation=p.correlation * signs[p.a] * signs[p.b]) for p in pairs]
    problem = embedding.Problem(
        new, verdicts, fixed, [p for p in turned if p.correlation > 0], exhale
    )
    embed = embedding.anchored if method == "anchored" else embedding.self_aligning
    ties = tying.ties(models, signs, previous.views, alone=not fixed)
    carried, lost = tying.on_old_scale(embed(problem), ties), tying.lost_zeros(ties, fixed, pairs)
    views, shifts = {}, dict[str, np.ndarray | None]()
    for i, (name, tie) in enumerate(zip(models, ties, strict=True)):
        view, shifts[name] = _view(new[i], carried[i], verdicts[i], method), None
        if isinstance(tie, tying.Tie):
            view, shifts[name] = tie.carry(view), tie.shift
        elif any(old.decided for old in previous.views.values()):  # the zero is older than it
            view = replace(view, settled=view.exhale)
        views[name] = replace(view, untied=lost[i])
    return views, shifts


def _learn(
    base: Reference,
    clips: Mapping[str, Clip],
    roi: Mapping[str, Region],
    previous: Reference,
    exhale: float = 0.0,
) -> Reference:
    check_reference(previous)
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
    learned, shifts = _embed(models, previous, fixed, base.method, exhale)
    views = {**base.views, **learned}
    targets = {name: carried_over(old, views, shifts) for name, old in previous.targets.items()}
    return Reference(views, base.method, rejected, targets)
