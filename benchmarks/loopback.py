"""Parts for timing frames over loopback. Run as a script, it is the bare ZeroMQ relay."""

import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgpack
import numpy as np
import zmq

PATIENCE = 120  # seconds for a process to start, with a cold compile cache


def free_url(scheme: str = "tcp") -> str:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return f"{scheme}://127.0.0.1:{listener.getsockname()[1]}"


@contextmanager
def process(*arguments: object) -> Iterator[subprocess.Popen[bytes]]:
    """Python with these arguments, until the block ends."""
    line = [sys.executable, *map(str, arguments)]
    with subprocess.Popen(line, stdout=subprocess.DEVNULL) as child:
        try:
            yield child
        finally:
            child.terminate()


class Results:
    """The reading end, on a plain socket, so that relay and service are read alike."""

    def __init__(self, url: str) -> None:
        self.url = url
        self.status: dict[str, Any] = {}
        self.socket = zmq.Context.instance().socket(zmq.SUB)
        self.socket.linger, self.socket.rcvtimeo = 0, 1000 * PATIENCE
        self.socket.reconnect_ivl = 2
        self.socket.subscribe(b"")
        self.socket.connect(url)

    def next(self, topic: bytes = b"result/") -> tuple[dict[str, Any], float]:
        """The next message on a topic, and time.perf_counter() at its arrival."""
        while True:
            got, body = self.socket.recv_multipart()
            arrival = time.perf_counter()
            if got == b"status/":
                self.status = msgpack.unpackb(body)
            if got.startswith(topic):
                return msgpack.unpackb(body), arrival

    def drain(self) -> None:
        while self.socket.poll(0):
            self.next(b"")

    def time(self, send: Callable[[], object]) -> tuple[float, dict[str, Any]]:
        """Seconds from calling `send` to the arrival of a result, and that result."""
        self.drain()
        start = time.perf_counter()
        send()
        result, arrival = self.next()
        return arrival - start, result


class Link:
    """A frame socket, and the results of the process `pid` that reads it."""

    def __init__(self) -> None:
        self.socket = zmq.Context.instance().socket(zmq.XPUB)
        self.socket.linger, self.socket.rcvtimeo = 0, 1000 * PATIENCE
        self.url = f"tcp://127.0.0.1:{self.socket.bind_to_random_port('tcp://127.0.0.1')}"
        self.results = Results(free_url())
        self.pid = 0

    def time(self, parts: list[Any]) -> tuple[float, dict[str, Any]]:
        return self.results.time(lambda: self.socket.send_multipart(parts, copy=False))

    @contextmanager
    def through(self, *arguments: object) -> Iterator["Link"]:
        with process(*arguments) as child, self.socket, self.results.socket:
            self.pid = child.pid
            self.socket.recv()  # its subscription
            self.results.next(b"status/")
            yield self


def service(*options: object) -> Any:
    """A context with a Link through `streamgate run`."""
    link = Link()
    urls = "--frames", link.url, "--results", link.results.url
    return link.through("-m", "streamgate", "run", *urls, *options)


def relay() -> Any:
    """A context with a Link through a relay, which answers each frame with its header."""
    link = Link()
    return link.through(Path(__file__), link.url, link.results.url)


def in_turn(
    probes: Mapping[str, Callable[[int], float]], rate: float, seconds: float
) -> dict[str, np.ndarray]:
    """Call each probe `rate` times a second, evenly interleaved so that all meet the same noise."""
    found: dict[str, list[float]] = {name: [] for name in probes}
    start = time.perf_counter()
    for count in range(round(rate * seconds)):
        for turn, (name, probe) in enumerate(probes.items()):
            time.sleep(max(start + (count + turn / len(probes)) / rate - time.perf_counter(), 0))
            found[name].append(probe(count))
    return {name: np.array(values) for name, values in found.items()}


def verdict(ratio: float, target: float) -> str:
    return f"{ratio:5.2f}x (target {target:g}x) {'ok' if ratio <= target else 'MISSED'}"


def _relay(frames_url: str, results_url: str) -> None:
    context = zmq.Context()
    frames, results = context.socket(zmq.SUB), context.socket(zmq.XPUB)
    results.bind(results_url)
    results.recv()
    frames.subscribe(b"frame/")
    frames.connect(frames_url)
    results.send_multipart([b"status/", msgpack.packb({})])
    while True:
        _, header, _ = frames.recv_multipart(copy=False)
        results.send_multipart([b"result/", header.bytes])


if __name__ == "__main__":
    _relay(*sys.argv[1:])
