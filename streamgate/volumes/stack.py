"""A whole breathing cycle as volumes, to plan on."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from streamgate.data import InputError
from streamgate.data.volume import Volume
from streamgate.reference.model import Reference
from streamgate.volumes import sorting
from streamgate.volumes.bins import NO_BIN, USUAL_BINS, USUAL_KEEP, check_bins, span_of
from streamgate.volumes.cycle import learn_cycle
from streamgate.volumes.grid import Box
from streamgate.volumes.selection import check_names
from streamgate.volumes.slab import Slab, lay_out
from streamgate.volumes.sorting import Trace
from streamgate.volumes.volumes import Volumes

PROJECTED = 32  # states around the cycle in a projection: under a mm apart in a breath of 15 mm


class Stack(Sequence[Volume]):
    """The volumes of `bins` breathing bins, or one for each frame of the view `guide`.

    Parallel, evenly spaced slices keep their own pixels. Without affines, `voxel` gives their
    (slice, row, column) spacing in mm. 3D or tracked views are compounded, as by `Volumes`.
    Amplitude bins span the middle `keep` percent of the time. Each volume is built when indexed.
    """

    def __init__(
        self,
        reference: Reference,
        views: Sequence[str] | None = None,
        voxel: Any = None,
        *,
        bins: int = USUAL_BINS,
        by: str = "amplitude",
        keep: float = USUAL_KEEP,
        guide: str | None = None,
        slab: Slab | None = None,
    ) -> None:
        check_bins(bins, by, keep)
        if slab is None:
            views = check_names(reference, views)
            clips = {name: reference.views[name].clip for name in views}
            slab = lay_out(clips, voxel, guide, len(reference.rejected))
        self.slab, self.views = slab, slab.slices if slab else list(views or ())
        # An inverted view would put inhale among exhale, so one in doubt is left out.
        decided = {name for name, view in reference.views.items() if view.decided}
        if not (known := [name for name in self.views if name in decided]):
            raise InputError("no view can be sorted: none shows breathing of known polarity")
        if guide is not None and guide not in decided:
            raise InputError(f"the breathing in {guide!r} is not known; choose another guide")
        self.reference = reference = _on_slab(reference, slab) if slab else reference
        sides = reference.views[known[0]].clip.frames.shape[1:]
        grid = Box(slab.affine, (len(slab.slices), *sides)) if slab else None
        self.volumes = Volumes(reference, known, voxel, grid=grid)
        self.affine = self.volumes.affine
        # Whether that is known to be in the patient's mm, and not in a tracker's or in none.
        self.oriented = slab.oriented if slab else reference.views[known[0]].clip.poses is None
        self.traces = {name: self._trace(name) for name in self.volumes.cycles}
        self.span = span_of((trace.states[:, 0] for trace in self.traces.values()), keep)
        if guide is not None:
            self.sorting = sorting.by_guide(self._trace(guide), reference.views[guide].clip.times)
        elif by == "phase":
            self.sorting = sorting.by_phase(self.traces, bins)
        else:
            self.sorting = self.loop(bins)
        self.labels = self.sorting.labels

    def _trace(self, name: str) -> Trace:
        view = self.reference.views[name]
        unplaced = replace(view, clip=replace(view.clip, affine=np.eye(4), poses=None))
        frames = np.flatnonzero((self.volumes.cycles.get(name) or learn_cycle(unplaced)).sound)
        states = self.volumes.level(name).common(view.coordinates[frames])
        return Trace(frames, view.clip.times[frames], states)

    def loop(self, count: int) -> sorting.Sorting:
        """`count` amplitude bins over the span."""
        return sorting.by_amplitude(self.volumes, self.traces, count, self.span)

    def of_state(self, state: np.ndarray, believed: bool = True) -> Volume:
        volume = self.volumes.of_state(state, believed=believed)
        if self.slab:  # a slice that could not be sorted is not made up from its neighbours
            volume.voxels[[name not in self.traces for name in self.views]] = np.nan
        return volume

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [self[i] for i in range(len(self))[index]]
        return self.of_state(self.sorting.states[index], bool(self.sorting.believed[index]))

    def frame_bins(self, view: str) -> np.ndarray:
        """The bin of each frame of the view's clip, or -1 where it is left out."""
        found = np.full(len(self.reference.views[view].clip), NO_BIN)
        if view in self.sorting.bins:
            found[self.traces[view].frames] = self.sorting.bins[view]
        return found

    def mid_position(self) -> np.ndarray:
        """The voxels with all tissue at its mean place over time."""
        return self.of_state(np.vstack([t.states for t in self.traces.values()]).mean(0)).voxels

    def projections(self) -> tuple[np.ndarray, np.ndarray]:
        """Each voxel's (maximum, mean over time) as the breath goes round the span."""
        states = self.loop(PROJECTED).states
        nearest = np.concatenate([*self._nearest_of(states)])
        shares = np.bincount(nearest, minlength=PROJECTED) / len(nearest)
        maximum, mean = (
            np.full(self.volumes.shape, -np.inf, "f4"),
            np.zeros(self.volumes.shape, "f4"),
        )
        for state, share in zip(states, shares.tolist(), strict=True):
            voxels = self.of_state(state).voxels
            np.maximum(maximum, voxels, out=maximum)
            mean += share * voxels
        return maximum, mean

    def _nearest_of(self, states: np.ndarray) -> Iterator[np.ndarray]:
        for trace in self.traces.values():
            yield np.linalg.norm(trace.states[:, None] - states, axis=2).argmin(axis=1)


def _on_slab(reference: Reference, slab: Slab) -> Reference:
    """The reference with each slice exactly in its place."""
    views = dict(reference.views)
    for place, name in enumerate(slab.slices):
        if name in views:
            affine = slab.affine.copy()
            affine[:, 3] += place * affine[:, 0]
            views[name] = replace(views[name], clip=replace(views[name].clip, affine=affine))
    return replace(reference, views=views)
