"""What `analyse` writes for other tools."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from streamgate.analysis.export_names import BREATHS, OPENINGS, Export
from streamgate.files.outputs import check_free, drafting
from streamgate.files.series import log

if TYPE_CHECKING:
    from streamgate.analysis.traces import Trace
    from streamgate.reference.model import Reference


@dataclass
class Exporting:
    """Its methods import what brings numba, which --help and a wrong option need not wait for."""

    export: Annotated[
        list[Export] | None,
        typer.Option(
            help="Also write the trace as Varian's or as BIDS physio. Repeat it for both."
        ),
    ] = None
    bins: Annotated[
        int | None, typer.Option(help="Breathing bins in results.csv.", show_default="8")
    ] = None
    by: Annotated[
        Literal["amplitude", "phase"], typer.Option(help="What the bins are equal steps of.")
    ] = "amplitude"

    def paths(self, folder: Path) -> list[Path]:
        """Those that are known before the scan is read."""
        names = [name for kind in self.export or () for name in kind.names(1)]
        return [folder / name for name in (BREATHS, OPENINGS, *names)]

    @property
    def _count(self) -> int:
        from streamgate.volumes.bins import USUAL_BINS

        return USUAL_BINS if self.bins is None else self.bins

    def check(self) -> None:
        from streamgate.volumes.bins import USUAL_KEEP, check_bins

        check_bins(self._count, self.by, USUAL_KEEP)

    def frame_bins(self, reference: "Reference", traces: Mapping[str, "Trace"]) -> dict[int, int]:
        from streamgate.analysis.frame_bins import frame_bins

        return frame_bins(reference, traces, self._count, self.by)

    def write(
        self,
        folder: Path,
        traces: Mapping[str, "Trace"],
        clocks: Mapping[str, str | None],
        overwrite: bool,
        inputs: Sequence[Path],
    ) -> list[str]:
        """Returns lines that say what was written."""
        from streamgate.analysis.exports import exported
        from streamgate.analysis.timing.courses import courses

        found = courses(traces, clocks)
        files = {
            folder / name: data for name, data in exported(found, {*(self.export or ())}).items()
        }
        check_free(*files, overwrite=overwrite, inputs=inputs)
        for path, data in files.items():
            with drafting(path, overwrite=overwrite) as draft:
                draft.write(data)
        for earlier in (folder / name for kind in Export for name in kind.names(1)):
            if earlier.exists() and earlier not in files:
                log.warning("%s is from an earlier analysis; --export writes it anew", earlier)
        lines = [f"Trace {i} is of {', '.join(each.traces)}" for i, each in enumerate(found, 1)]
        return [*lines * (len(found) > 1), f"Tables:  {', '.join(sorted(p.name for p in files))}"]
