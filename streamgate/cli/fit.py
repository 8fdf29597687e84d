import math
from pathlib import Path
from typing import Annotated

import typer

from streamgate.cli.groups import with_groups
from streamgate.cli.learning import Learning, Training
from streamgate.cli.progress import progress, step
from streamgate.cli.scan_options import Overwrite, Scans
from streamgate.cli.targeting import Targeting
from streamgate.files.outputs import check_free, drafting


@with_groups
def command(
    scans: Scans,
    learning: Learning,
    targeting: Targeting,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE", show_default="SCAN-reference.npz"),
    ] = None,
    overwrite: Overwrite = False,
    training: Training = None,
) -> None:
    """Learn a reference from a scan and save it, for `run` or `analyse` to use."""
    output = output or Path(f"{scans.name}-reference.npz")
    check_free(output, overwrite=overwrite, inputs=[*scans.files, *targeting.files])
    # This brings numba, which --help and a wrong option need not wait for.
    from streamgate.cli.compiling import compile_notice

    with progress() as track, compile_notice():
        reference, _ = learning.learn(scans.read(track), training, track)
        reference = targeting.mark(reference)
        with step(track, "Saving"), drafting(output, overwrite=overwrite) as draft:
            reference.save(draft)
    for name, view in reference.views.items():
        typer.echo(
            f"{name}: {len(view.clip)} frames, quality {view.quality:.2f}, "
            f"polarity: {view.polarity}"
        )
    for name, target in reference.targets.items():
        place = ", ".join(f"{at:.1f}" for at in target.planned[-target.mask.ndim :])
        apart = math.hypot(*(target.planned - target.marked) * target.spacing)
        typer.echo(
            f"Target {name}: planned at pixel ({place}) of {target.view}, "
            f"{apart:.1f} mm from where it was marked, and moves over {target.reach:.1f} mm"
        )
    typer.echo(f"Saved reference {reference.id} as {output}. It holds the patient's images.")
