"""The error of the delay that `latency` finds, and how often it gives one that it should not."""

import argparse
from dataclasses import replace

import numpy as np

import streamgate
import streamgate_sim
from streamgate.analysis.belt import Belt
from streamgate.analysis.run import gate_clips
from streamgate.analysis.timing.comparison import Comparison
from streamgate.analysis.timing.delay import NoDelay
from streamgate.analysis.traces import collect

RATES = 4, 6, 10, 15, 20, 30  # frames a second
LOGGED = np.arange(0, 95, 0.04)  # the trace's times
NOISE = 0.02  # of the trace, as a share of a breath
STRANGERS = 10  # traces of other people, who breathe at the same rate, for each scan


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=100, help="the first")
    parser.add_argument("--scans", type=int, default=24)
    arguments = parser.parse_args()
    errors, covered, refused, believed = [], 0, 0, 0
    for seed in range(arguments.seed, arguments.seed + arguments.scans):
        rng = np.random.default_rng(seed)
        kind, fps, delay = ("mr", "us")[seed % 2], RATES[seed // 2 % 6], rng.uniform(0.05, 0.5)
        habits = {"rate": rng.uniform(11, 19), "variation": rng.choice([0.1, 0.25])}
        scan = streamgate_sim.acquire(seed, kind, fps=fps, live=60, size=96, **habits)
        ((view, clip),) = scan.live.items()
        clip = replace(clip, times=clip.times + delay)
        trace = collect(gate_clips(streamgate.fit(scan.training), {view: clip}))[view]
        noise = rng.normal(0, NOISE * scan.breathing.depth, len(LOGGED))
        try:
            found = Comparison(Belt(LOGGED, scan.truth(LOGGED)[:, 0] + noise), trace, clip).delay
            errors.append(error := found.seconds - delay)
            covered += abs(error) <= found.uncertainty
            said = f"off by {1e3 * error:+5.1f} ms, given as +-{1e3 * found.uncertainty:.0f}"
        except NoDelay as why:
            refused, said = refused + 1, str(why)
        print(f"seed {seed} {kind} {fps:2}/s, {1e3 * delay:3.0f} ms: {said}")
        for other in range(1, 1 + STRANGERS):
            stranger = streamgate_sim.breathe(1000 * seed + other, **habits)(LOGGED)[:, 0]
            try:
                believed += bool(Comparison(Belt(LOGGED, stranger), trace).of_amplitude)
            except NoDelay:
                continue
    ms = 1e3 * np.abs(errors)
    print(
        f"{(ms <= 10).sum()} of {arguments.scans} within 10 ms: mean {ms.mean():.1f}, worst "
        f"{ms.max():.1f}; {covered} within their uncertainty; {refused} refused. "
        f"{believed} of {STRANGERS * arguments.scans} strangers' traces got a delay."
    )


if __name__ == "__main__":
    main()
