"""Compound three 3D ultrasound views, taken in turn, at the state that a 2D probe shows live.

python examples/compound_ultrasound.py
"""

import numpy as np

import streamgate
import streamgate_sim

scan = streamgate_sim.acquire(1, "us us3d us3d us3d", size=80, training=20, live=5)
reference = streamgate.fit(scan.training)  # your own Clips need `poses` or an `affine`
gate, volumes = streamgate.Gate(reference), streamgate.Volumes(reference, voxel=3.0)
print(f"A grid of {volumes.shape} voxels")

live = scan.live["us0"]  # this probe is not tracked, and need not be
for index, (pixels, time) in enumerate(zip(live.frames, live.times, strict=True)):
    result = gate.process("us0", pixels, time)
    if index % 10 == 9:
        volume = volumes.at(result)
        known = np.isfinite(volume.voxels)
        millimetres = volume.affine[:3, :3] @ np.nonzero(known) + volume.affine[:3, 3:]
        likeness = np.corrcoef(volume.voxels[known], scan.echoes(millimetres, time))[0, 1]
        unseen = [view for view, seen in volume.seen.items() if not seen]
        print(f"amplitude {volume.amplitude:+.2f}, r = {likeness:.2f} with the truth", *unseen)
