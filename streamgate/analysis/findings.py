"""What an analysis found, and its figures in words for the terminal and the report."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from streamgate.analysis.belt import Belt
from streamgate.analysis.events import Event
from streamgate.analysis.timing.comparison import Comparison
from streamgate.analysis.timing.delay import NoDelay
from streamgate.analysis.traces import Trace
from streamgate.data import Clip, Status
from streamgate.gating.checks.polarity import advice
from streamgate.gating.rules import Rule
from streamgate.reference.model import Reference
from streamgate.respiration.breaths import summarise

FEW_BREATHS, FEW_SECONDS = 4, 15.0  # of training; below either, a typical breath is hardly known
Figures = dict[str, tuple[str, str]]  # name: (value, remark)


@dataclass(frozen=True)
class Findings:
    reference: Reference
    traces: Mapping[str, Trace]
    rule: Rule | None = None  # None where it is not known, or changed on the way
    latency: float = 0.0
    belt: Belt | None = None
    events: Sequence[Event] = ()
    skipped: Mapping[str, str] = field(default_factory=dict)  # {view that was not gated: why}
    clips: Mapping[str, Clip] = field(default_factory=dict)  # which sharpen the belt's delay

    @property
    def left_out(self) -> dict[str, str]:
        """{view: why it is not in the reference}."""
        rejected = {view: error.detail for view, error in self.reference.rejected.items()}
        return {**self.skipped, **rejected}

    @cached_property
    def figures(self) -> dict[str, Figures]:
        return {view: self._figures(view, trace) for view, trace in self.traces.items()}

    def _figures(self, view: str, trace: Trace) -> Figures:
        gated, whole, unit = trace.motion(self.latency)
        learned, rate = self.reference.views.get(view), trace.breaths_per_minute
        figures = {
            "Frames": (f"{len(trace.time):,}", f"in {np.ptp(trace.time):.1f} s"),
            "Quality": (
                (f"{learned.quality:.2f}", f"polarity: {learned.polarity}")
                if learned
                else ("none", "not learned")
            ),
            "Trusted": (
                f"{trace.trusted.mean():.1%}",
                ", ".join(f"{count} {status}" for status, count in trace.faults[:2]),
            ),
            "Rate": (f"{rate:.1f}", "breaths a minute") if rate else ("unknown", ""),
            "Duty cycle": (f"{trace.duty_cycle:.0%}", "of frames open"),
            "Residual motion": (
                "unknown" if gated is None else f"{gated:.1f} {unit}",
                "" if whole is None else f"of {whole:.1f} {unit} ungated",
            ),
        }
        if len(drift := trace.drift[np.isfinite(trace.drift)]):
            figures["Drift"] = f"{drift[-1]:+z.1f} mm", "of end-exhale, at the end"
        for name in trace.targets:
            gated, whole = trace.target_motion(name, self.latency)
            figures[f"Target {name}"] = (
                "unknown" if gated is None else f"{gated:.1f} mm",
                f"from its planned place while open (95%), and {whole:.1f} mm ungated",
            )
        return figures | (self._against(self.belt, view) if self.belt else {})

    def _against(self, belt: Belt, view: str) -> Figures:
        compared = Comparison(belt, self.traces[view], self.clips.get(view))
        if (correlation := compared.correlation) is None:
            return {"Belt correlation": ("unknown", "no overlap"), "Delay": ("unknown", "")}
        try:
            seconds, uncertainty, best = compared.delay
        except NoDelay as why:
            return {"Belt correlation": (f"{correlation:.3f}", ""), "Delay": ("unknown", str(why))}
        doubt = f"{'lead' if seconds < 0 else 'lag'}, +/- {1000 * uncertainty:.0f} ms"
        return {
            "Belt correlation": (f"{correlation:.3f}", "opposite in sign" if best < 0 else ""),
            "Delay": (f"{1000 * seconds:+z.0f} ms", f"{doubt}, at r = {best:.3f}"),
        }

    def _cause(self, view: str, status: Status, trace: Trace) -> str:
        learned = self.reference.views.get(view)
        if status == Status.POLARITY_UNKNOWN and learned and not learned.decided:
            return advice(view, learned, "--confirm", "--flip")  # there is no service to command
        return trace.details[status]

    @property
    def notes(self) -> list[str]:
        """Why a view or some of its frames were not trusted."""
        notes = [f"Left out view {view!r}: {why}" for view, why in self.left_out.items()]
        for view, trace in self.traces.items():
            notes += [
                f"{view}: {status} in {count} of {len(trace.time)} frames"
                + (f": {why}" if why else "")
                for status, count in trace.faults
                if status != Status.TRAINING  # every live run starts so
                for why in [self._cause(view, status, trace)]
            ]
        short = [
            name
            for name, view in self.reference.views.items()
            if summarise(view.steady_part().amplitude).number < FEW_BREATHS
            or np.ptp(view.clip.times) < FEW_SECONDS
        ]
        if short:
            notes.append(
                f"{', '.join(short)}: learned from too few breaths to know a typical one, so the "
                "trace and rate are rough; image each view for 30 s or more"
            )
        return notes
