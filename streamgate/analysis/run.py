"""What `analyse` goes through: a scan gated as if it came live, or a recorded run gated again."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from streamgate.analysis.events import Event, in_words
from streamgate.analysis.rerun import Watch, ignore, rerun, settings_of
from streamgate.data import Clip, InputError, Result
from streamgate.data.placing import how_misplaced, sway_of
from streamgate.files.recording import entries
from streamgate.files.series import log
from streamgate.gating.gate import Gate
from streamgate.gating.rules import AmplitudeWindow, Rule, TargetWindow
from streamgate.reference.model import Reference


def known_to(reference: Reference, clips: Mapping[str, Clip]) -> dict[str, Clip]:
    """The clips under a saved reference's names for them. It must know at least one."""
    if len(clips) == len(reference.views) == 1:  # a lone view is named after its file
        clips = dict(zip(reference.views, clips.values(), strict=True))
    if not clips.keys() & reference.views.keys():
        raise InputError(
            f"the scan's views {list(clips)} are not the reference's {list(reference.views)}"
        )
    if unknown := [view for view in clips if view not in reference.views]:
        log.warning("skipped the views that the reference lacks: %s", unknown)
    for view in (view for view in clips if view in reference.views):
        learned = reference.views[view].clip
        if how := how_misplaced(learned, clips[view], sway_of(learned)):
            raise InputError(f"view {view!r} is not as the reference has it: {how}; fit it anew")
    return dict(clips)


def gate_clips(
    reference: Reference,
    clips: Mapping[str, Clip],
    *,
    latency: float = 0.0,
    rule: Rule | None = None,
    watch: Watch = ignore,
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
            result = gate.process(view, pixels := clip.frames[index], float(times[place]))
            result.seq = index if clip.seq is None else int(clip.seq[index])
            watch(result, pixels)
            yield result


@dataclass
class Run:
    count: int  # of results
    views: list[str]  # that can be matched to
    targets: list[str]
    latency: float
    rule: Rule | None  # None where it changed on the way
    events: list[Event] = field(default_factory=list)
    left_out: dict[str, str] = field(default_factory=dict)  # {view of the scan: why}
    settings: dict[str, Any] = field(default_factory=dict)  # of a recorded run
    clocks: dict[str, str | None] = field(default_factory=dict)  # by view
    watch: Watch = ignore
    results: Iterator[Result] = field(init=False)
    reference: Reference = field(init=False)  # that of the newest result

    @property
    def learned(self) -> bool:
        """Whether there is a `reference` yet. A recorded run may start by training."""
        return hasattr(self, "reference")

    @classmethod
    def of_scan(
        cls, reference: Reference, clips: Mapping[str, Clip], latency: float, rule: Rule
    ) -> "Run":
        left_out = {view: "the reference lacks it" for view in clips if view not in reference.views}
        clips = {view: clip for view, clip in clips.items() if view in reference.views}
        if isinstance(rule, TargetWindow) and (fault := Gate(reference, rule=rule).rule_fault):
            raise InputError(f"{fault.detail}; see --target and --margin")
        count = sum(map(len, clips.values()))
        run = cls(count, list(reference.views), list(reference.targets), latency, rule)
        run.reference, run.left_out = reference, left_out
        run.clocks = {view: clip.clock for view, clip in clips.items()}

        def results() -> Iterator[Result]:
            yield from gate_clips(reference, clips, latency=latency, rule=rule, watch=run.watch)

        run.results = results()
        return run

    @classmethod
    def of_recording(cls, path: Path) -> "Run | None":
        """None where the recording holds only frames, or ended before anything was learned."""
        views: dict[str, None] = {}
        targets: dict[str, None] = {}
        times: dict[str, float] = {}
        clocks: dict[str, str | None] = {}
        count, settings, steady, events, retrained = 0, {}, True, [], set()
        for kind, message, _ in entries(path):
            count += kind == "result"
            if kind == "frame":
                times.pop(message["view"], None)
                times[message["view"]] = message["time"]
                clocks[message["view"]] = message.get("clock")
            elif kind == "config" and message["gated"]:
                settings = message
            elif kind == "reference":
                views |= dict.fromkeys(message.get("views", ()))
                targets |= dict.fromkeys(message.get("targets", ()))
            elif kind == "event" and message["kind"] == "fit":
                retrained = views.keys() & message["views"]
            elif kind == "event" and (words := in_words(message, retrained)):
                events.append(Event(*words, count, dict(times)))
                steady &= message["kind"] != "rule"
        if not (settings and views):
            return None
        config = settings_of(settings)
        rule = config.rule if steady else None
        run = cls(count, list(views), list(targets), config.latency, rule, events, clocks=clocks)
        run.settings = {
            name: getattr(config, name) for name in ("rule", "training", "max_age", "grow")
        }

        def results() -> Iterator[Result]:
            for item in rerun(path, run.watch):
                if isinstance(item, Reference):
                    run.reference = item
                else:
                    yield item

        run.results = results()
        return run
