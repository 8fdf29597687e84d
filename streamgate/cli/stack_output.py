"""The files that `streamgate stack` writes: all of them, or none."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from streamgate.data import Clip, InputError, require
from streamgate.files.outputs import check_free, drafting
from streamgate.files.training import Track
from streamgate.volumes.slab import Slab

if TYPE_CHECKING:
    from streamgate.volumes.stack import Stack

DERIVED = {"mid": "mid-position", "max": "maximum", "mean": "mean"}  # by their names' endings


class Output:
    """Refuses, before the work, what could not be written after it."""

    def __init__(
        self, path: Path | None, scan: str, dicom: bool, overwrite: bool, inputs: Sequence[Path]
    ) -> None:
        self._path = path = path or Path(f"{scan}-4d" + ("" if dicom else ".nii"))
        self._overwrite = overwrite
        self._identity: Any = None
        self._dicom: Any = require("streamgate.files.stacks.dicom", "files") if dicom else None
        stem = re.sub(r"\.nii(\.gz)?$", "", path.name)
        if not stem or (stem == path.name) != dicom:
            wanted = "be a new folder's" if dicom else "end in .nii or .nii.gz"
            raise InputError(f"the output's name must {wanted}, and {path} does not")
        self._table, self._loop = (path.with_name(stem + end) for end in (".csv", ".gif"))
        ending = path.name.removeprefix(stem)
        self._derived = [path.with_name(f"{stem}-{name}{ending}") for name in DERIVED]
        images = [] if dicom else [path, *self._derived]
        check_free(*images, self._table, self._loop, overwrite=overwrite, inputs=inputs)
        if self._dicom:
            self._dicom.check_replaceable(path, overwrite=overwrite)

    def take_identity(self, clips: Mapping[str, Clip], slab: Slab | None) -> None:
        if self._dicom:
            from streamgate.files.stacks.identity import identity_of

            if not (slab and slab.oriented):
                raise InputError("--format dicom needs MR slices in their own places: no --voxel")
            self._identity = identity_of({name: clips[name] for name in slab.slices if name})

    def write(self, stack: "Stack", track: Track) -> list[str]:
        """Returns what was written, in words."""
        from streamgate.files.stacks.nifti import write_nifti, write_sources
        from streamgate.files.stacks.picture import write_loop

        volumes = (volume.voxels for volume in track(stack, "Writing", len(stack)))
        derived = stack.mid_position(), *stack.projections()
        with ExitStack() as drafts:

            def draft(path: Path) -> Any:
                return drafts.enter_context(drafting(path, overwrite=self._overwrite))

            write_sources(draft(self._table), stack)
            write_loop(draft(self._loop), stack)
            if self._dicom:
                folder = self._dicom.drafting_folder(self._path, overwrite=self._overwrite)
                series = _series(stack.labels, volumes, derived)
                self._dicom.write_dicom(drafts.enter_context(folder), stack, self._identity, series)
                where = "are series there too. These files name the patient."
            else:
                packed = self._path.suffix == ".gz"
                write_nifti(draft(self._path), packed, stack, volumes, len(stack))
                for path, voxels in zip(self._derived, derived, strict=True):
                    write_nifti(draft(path), packed, stack, [voxels], None)
                where = f"are in {', '.join(map(str, self._derived))}"
        return [
            f"Wrote {len(stack)} volumes of {stack.volumes.shape[0]} slices to {self._path}",
            f"The mid-position, maximum and mean {where}",
            f"Look for steps between slices in {self._loop}. {self._table} lists the frames.",
        ]


def _series(
    labels: Sequence[str], volumes: Iterator[np.ndarray], derived: Sequence[np.ndarray]
) -> Iterator[tuple[str, str, np.ndarray]]:
    for index, (label, voxels) in enumerate(zip(labels, volumes, strict=True)):
        yield f"bin{index:02}", f"bin {index:02} {label}", voxels
    yield from zip(DERIVED, DERIVED.values(), derived, strict=True)
