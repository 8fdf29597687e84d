"""How well does the gate make up for latency, and how far off in time are its edges?

usage: forecast.py [DATA_FOLDER] [--people N]; exits 1 where a target is missed.

The peer is ridge regression on the last second of the true trace at 10 samples a second, refitted
at each one. It has no imaging error, and ignores how slowly the images come. Simulated breaths are
so smooth that it is then nearly exact, so the target against it is for recorded breathing.
"""

import argparse
import sys
from pathlib import Path

import numpy as np

import streamgate
import streamgate_sim as sim

LATENCY, TRAINING, LIVE, EDGE = 0.3, 40.0, 50.0, 0.3
MOST_ERROR = 1.0  # our forecast error over the peer's
MOST_WRONG = 0.35  # our wrong gate states over those of a gate that ignores the latency
MOST_LAG = 0.1  # median seconds between an edge of the gate and the true one
CASES = {  # name: (options of `acquire`, share of frames lost)
    "mr, 8/s": ({"views": "mr"}, 0),
    "mr, 8/s, irregular": ({"views": "mr", "variation": 0.25}, 0),
    "mr, 12/s, 30% lost": ({"views": "mr", "fps": 12}, 0.3),
    "us, 20/s": ({"views": "us"}, 0),
    "us, 100/s": ({"views": "us", "fps": 100, "size": 64}, 0),
    "4 mr at 5/s each": ({"views": "mr " * 4, "fps": 5}, 0),
    "6 mr at 1.5/s each": ({"views": "mr " * 6, "fps": 1.5}, 0),
    "mr, 4/s": ({"views": "mr", "fps": 4}, 0),
    "mr, 2/s": ({"views": "mr", "fps": 2}, 0),
}


def ridge(scan, times):
    """The peer's forecast in mm, made at each of `times`."""

    def past(at):
        depths = scan.truth((at[:, None] - np.arange(10) / 10).ravel())[:, 0].reshape(-1, 10)
        return depths[:, 0], depths[:, 1:] - depths[:, :1]

    grid = np.arange(1, times[-1], 0.1)
    (then, x), (now, recent) = past(grid), past(times)
    y = scan.truth(grid + LATENCY)[:, 0] - then
    gram, sums = np.cumsum(x[:, :, None] * x[:, None], 0), np.cumsum(x * y[:, None], 0)
    weights = np.linalg.solve(gram + np.eye(9), sums[..., None])[..., 0]
    return now + (recent * weights[np.searchsorted(grid, times - LATENCY) - 1]).sum(1)


def crossings(times, values):
    i = np.flatnonzero(np.diff(values < 0))
    return times[i] + (times[i + 1] - times[i]) * values[i] / (values[i] - values[i + 1])


def measure(scan, lost=0.0):
    """(our error, the peer's, our wrong states, those with no forecast, lag of our edges)."""
    reference = streamgate.fit(scan.training)
    gate, rng = streamgate.Gate(reference, LATENCY), np.random.default_rng(scan.seed)
    frames = [
        (t, v, f) for v, c in scan.live.items() for t, f in zip(c.times, c.frames, strict=True)
    ]
    frames.sort(key=lambda frame: frame[0])
    results = [gate.process(v, f, t) for t, v, f in frames if rng.random() >= lost]
    times, predicted = np.array([(r.time, r.predicted) for r in results]).T
    known = np.hstack([(view.amplitude, view.clip.times) for view in reference.views.values()])
    to_mm = np.polyfit(known[0], scan.truth(known[1])[:, 0], 1)
    ours, edge = np.polyval(to_mm, predicted), np.polyval(to_mm, EDGE)
    now, later = scan.truth(times)[:, 0], scan.truth(times + LATENCY)[:, 0]
    errors = [np.sqrt(np.mean((f - later) ** 2)) / later.std() for f in (ours, ridge(scan, times))]
    wrong = [np.mean((f < edge) != (later < edge)) for f in (ours, now)]
    lags = abs(crossings(times, later - edge)[:, None] - crossings(times, ours - edge)).min(1)
    return *errors, *wrong, np.median(lags)


def report(name, rows, most_error=np.inf, judged=True):
    ours, peer, wrong, uncompensated, lag = np.mean(rows, 0)
    met = ours / peer <= most_error and wrong / uncompensated <= MOST_WRONG and lag <= MOST_LAG
    verdict = ("met" if met else "missed") if judged else ""
    print(
        f"{name:22}{ours:6.3f}{ours / peer:12.2f}{wrong:9.1%}{wrong / uncompensated:12.2f}"
        f"{lag * 1e3:9.0f} ms  {verdict}",
        flush=True,
    )
    return met


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", type=Path, help="holds traces/*.csv of seconds and mm")
    parser.add_argument("--people", type=int, default=4)
    options = parser.parse_args()
    print(f"{'':22}{'nRMSE':>6}{'of ridge':>12}{'wrong':>9}{'of none':>12}{'edge lag':>12}")
    print(f"{'target':28}{MOST_ERROR:12.2f}{MOST_WRONG:21.2f}{MOST_LAG * 1e3:9.0f} ms")
    met = []
    for name, (case, lost) in CASES.items():
        scans = (
            sim.acquire(seed, timing="interleaved", training=TRAINING, live=LIVE, **case)
            for seed in range(options.people)
        )
        met.append(report(name, [measure(scan, lost) for scan in scans]))
    rows = []
    for path in sorted(options.data.glob("traces/*.csv")) if options.data else []:
        trace = np.loadtxt(path, delimiter=",", skiprows=1).T
        live = np.ptp(trace[0]) - TRAINING - 1
        scan = sim.acquire(0, "mr", training=TRAINING, live=live, fps=10, trace=trace, depth=15)
        rows.append(measure(scan))
        report(path.name, rows[-1:], judged=False)
    if rows:
        met.append(report("recorded, together", rows, MOST_ERROR))
    return not all(met)


if __name__ == "__main__":
    sys.exit(main())
