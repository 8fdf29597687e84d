"""Time until the service is ready, with a warm compile cache, beside importing its libraries."""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import loopback

import streamgate
import streamgate_sim

IMPORTS = "import numba, scipy.sparse.linalg, zmq"
ROUNDS = 7


def until_ready(*options: object) -> float:
    """Seconds until it has subscribed to frames and published a status."""
    start = time.perf_counter()
    with loopback.service(*options):
        return time.perf_counter() - start


def importing() -> float:
    start = time.perf_counter()
    subprocess.run([sys.executable, "-c", IMPORTS], check=True)
    return time.perf_counter() - start


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        reference = Path(folder, "reference.npz")
        streamgate.fit(streamgate_sim.acquire(0).training).save(reference)
        until_ready("--reference", reference)  # fills the cache
        rounds = [
            (importing(), until_ready(), until_ready("--reference", reference))
            for _ in range(ROUNDS)
        ]
    imports, *ours = (statistics.median(column) for column in zip(*rounds, strict=True))
    print(f"{IMPORTS:42}{imports:5.2f} s")
    for name, seconds in zip(("run", "run --reference"), ours, strict=True):
        print(f"{'streamgate ' + name:42}{seconds:5.2f} s {loopback.verdict(seconds / imports, 2)}")


if __name__ == "__main__":
    main()
