"""One view's anatomy over the breathing cycle: where it lies, how it moves, and how it looks."""

from dataclasses import dataclass

import numpy as np

from streamgate.data import Clip, InputError
from streamgate.data.poses import SLIP
from streamgate.imaging import cells
from streamgate.reference.matches import GOOD
from streamgate.reference.view import View
from streamgate.volumes.keys import Keys, learn_keys
from streamgate.volumes.motion import Motion
from streamgate.volumes.screening import screen
from streamgate.volumes.sector import find_sector, nearest_inside
from streamgate.volumes.steady_pose import Pose, movement, steady_pose
from streamgate.volumes.warping import STILL, Readings

MOST_FRAMES = 600  # of a view, evenly spread; more would only take longer
SECTOR_FRAMES = 60  # at most, from which the sector is found
CELLS = {2: 96**2, 3: 32**3}  # on which motion is measured, by the number of axes


@dataclass(frozen=True, eq=False)
class Cycle:
    frames: np.ndarray  # indices into the view's clip, of those that it was learned from
    states: np.ndarray  # (frames, 2) their coordinates
    sound: np.ndarray  # (T,) False for a frame that is blank, faulty, a repeat or out of place
    sector: np.ndarray  # (D, H, W) True where the view shows tissue
    pose: Pose
    motion: Motion
    keys: Keys
    note: str  # what was left out because the probe moved, in words

    def add(self, state: np.ndarray, readings: Readings, out: np.ndarray) -> None:
        """Add the view at `state` to `out`, from where its probe is then."""
        pose = self.pose
        matrix = np.linalg.solve(pose.at(state), pose.affine) if pose.ride.any() else STILL
        self.keys.add(state, readings, matrix, out)

    def has_seen(self, state: np.ndarray) -> bool:
        low, high = self.states.min(axis=0), self.states.max(axis=0)
        return bool(np.all((low - GOOD <= state) & (state <= high + GOOD)))


def learn_cycle(view: View) -> Cycle:
    """Raises InputError where the view's frames cannot be placed."""
    clip, usable = view.clip, np.flatnonzero(view.usable)
    pose, slips = steady_pose(view)
    placed, note = usable[slips[usable] <= SLIP], movement(slips)
    if 2 * len(placed) <= len(usable):
        raise InputError(f"{note}; hold it still, and in the tracker's sight")
    frames = _spread(placed, MOST_FRAMES)

    sector = find_sector(_pixels(clip, i) for i in _spread(frames, SECTOR_FRAMES))
    nearest = nearest_inside(sector)
    grid = cells.make_grid([(0, n) for n in sector.shape], CELLS[len(clip.frames.shape) - 1])
    images = np.array([_binned(_pixels(clip, i).take(nearest), grid) for i in frames])
    share = _binned(sector, grid)
    kept, gains, field = screen(images, view.coordinates[frames], share >= share.max() / 2)
    sound = np.zeros(len(clip), bool)
    sound[placed] = ~np.isin(placed, np.delete(frames, kept))
    frames, motion = frames[kept], Motion(grid, field)

    def frame(i: int) -> np.ndarray:
        return np.divide(_pixels(clip, frames[i]), gains[i], dtype=np.float32)

    states = view.coordinates[frames]
    pixel = np.linalg.norm(pose.affine[:3, 1:3], axis=0).min()
    keys = learn_keys(frame, states, sector, motion, pixel)
    return Cycle(frames, states, sound, sector, pose, motion, keys, note)


def _spread(indices: np.ndarray, most: int) -> np.ndarray:
    return indices[np.unique(np.linspace(0, len(indices) - 1, most).astype(int))]


def _pixels(clip: Clip, index: int) -> np.ndarray:
    return np.array(clip.frames[int(index)], copy=None, order="C", ndmin=3)


def _binned(pixels: np.ndarray, grid: cells.Grid) -> np.ndarray:
    cells.prepare()
    binned = np.empty(grid.shape, np.float32)
    cells.bin_frame(pixels, grid, binned.reshape(-1))
    return binned
