from pathlib import Path
from typing import Annotated

import typer

from streamgate.cli import scan_options
from streamgate.cli.progress import progress, step
from streamgate.files.outputs import check_free, drafting
from streamgate.files.read import scan_name


def command(
    scans: scan_options.Scans,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE", show_default="SCAN-reference.npz"),
    ] = None,
    overwrite: scan_options.Overwrite = False,
    training: scan_options.Training = None,
    method: scan_options.Method = None,
    roi: scan_options.Roi = None,
    views: scan_options.Views = None,
    inhale: scan_options.Inhale = None,
    fps: scan_options.Fps = None,
    timestamps: scan_options.Timestamps = None,
    tick: scan_options.Tick = None,
) -> None:
    """Learn a reference from a scan and save it, for `run` or `analyse` to use."""
    output = output or Path(f"{scan_name(scans[0])}-reference.npz")
    check_free(output, overwrite=overwrite, inputs=scans)
    # These bring numba, which --help and a wrong option need not wait for.
    from streamgate.cli.compiling import compile_notice
    from streamgate.cli.learning import learn

    with progress() as track, compile_notice():
        clips = scan_options.load_scans(scans, inhale, fps, timestamps, tick, track)
        reference, _ = learn(scan_options.choose(clips, views), training, method, roi, track)
        with step(track, "Saving"), drafting(output, overwrite=overwrite) as draft:
            reference.save(draft)
    for name, view in reference.views.items():
        typer.echo(
            f"{name}: {len(view.clip)} frames, quality {view.quality:.2f}, "
            f"polarity: {view.polarity}"
        )
    typer.echo(f"Saved reference {reference.id} as {output}. It holds the patient's images.")
