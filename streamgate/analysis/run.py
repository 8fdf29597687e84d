"""What `analyse` goes through: a scan gated as if it came live, or a recorded run gated again."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from streamgate.analysis.rerun import rerun, settings_of
from streamgate.data import Clip, InputError, Result
from streamgate.files.recording import entries
from streamgate.files.series import log
from streamgate.gating.gate import Gate
from streamgate.gating.rules import AmplitudeWindow, Rule, TargetWindow
from streamgate.reference.model import Reference


def known_to(reference: Reference, clips: Mapping[str, Clip]) -> dict[str, Clip]:
    """The clips that a saved reference can gate, under its names for them."""
    if len(clips) == len(reference.views) == 1:  # a lone view is named after its file
        return dict(zip(reference.views, clips.values(), strict=True))
    known = {view: clip for view, clip in clips.items() if view in reference.views}
    if not known:
        raise InputError(
            f"the scan's views {list(clips)} are not the reference's {list(reference.views)}"
        )
    if unknown := [view for view in clips if view not in known]:
        log.warning("skipped the views that the reference lacks: %s", unknown)
    return known


def gate_clips(
    reference: Reference,
    clips: Mapping[str, Clip],
    *,
    latency: float = 0.0,
    rule: Rule | None = None,
) -> Iterator[Result]:
    """A result for each frame, in time order. Views share a gate only where they share a clock."""
    together = defaultdict(list)
    for view, clip in clips.items():
        together[clip.clock or (view,)].append(view)
    for views in together.values():
        gate = Gate(reference, latency, rule=rule or AmplitudeWindow())
        times = np.concatenate([clips[view].times for view in views])
        owners = np.repeat(np.arange(len(views)), [len(clips[view]) for view in views])
        indices = np.concatenate([np.arange(len(clips[view])) for view in views])
        for place in np.argsort(times, kind="stable"):
            clip, index = clips[view := views[owners[place]]], int(indices[place])
            result = gate.process(view, clip.frames[index], float(times[place]))
            result.seq = index if clip.seq is None else int(clip.seq[index])
            yield result


@dataclass
class Run:
    count: int  # of results
    views: list[str]  # that can be matched to
    targets: list[str]
    latency: float
    rule: Rule | None  # None where it changed on the way
    recentres: list[str] = field(default_factory=list)  # in words
    results: Iterator[Result] = field(init=False)
    reference: Reference = field(init=False)  # the last, once `results` has been gone through

    @classmethod
    def of_scan(
        cls, reference: Reference, clips: Mapping[str, Clip], latency: float, rule: Rule
    ) -> "Run":
        clips = {view: clip for view, clip in clips.items() if view in reference.views}
        if isinstance(rule, TargetWindow) and (fault := Gate(reference, rule=rule).rule_fault):
            raise InputError(f"{fault.detail}; see --target and --margin")
        count = sum(map(len, clips.values()))
        run = cls(count, list(reference.views), list(reference.targets), latency, rule)
        run.reference = reference
        run.results = gate_clips(reference, clips, latency=latency, rule=rule)
        return run

    @classmethod
    def of_recording(cls, path: Path) -> "Run | None":
        """None where the recording holds only frames, or ended before anything was learned."""
        views: dict[str, None] = {}
        targets: dict[str, None] = {}
        count, settings, steady, recentres = 0, {}, True, []
        for kind, message, _ in entries(path):
            count += kind == "result"
            if kind == "config" and message["gated"]:
                settings = message
            elif kind == "reference":
                views |= dict.fromkeys(message.get("views", ()))
                targets |= dict.fromkeys(message.get("targets", ()))
            elif kind == "event" and message["kind"] == "recentre":
                recentres.append(f"Recentred after {count} results. {message['detail']}")
            elif kind == "event" and message["kind"] == "rule":
                steady = False
        if not (settings and views):
            return None
        config = settings_of(settings)
        rule = config.rule if steady else None
        run = cls(count, list(views), list(targets), config.latency, rule, recentres)

        def results() -> Iterator[Result]:
            for item in rerun(path):
                if isinstance(item, Reference):
                    run.reference = item
                else:
                    yield item

        run.results = results()
        return run
