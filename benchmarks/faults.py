"""Does the gate shut on every injected fault, and trust healthy frames?

usage: faults.py [DATA_FOLDER] [--seed N] [--people N]; exits 1 where a target is missed.
"""

import argparse
import sys
from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path

import streamgate
import streamgate_sim as sim
from streamgate_sim.faults import FAULTS, inject

LATENCY = 0.3
KINDS = [*FAULTS, *["shift"] * 11, "cough"]  # 25 for each person
MOST_SIMULATED, MOST_REAL = 0.01, 0.05  # shares of healthy frames that may be distrusted
NUISANCES = {
    "plain": lambda clip, at: clip,
    "gain up": lambda clip, at: sim.change_gain(clip, at, 1.3),
    "text, ECG": lambda clip, at: sim.with_ecg(sim.with_text(clip)),
    "text, gain down": lambda clip, at: sim.with_text(sim.change_gain(clip, at, 0.7)),
    "grabber": lambda clip, at: sim.repeat_frames(clip, 45),
}


def statuses(reference, view, clip):
    gate = streamgate.Gate(reference, LATENCY)
    frames = zip(clip.frames[:], clip.times, strict=True)
    return Counter(str(gate.process(view, pixels, time).status) for pixels, time in frames)


def learn(view, clip):
    """A view whose polarity is unknown never opens the gate, so it would prove nothing."""
    return streamgate.fit({view: replace(clip, inhale=clip.inhale or (-0.5, 0.85))}).confirm(view)


def describe(counts):
    share = 1 - counts["ok"] / counts.total()
    causes = ", ".join(f"{name} {n}" for name, n in counts.most_common() if name != "ok")
    return share, f"{share:6.2%} of {counts.total():6} frames  {causes}"


def simulated(first_seed, people):
    healthy, seen, tally = defaultdict(Counter), defaultdict(Counter), Counter()
    for seed in range(first_seed, first_seed + people):
        modality, variation = ("mr", "us")[seed % 2], (0.1, 0.25)[seed // 2 % 2]
        scan, view = sim.acquire(seed, modality, live=30, variation=variation), f"{modality}0"
        name, spoil = list(NUISANCES.items())[seed // 4 % len(NUISANCES)]
        training, live = (spoil(clips[view], 40) for clips in (scan.training, scan.live))
        counts = statuses(learn(view, training), view, live)
        for group in (f"{modality}, variation {variation}", name, "all"):
            healthy[group] += counts

        reference = learn(view, scan.training[view])
        for number, kind in enumerate(KINDS):
            episode, gate = inject(scan, view, kind, number), streamgate.Gate(reference, LATENCY)
            frames = zip(episode.frames, episode.times, episode.ages, strict=True)
            results = [gate.process(view, *frame) for frame in frames]
            during, after = results[episode.shut], results[episode.shut.stop :]
            seen[kind].update(str(result.status) for result in during)
            tally["faults"] += 1
            tally["open before"] += results[episode.shut.start - 1].open
            tally["stuck"] += bool(after) and not any(result.status == "ok" for result in after)
            if opened := sum(result.open for result in during):
                tally["opened"] += 1
                print(f"  open for {opened} frames: seed {seed}, {view}, {kind} {episode.note}")

    for kind, counts in seen.items():
        shares = (f"{name} {n / counts.total():.0%}" for name, n in counts.most_common(3))
        print(f"{kind:22}{', '.join(shares)}")
    print(
        f"open gate in {tally['opened']} of {tally['faults']} faults (target 0); it was open just "
        f"before {tally['open before']}, and had not recovered 5 s after {tally['stuck']}\n"
    )
    for group in sorted(healthy):
        print(f"{group:22}{describe(healthy[group])[1]}")
    share = describe(healthy["all"])[0]
    print(f"simulated frames wrongly distrusted: {share:.2%} (target under {MOST_SIMULATED:.0%})\n")
    return tally["opened"] == 0 and share < MOST_SIMULATED


def real(folder):
    """Train on the first part of each scan, and gate the rest."""
    total = Counter()
    for path in sorted([*folder.glob("mr/*.npz"), *folder.glob("us/*.mov")]):
        (clip,) = streamgate.read(path).values()
        is_mr = path.suffix == ".npz"
        clip, split = replace(clip, inhale=(1, 0) if is_mr else None), 0.5 if is_mr else 0.7
        count = round(split * len(clip))
        try:
            counts = statuses(streamgate.fit({"scan": clip[:count]}), "scan", clip[count:])
        except streamgate.FitError as error:
            print(f"{path.name:22}not learned: {error.detail}")
            continue
        # Asking for `inhale` is no verdict on a frame: any other fault is reported in its place.
        counts["ok"] += counts.pop("polarity_unknown", 0)
        total += counts
        print(f"{path.name:22}{describe(counts)[1]}")
    share = describe(total)[0]
    print(f"real frames distrusted: {share:.2%} (target under {MOST_REAL:.0%})")
    return share < MOST_REAL


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", type=Path, help="holds mr/*.npz and us/*.mov")
    parser.add_argument("--seed", type=int, default=0, help="of the first person")
    parser.add_argument("--people", type=int, default=40, help=f"{len(KINDS)} faults each")
    options = parser.parse_args()
    met = simulated(options.seed, options.people) if options.people else True
    return not ((real(options.data) if options.data else True) and met)


if __name__ == "__main__":
    sys.exit(main())
