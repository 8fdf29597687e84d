"""A looping picture of the breath, cut across the slices, where a step between them stands out."""

from typing import Any, BinaryIO

import numpy as np

from streamgate.data import require
from streamgate.volumes.stack import Stack

STEPS, STEP_MILLISECONDS = 16, 200  # of one breath
CUTS = 0.25, 0.5, 0.75  # how much of the moving edges lies before each cut
HEIGHT, WIDEST = 480, 420  # pixels of a cut
CAPTION, MARGIN = 24, 6  # pixels
WHITE = 99.5  # percentile of the voxels


def write_loop(file: BinaryIO, stack: Stack) -> None:
    """As a GIF with the feet down, and each slice a sharp stripe."""
    pillow, drawing = require("PIL.Image", "files"), require("PIL.ImageDraw", "files")
    loop, steps = stack.loop(STEPS), stack.affine[:3, :3]
    spacing = np.linalg.norm(steps, axis=0)
    headwards = steps[2] / spacing if stack.oriented else (0, -1, 0)
    down = 1 + int(abs(headwards[2]) > abs(headwards[1]))

    def upright(index: int) -> np.ndarray:
        """(cuts, down, slices)."""
        voxels = stack.of_state(loop.states[index]).voxels.transpose(3 - down, down, 0)
        return np.nan_to_num(voxels[:, :: -1 if headwards[down] > 0 else 1])

    exhaled = upright(0)
    edges = abs((upright(STEPS // 2) - exhaled) * np.gradient(exhaled, axis=1)).sum(axis=(1, 2))
    cuts = np.searchsorted(edges.cumsum(), edges.sum() * np.array(CUTS))
    black, white = np.percentile(exhaled[cuts], [0, WHITE])
    mm = np.array([exhaled.shape[2] * spacing[0], exhaled.shape[1] * spacing[down]])
    width, height = np.ceil(mm * min(WIDEST / mm[0], HEIGHT / mm[1])).astype(int).tolist()
    pages: list[Any] = []
    for index, label in enumerate(loop.labels):
        page = pillow.new("L", (max(len(cuts) * (width + MARGIN), 160), height + CAPTION))
        grey = (upright(index)[cuts] - black) / (white - black or 1)
        for place, cut in enumerate((255 * grey.clip(0, 1)).astype(np.uint8)):
            tall = pillow.fromarray(cut).resize((cut.shape[1], height), pillow.Resampling.BICUBIC)
            wide = tall.resize((width, height), pillow.Resampling.NEAREST)
            page.paste(wide, (place * (width + MARGIN), CAPTION))
        drawing.Draw(page).text((MARGIN, MARGIN), label, fill=255)
        pages.append(page)
    pages[0].save(
        file, "GIF", save_all=True, append_images=pages[1:], duration=STEP_MILLISECONDS, loop=0
    )
