"""Frame sent to byte read from a pseudo-terminal, beside a bare relay that writes to one.

Also what an output adds to a frame's way to its result. Only a frame that changes the gate has a
byte of its own, so the breath is played fast, and those frames are the ones that count.
"""

import argparse
import itertools
import os
import select
import tempfile
import time
import tty
from collections import defaultdict
from contextlib import ExitStack
from pathlib import Path

import loopback
import numpy as np

import streamgate
import streamgate_sim
from streamgate.data import Frame
from streamgate.protocols import wire

FPS, SIZES = 30.0, ((128, 128), (480, 640))
RELAY = """
import sys, msgpack, serial, zmq
context, port = zmq.Context(), serial.Serial(sys.argv[3], 115200, write_timeout=0.1)
frames, results = context.socket(zmq.SUB), context.socket(zmq.XPUB)
results.bind(sys.argv[2]); results.recv()
frames.subscribe(b"frame/"); frames.connect(sys.argv[1])
results.send_multipart([b"status/", msgpack.packb({})])
for byte in __import__("itertools").cycle((b"1", b"0")):
    frames.recv_multipart(copy=False)
    port.write(byte)
"""


class Terminal:
    def __init__(self) -> None:
        self._far, near = os.openpty()
        tty.setraw(near)
        self.path, self._state = os.ttyname(near), b"0"

    def _read(self) -> None:
        self._state = os.read(self._far, 4096)[-1:]

    def time(self, link: loopback.Link, parts: list, patience: float) -> float:
        """Seconds from sending a frame until the byte changes, or NaN if it does not."""
        while select.select([self._far], [], [], 0)[0]:
            self._read()
        before, start = self._state, time.perf_counter()
        link.socket.send_multipart(parts, copy=False)
        while select.select([self._far], [], [], max(start + patience - time.perf_counter(), 0))[0]:
            self._read()
            if self._state != before:
                return time.perf_counter() - start
        return np.nan


def measure(size: tuple[int, int], seconds: float, stack: ExitStack) -> None:
    scan = streamgate_sim.acquire(0, "mr mr", timing="interleaved", size=size, rate=40, fps=10)
    saved = Path(stack.enter_context(tempfile.TemporaryDirectory())) / "reference.npz"
    streamgate.fit(scan.training).save(saved)
    clip = scan.render("mr0", 30 + np.arange(round(seconds * FPS)) / FPS)
    ours, bare, second = Terminal(), Terminal(), Terminal()
    relay = loopback.Link()
    stack.enter_context(relay.through("-c", RELAY, relay.url, relay.results.url, bare.path))
    driving, also_driving, plain = (
        stack.enter_context(loopback.service("--reference", saved, *options))
        for options in (*(["--output", f"serial://{t.path}"] for t in (ours, second)), [])
    )
    numbers = defaultdict(itertools.count)

    def message(link: loopback.Link, i: int) -> list:
        frame = Frame("mr0", next(numbers[link]), time.monotonic(), clip.frames[i])
        return wire.encode_frame(frame)

    def to_byte(i: int) -> float:
        driving.results.drain()
        return ours.time(driving, message(driving, i), 0.006)

    probes = {
        "byte": to_byte,
        "with": lambda i: also_driving.time(message(also_driving, i))[0],
        "relay": lambda i: bare.time(relay, message(relay, i), 1.0),
        "without": lambda i: plain.time(message(plain, i))[0],
    }
    found = loopback.in_turn(probes, FPS, seconds)
    changed = np.isfinite(found["byte"])
    us = {name: 1e6 * np.nanmedian(values) for name, values in found.items()}
    print(
        f"{size[0]}x{size[1]} to the byte   {us['byte']:5.0f} us, relay   {us['relay']:5.0f} us",
        loopback.verdict(us["byte"] / us["relay"], 1.5),
        f"({changed.sum()} changes)",
    )
    print(
        f"{size[0]}x{size[1]} to the result {us['with']:5.0f} us, without {us['without']:5.0f} us",
        loopback.verdict(us["with"] / us["without"], 1.1),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=40, help="for each size, up to 60")
    seconds = parser.parse_args().seconds
    for size in SIZES:
        with ExitStack() as stack:
            measure(size, seconds, stack)


if __name__ == "__main__":
    main()
