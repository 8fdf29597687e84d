"""Read a scan, learn its breathing, and gate every frame.

    python examples/analyse_in_python.py [SCAN]

Without a SCAN, it saves a simulated one and reads that.
"""

import sys
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np

import streamgate
import streamgate_sim


def analyse(path):
    clips = streamgate.read(path)  # {view: Clip}; the frames stay in the file
    reference = streamgate.fit(clips)
    for view in reference.views:
        clip, gate = clips[view], streamgate.Gate(reference, latency=0.2)
        results = [gate.process(view, clip.frames[i], time) for i, time in enumerate(clip.times)]
        trusted = [result for result in results if result.status == "ok"]
        print(f"{view}: {clip}, quality {reference.views[view].quality:.2f}")
        print(f"  {len(trusted)} frames trusted; open {np.mean([r.open for r in results]):.0%}")
        for status, count in Counter(r.status for r in results if r.status != "ok").items():
            print(f"  {count} frames not trusted: {status}")
        for result in trusted[:24:2]:
            bar = "#" * round(5 + 25 * result.amplitude)
            print(f"  {result.time - clip.times[0]:5.2f} s {'open' if result.open else '':4} {bar}")


if len(sys.argv) > 1:
    analyse(sys.argv[1])
else:
    made = streamgate_sim.acquire(1, "mr").training["mr0"]
    with tempfile.TemporaryDirectory() as folder:
        scan = Path(folder, "liver.npz")
        np.savez(scan, frames=made.frames, times=made.times, affine=made.affine)
        analyse(scan)
