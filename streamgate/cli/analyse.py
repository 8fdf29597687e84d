from pathlib import Path
from tempfile import TemporaryFile
from typing import TYPE_CHECKING, Annotated, Any

import typer

from streamgate.analysis.belt import Belt
from streamgate.cli.belt_options import BeltColumn, BeltStart
from streamgate.cli.exporting import Exporting
from streamgate.cli.groups import with_groups
from streamgate.cli.learning import Learning, Training
from streamgate.cli.progress import progress, step
from streamgate.cli.scan_options import Overwrite, Scans, numbers
from streamgate.cli.targeting import Margin, Targeting, margin_rule
from streamgate.data import InputError
from streamgate.files.detect import is_recording
from streamgate.files.outputs import check_free, drafting
from streamgate.files.series import log
from streamgate.gating.rules import AmplitudeWindow, Rule

if TYPE_CHECKING:
    from streamgate.analysis.findings import Findings


@with_groups
def command(
    scans: Scans,
    learning: Learning,
    targeting: Targeting,
    exporting: Exporting,
    margin: Margin = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FOLDER", show_default="SCAN-analysis")
    ] = None,
    overwrite: Overwrite = False,
    belt: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A trace to compare with: CSV, .resp, .vxp or BIDS."),
    ] = None,
    belt_column: BeltColumn = None,
    belt_start: BeltStart = None,
    latency: Annotated[
        float | None,
        typer.Option(
            metavar="SECONDS", help="From a frame to the gate's effect.", show_default="0"
        ),
    ] = None,
    window: Annotated[
        str | None,
        typer.Option(
            metavar="LOW,HIGH", help="Amplitudes that open the gate.", show_default="-0.2,0.3"
        ),
    ] = None,
    reference: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Use a saved reference, and learn nothing.")
    ] = None,
    training: Training = None,
) -> None:
    """Gate a scan from its files, and write each frame's result and a report."""
    folder = output or Path(f"{scans.name}-analysis")
    table, page = folder / "results.csv", folder / "report.html"
    inputs = [*scans.files, *targeting.files, *filter(None, [belt, reference])]
    check_free(table, page, *exporting.paths(folder), overwrite=overwrite, inputs=inputs)
    rule = _rule(window, margin)
    learned_with = training, learning.method, learning.roi, scans.inhale, scans.spacing
    if reference and _any_given(*learned_with):
        raise InputError(
            "--training, --method, --roi, --inhale and --spacing cannot change a --reference"
        )
    if not belt and (belt_column, belt_start) != (None, None):
        raise InputError("--belt-column and --belt-start need --belt")
    signal = Belt.read(belt, belt_column) if belt else None
    settings = latency, window, reference, *learned_with, scans.views, scans.fps, scans.timestamps
    polarity = scans.breathing, learning.confirm, learning.flip
    aims = targeting.target, margin
    more = {"training": training, "belt_column": belt_column, "belt_start": belt_start}
    filed = _filed(scans, learning, targeting, **more, saved_reference=reference and True)
    # These bring numba, which --help and a wrong option need not wait for.
    from streamgate.analysis.findings import Findings
    from streamgate.analysis.results_csv import add_bins, write_csv
    from streamgate.analysis.run import Run, known_to
    from streamgate.analysis.traces import collect
    from streamgate.cli.compiling import compile_notice
    from streamgate.gating.gate import MAX_LATENCY
    from streamgate.monitor.report import page as report
    from streamgate.monitor.report.film import Film
    from streamgate.reference.model import Reference

    if latency and not 0 < latency <= MAX_LATENCY:
        raise InputError(f"--latency is in seconds, from 0 to {MAX_LATENCY:g}, not {latency:g}")
    report.check_installed()
    exporting.check()
    with progress() as track, compile_notice():
        run, clips = None, {}
        if len(scans.paths) == 1 and is_recording(scans.paths[0]):
            if not _any_given(*settings, *polarity, *aims):
                with step(track, "Opening the run"):
                    run = Run.of_recording(scans.paths[0])
            if run is None:
                log.warning("gating the recorded frames afresh, not as a live run did")
        if run is None or signal:
            clips = scans.read(track)
            signal = signal and signal.aligned(clips.values(), belt_start)
        if run is None:
            if reference:
                clips = known_to(learned := Reference.load(reference), clips)
                learned = learning.settle(learned, clips)
            else:
                learned, clips = learning.learn(clips, training, track)
            run = Run.of_scan(targeting.mark(learned), clips, latency or 0.0, rule)
        with (
            drafting(table, overwrite=overwrite) as table_draft,
            drafting(page, overwrite=overwrite) as page_draft,
            TemporaryFile(dir=folder) as rows,
        ):
            run.watch = (film := Film(run)).add
            results = track(run.results, "Gating", run.count)
            results = write_csv(rows, results, run.views, run.targets)
            traces = collect(results, run.views)
            add_bins(rows, table_draft, exporting.frame_bins(run.reference, traces))
            findings = Findings(
                run.reference,
                traces,
                run.rule,
                run.latency,
                signal,
                run.events,
                run.left_out,
                clips,
            )
            title = ", ".join(scans.names[:3]) + ", ..." * (len(scans.names) > 3)
            page_draft.write(report.render(findings, film, title, run.settings | filed).encode())
            written = exporting.write(folder, traces, run.clocks, overwrite, inputs)
    _summarise(findings)
    typer.echo("\n".join([*written, f"Results: {table}", f"Report:  {page}"]))


def _filed(
    scans: Scans, learning: Learning, targeting: Targeting, **more: object
) -> dict[str, Any]:
    """The options that the report lists. None of them is a path, which may name the patient."""
    options = {
        **{name: getattr(scans, name) for name in ("views", "inhale", "spacing", "breathing")},
        **{name: getattr(scans, name) for name in ("fps", "tick", "time_axis")},
        **{name: getattr(learning, name) for name in ("roi", "confirm", "flip")},
        "radius": f"{targeting.radius:g} mm" if targeting.specs else None,
        **more,
    }
    return {name: value for name, value in options.items() if _any_given(value)}


def _any_given(*options: object) -> bool:
    return any(option not in (None, []) for option in options)


def _rule(window: str | None, margin: str | None) -> Rule:
    if margin is not None:
        if window is not None:
            raise InputError("give --window or --margin, not both")
        return margin_rule(margin)
    if window is None:
        return AmplitudeWindow()
    if len(edges := numbers("--window", window, "-0.2,0.3")) != 2:
        raise InputError(f"--window takes two numbers, such as -0.2,0.3, not {window!r}")
    return AmplitudeWindow(*edges)


def _summarise(findings: "Findings") -> None:
    for view, figures in findings.figures.items():
        if len(findings.figures) > 4:
            brief = (f"{name.lower()} {value}" for name, (value, _) in figures.items())
            typer.echo(f"{view}: {', '.join(brief)}")
            continue
        typer.echo(view)
        for name, (value, remark) in figures.items():
            typer.echo(f"  {name:<17}{value:>9}  {remark}".rstrip())
    for event in findings.events:
        typer.echo(f"{event.name} after {event.after} results: {event.detail}")
    for note in findings.notes:
        typer.echo(note)
