import math
import re
from pathlib import Path
from typing import Annotated

import typer

from streamgate.cli.groups import with_groups
from streamgate.cli.learning import Learning
from streamgate.cli.progress import progress
from streamgate.cli.scan_options import Overwrite, Scans, choose, numbers
from streamgate.data import Clip, InputError
from streamgate.files.outputs import check_free, drafting
from streamgate.volumes.slab import Slab, find_slab

USUAL_BINS = 8


@with_groups
def command(
    scans: Scans,
    learning: Learning,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", show_default="SCAN-4d.nii")
    ] = None,
    overwrite: Overwrite = False,
    bins: Annotated[
        int | None,
        typer.Option(help="Breathing bins, half of them inhaling.", show_default=str(USUAL_BINS)),
    ] = None,
    guide: Annotated[
        str | None,
        typer.Option(
            "--slice",
            metavar="VIEW",
            help="In place of bins, a volume for each frame of this view.",
        ),
    ] = None,
    voxel: Annotated[
        str | None,
        typer.Option(
            metavar="SLICES,ROWS,COLUMNS", help="Spacing in mm, for files that hold no geometry."
        ),
    ] = None,
) -> None:
    """Sort multi-slice MR by its breathing into 4D NIfTI."""
    output = output or Path(f"{scans.name}-4d.nii")
    stem, suffixes = re.subn(r"\.nii(\.gz)?$", "", output.name)
    if not suffixes:
        raise InputError(f"the output's name must end in .nii or .nii.gz, and {output} does not")
    if guide is not None and bins is not None:
        raise InputError("give --bins or --slice, not both")
    size = None if voxel is None else numbers("--voxel", voxel, "5,1.8,1.8")
    sources = output.with_name(f"{stem}.csv")
    check_free(output, sources, overwrite=overwrite, inputs=scans.files)
    # These bring numba, which --help and a wrong option need not wait for.
    from streamgate.cli.compiling import compile_notice
    from streamgate.files import stack_nifti
    from streamgate.volumes import sorting
    from streamgate.volumes.levelling import levelled, usable

    sorting.check_bins(bins := USUAL_BINS if bins is None else bins)
    with progress() as track, compile_notice():
        found = scans.read_all(track)
        clips = choose(found, scans.views)
        if guide is not None and guide not in found:
            raise InputError(f"--slice is one of {list(found)}, not {guide!r}")
        slab = _slab(clips, size, guide)
        clips |= {guide: found[guide]} if guide else {}
        reference, clips = learning.learn(clips, math.inf, track)
        if not any(usable(reference, name) for name in slab.slices):
            raise InputError("no slice can be sorted, for the reasons above")
        reference = levelled(reference, slab.slices, slab.gap)
        if guide is None:
            order = sorting.by_bins(reference, slab.slices, bins)
        else:
            order = sorting.by_matches(reference, slab.slices, guide)
        with (
            drafting(output, overwrite=overwrite) as image,
            drafting(sources, overwrite=overwrite) as table,
        ):
            stack_nifti.write_nifti(image, output.suffix == ".gz", clips, slab, order, track)
            stack_nifti.write_sources(table, clips, slab, order)
    for note in order.gaps(slab.slices):
        typer.echo(note)
    typer.echo(f"Wrote {len(order.labels)} volumes of {len(slab.slices)} slices to {output}")
    typer.echo(f"The frame behind each slice is listed in {sources}")


def _slab(clips: dict[str, Clip], voxel: list[float] | None, guide: str | None) -> Slab:
    try:
        return find_slab(clips, voxel)
    except InputError:
        if guide not in clips or len(clips) < 3:
            raise
    # A navigator slice guides the stack without being part of it.
    return find_slab({view: clip for view, clip in clips.items() if view != guide}, voxel)
