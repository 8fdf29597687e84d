"""`streamgate latency`."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import numpy as np
import typer

from streamgate.analysis.belt import Belt
from streamgate.cli.belt_options import BeltColumn, BeltStart
from streamgate.cli.groups import with_groups
from streamgate.cli.learning import Learning
from streamgate.cli.progress import progress, step
from streamgate.cli.scan_options import Scans
from streamgate.data import InputError
from streamgate.files.detect import is_recording
from streamgate.gating.rules import AmplitudeWindow

if TYPE_CHECKING:
    from streamgate.analysis.timing.latency import Latency


@with_groups
def command(
    scans: Scans,
    trace: Annotated[
        Path,
        typer.Argument(
            metavar="TRACE",
            help="The true motion, on the same clock: CSV, .resp, .vxp or BIDS.",
            show_default=False,
        ),
    ],
    learning: Learning,
    extra: Annotated[
        float, typer.Option(metavar="SECONDS", help="From the gate's decision to its effect.")
    ] = 0.0,
    within: Annotated[
        float | None,
        typer.Option(
            metavar="SECONDS",
            help="For motion that repeats exactly: the delay is known to be less than this.",
        ),
    ] = None,
    belt_column: BeltColumn = None,
    belt_start: BeltStart = None,
) -> None:
    """Measure the delay from true motion to the gate, from a recording and another trace."""
    belt = Belt.read(trace, belt_column)
    # These bring numba, which --help and a wrong option need not wait for.
    from streamgate.analysis.run import Run
    from streamgate.analysis.timing.clocks import arrival_offsets, on_one_clock
    from streamgate.analysis.timing.latency import measure
    from streamgate.analysis.traces import collect
    from streamgate.cli.compiling import compile_notice
    from streamgate.gating.gate import MAX_LATENCY

    if not (0 <= extra <= MAX_LATENCY and (within is None or 0 < within <= MAX_LATENCY)):
        raise InputError(f"--extra and --within are in seconds, up to {MAX_LATENCY:g}")
    recording = scans.paths[0] if len(scans.paths) == 1 and is_recording(scans.paths[0]) else None
    with progress() as track, compile_notice():
        clips = scans.read(track)
        offsets = arrival_offsets(recording) if recording else {}
        belt, timings = on_one_clock(belt, clips, offsets, belt_start)
        as_it_ran = scans == Scans(scans.paths) and learning == Learning()
        live = Run.of_recording(recording) if recording and as_it_ran else None
        run = live or Run.of_scan(*learning.learn(clips, None, track), 0.0, AmplitudeWindow())
        traces = collect(track(run.results, "Gating", run.count), run.views)
        with step(track, "Comparing"):
            found = measure(belt, timings, traces, clips, run.rule, extra=extra, within=within)
    whose = "as it ran" if live else "gated afresh in the default window"
    typer.echo("\n".join(_lines(found, f"{whose}, with latency = {run.latency:g}")))
    if any(timings[view].transit is None for view in found.views):
        typer.echo(
            "The frames' times are not on the service's clock, so the usual time from a frame's "
            "stamp to the service is not counted: add it to --extra."
        )
    if found.setting > MAX_LATENCY:
        raise InputError(f"the gate forecasts at most {MAX_LATENCY:g} s, so shorten the delay")


def _lines(found: "Latency", gate: str) -> Iterator[str]:
    def row(name: str, seconds: float, remark: str, sign: str = "") -> str:
        return f"  {name:<17}{1000 * seconds:>{sign}z6.0f} ms  {remark}"

    for view, (delay, age) in found.views.items():
        yield view
        doubt = f"+/- {1000 * delay.uncertainty:.0f} ms (95%), at r = {delay.correlation:.3f}"
        yield row("Delay", delay.seconds, doubt)
        if round(1000 * age):
            yield row("Already forecast", age, "of it: the frames' age and the view's delay")
    for view, why in found.refused.items():
        yield f"{view}\n  No delay: {why}"
    yield f"The gate, {gate}"
    yield row("Between frames", found.wait, "for which a decision has stood, on average")
    yield row("Equipment", found.extra, "from --extra")
    for name, late in ("Opens late by", found.opening), ("Closes late by", found.closing):
        if len(late):
            low, middle, high = np.percentile(late, (5, 50, 95))
            spread = f"from {1000 * low:+z.0f} to {1000 * high:+z.0f} in 90% of {len(late)} breaths"
            yield row(name, middle, spread, "+")
    if not len(found.opening):
        yield "  Its edges are unknown: it never opened, its rule changed, or that has no edge."
    yield f"Set latency = {found.setting:.3f}"
    for view, seconds in found.slower.items():
        yield f"Add {seconds:.3f} to the delay of view {view!r}, which is slower than the others"
