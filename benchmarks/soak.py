"""Send the service a million frames, and watch its memory and latency."""

import argparse
import itertools
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import loopback
import numpy as np
import psutil

import streamgate
import streamgate_sim
from streamgate.data import Frame
from streamgate.protocols import wire

STAGES, PROBES = 10, 1000
IN_FLIGHT = 16  # frames; few enough that the service skips next to none
FPS = 8.0


def endless(clips: dict[str, streamgate.Clip]) -> Iterator[list[Any]]:
    """The views in turn, played forwards and backwards while time goes on."""
    for seq in itertools.count():
        for view, clip in clips.items():
            last = len(clip) - 1
            pixels = clip.frames[abs((seq + last) % (2 * last) - last)]
            yield wire.encode_frame(Frame(view, seq, seq / FPS, pixels, clip.spacing, clip.inhale))


def stream(link: loopback.Link, messages: Iterator[list[Any]], count: int) -> None:
    for _ in range(count // IN_FLIGHT):
        for parts in itertools.islice(messages, IN_FLIGHT):
            link.socket.send_multipart(parts)
        last = wire.unpack(parts[1])
        while True:
            result = link.results.next()[0]
            if result["seq"] == last["seq"] and result["view"] == last["view"]:
                break


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frames", type=int, default=1_000_000)
    per_stage = parser.parse_args().frames // STAGES
    scan = streamgate_sim.acquire(0, timing="interleaved", live=60, size=64, fps=FPS)
    messages, memory, ratios = endless(scan.live), [], []
    with tempfile.TemporaryDirectory() as folder:
        streamgate.fit(scan.training).save(reference := Path(folder, "reference.npz"))
        with loopback.service("--reference", reference) as link, loopback.relay() as relay:
            print("   frames   skipped  memory/MiB  median/us  over the relay's")
            for _ in range(STAGES):
                stream(link, messages, per_stage - PROBES + IN_FLIGHT)
                probes = itertools.islice(messages, PROBES)
                ours, bare = np.median([(link.time(p)[0], relay.time(p)[0]) for p in probes], 0)
                memory.append(psutil.Process(link.pid).memory_info().rss / 2**20)
                ratios.append(ours / bare)
                link.results.drain()
                views = link.results.next(b"status/")[0]["views"].values()
                frames, skipped = (sum(v[key] for v in views) for key in ("frames", "skipped"))
                row = f"{frames:9} {skipped:9} {memory[-1]:11.1f}"
                print(f"{row} {1e6 * ours:10.0f} {ratios[-1]:9.2f}")
    print("memory, last stage over first:       ", loopback.verdict(memory[-1] / memory[0], 1.02))
    growth = np.median(ratios[-3:]) / np.median(ratios[:3])
    print("latency, last three over first three:", loopback.verdict(growth, 1.2))


if __name__ == "__main__":
    main()
