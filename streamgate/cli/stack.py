"""`streamgate stack`."""

import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import numpy as np
import typer

from streamgate.cli.groups import with_groups
from streamgate.cli.learning import Learning
from streamgate.cli.progress import progress, step
from streamgate.cli.scan_options import Overwrite, Scans, choose, numbers
from streamgate.cli.stack_output import Output
from streamgate.data import Clip, InputError
from streamgate.files.training import Track
from streamgate.volumes.slab import lay_out

if TYPE_CHECKING:
    from streamgate.reference.model import Reference


@dataclass
class Slices(Scans):
    paths: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="[SCAN]",
            help="The slices or views. With --reference, only --format dicom needs them.",
            show_default=False,
        ),
    ] = None  # type: ignore[assignment]


@with_groups
def command(
    scans: Slices,
    learning: Learning,
    saved: Annotated[
        Path | None,
        typer.Option("--reference", metavar="FILE", help="Stack this reference, with no new fit."),
    ] = None,
    path: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE", show_default="SCAN-4d.nii, or SCAN-4d/"),
    ] = None,
    kind: Annotated[
        Literal["nifti", "dicom"],
        typer.Option("--format", help="dicom keeps the patient, study and frame of reference."),
    ] = "nifti",
    overwrite: Overwrite = False,
    bins: Annotated[int | None, typer.Option(help="Breathing bins.", show_default="8")] = None,
    by: Annotated[
        Literal["amplitude", "phase"] | None,
        typer.Option(help="What the bins are equal steps of.", show_default="amplitude"),
    ] = None,
    keep: Annotated[
        float, typer.Option(metavar="PERCENT", help="How much of the time the range holds.")
    ] = 90.0,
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
            metavar="SLICES,ROWS,COLUMNS",
            help="Spacing in mm, for slices that hold no geometry, or of compounded views.",
        ),
    ] = None,
) -> None:
    """Sort multi-slice MR, or 3D or tracked ultrasound, by its breathing into 4D volumes."""
    scans.paths, dicom = scans.paths or [], kind == "dicom"
    if not scans.paths and (dicom or saved is None):
        raise InputError("give the DICOM scan too" if saved else "give a scan, or --reference")
    if guide is not None and (bins is not None or by or dicom):
        raise InputError("--slice takes the place of bins, so not --bins, --by or --format dicom")
    if saved and (learning.method or learning.roi or scans.inhale or scans.spacing):
        raise InputError(
            "--method, --roi, --inhale and --spacing are for a new fit, not --reference"
        )
    size = None if voxel is None else numbers("--voxel", voxel, "5,1.8,1.8")
    name = scans.name if scans.paths else Path(saved or "").stem.removesuffix("-reference")
    output = Output(path, name, dicom, overwrite, [*scans.files, *filter(None, [saved])])
    # These bring numba, which --help and a wrong option need not wait for.
    from streamgate.cli.compiling import compile_notice
    from streamgate.volumes.bins import USUAL_BINS, check_bins
    from streamgate.volumes.stack import Stack
    from streamgate.volumes.summary import summary

    check_bins(bins := USUAL_BINS if bins is None else bins, by := by or "amplitude", keep)
    with progress() as track, compile_notice():
        reference, found = _open(scans, saved, track)
        if guide is not None and guide not in found:
            raise InputError(f"--slice is one of {list(found)}, not {guide!r}")
        clips = _placed(found) if reference and not scans.views else choose(found, scans.views)
        missing = len(reference.rejected.keys() - found.keys()) if reference else 0
        slab = lay_out(clips, size, guide, missing)
        output.take_identity(clips, slab)
        if reference is None:
            guiding = {guide: found[guide]} if guide else {}
            reference, _ = learning.learn(clips | guiding, math.inf, track)
        else:
            reference = learning.settle(reference, found)
        with step(track, "Measuring the motion"):
            views = [name for name in clips if name in reference.views] if scans.views else None
            stack = Stack(
                reference, views, size, bins=bins, by=by, keep=keep, guide=guide, slab=slab
            )
        written = output.write(stack, track)
    typer.echo("\n".join([*summary(stack), *written]))


def _placed(clips: dict[str, Clip]) -> dict[str, Clip]:
    """A reference may also hold views that only drive, such as an untracked probe."""
    return {name: clip for name, clip in clips.items() if clip.affine is not None} or clips


def _open(
    scans: Scans, saved: Path | None, track: Track
) -> tuple["Reference | None", dict[str, Clip]]:
    """The saved reference if there is one, and the scan's views or else the reference's."""
    from streamgate.reference.model import Reference

    if saved is None:
        return None, scans.read_all(track)
    with step(track, "Loading"):
        reference = Reference.load(saved)
    learned = {name: view.clip for name, view in reference.views.items()}
    if not scans.paths:
        return reference, {n: replace(c, breathing=scans.breathing) for n, c in learned.items()}
    found = scans.read_all(track)
    # Otherwise one patient's images could go out under another's name.
    for name, clip in learned.items():
        own = found.get(name)
        if own is None or not np.array_equal(own.frames[0], clip.frames[0]):
            raise InputError(f"{saved} was not learned from this scan: its view {name!r} differs")
    return reference, found
