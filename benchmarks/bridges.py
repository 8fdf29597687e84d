"""Frame sent to result received through each bridge, beside the same frames in our own format.

Each message is encoded before the clock starts, as the sender's library is not ours to time.
"""

import argparse
import io
import json
import socket
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import ismrmrd
import loopback
import numpy as np
import zmq
from latency import CASES, Scene
from PIL import Image

import streamgate
from streamgate.protocols import igtl_codec

VIEW, RATE, TARGET = "series0-slice0", 30, 2.0
Sender = Iterator[
    Callable[[np.ndarray], Callable[[], object]]
]  # pixels -> the call that sends them


def accept(port: int) -> socket.socket:
    with socket.create_server(("127.0.0.1", port)) as server:
        server.settimeout(loopback.PATIENCE)
        connection = server.accept()[0]
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return connection


@contextmanager
def igtl(port: int) -> Sender:
    with accept(port) as peer:
        yield lambda pixels: partial(
            peer.sendall, igtl_codec.encode_image(VIEW, time.time(), pixels, np.eye(4))
        )


@contextmanager
def mrd(port: int) -> Sender:
    def prepare(pixels: np.ndarray) -> Callable[[], object]:
        axes = {"read_dir": (0, 1, 0), "phase_dir": (0, 0, -1), "field_of_view": (400, 400, 5)}
        image = ismrmrd.Image.from_array(pixels, **axes)
        image.acquisition_time_stamp = round(400 * time.monotonic())
        image.meta = {"ImageRowDir": [0, 1, 0], "ImageColumnDir": [0, 0, -1]}
        ismrmrd.ProtocolSerializer(stream := io.BytesIO()).serialize(image)
        return partial(peer.sendall, stream.getvalue())

    with socket.create_connection(("127.0.0.1", port)) as peer:
        peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        yield prepare


@contextmanager
def imagezmq(port: int, form: str = "grey") -> Sender:
    def prepare(pixels: np.ndarray) -> Callable[[], object]:
        data: Any = np.dstack([pixels] * 3) if form == "colour" else pixels
        metadata = {"msg": VIEW, "dtype": str(data.dtype), "shape": data.shape}
        if form == "JPEG":
            Image.fromarray(pixels).save(file := io.BytesIO(), "JPEG", quality=95)
            data, metadata = file.getvalue(), {"msg": VIEW}
        return partial(peer.send_multipart, [json.dumps(metadata).encode(), data], copy=False)

    with zmq.Context.instance().socket(zmq.REQ) as peer:
        peer.linger, peer.req_relaxed = 0, 1
        peer.connect(f"tcp://127.0.0.1:{port}")
        yield prepare


@contextmanager
def video(port: int) -> Sender:
    """Uncompressed, as from a capture device."""
    height, width = CASES["480x640"][1]
    with accept(port) as peer:
        peer.recv(4096)
        head = f"YUV4MPEG2 W{width} H{height} F{RATE}:1 Cmono XCOLORRANGE=FULL\n"
        peer.sendall(b"HTTP/1.0 200 OK\r\n\r\n" + head.encode())
        yield lambda pixels: partial(peer.sendall, b"FRAME\n" + pixels.tobytes())


BRIDGES = {
    "256x256": {"igtl": igtl, "mrd": mrd, "imagezmq": imagezmq},
    "480x640": {
        **{"igtl": igtl, "imagezmq": imagezmq, "http uncompressed": video},
        **{f"imagezmq {form}": partial(imagezmq, form=form) for form in ("colour", "JPEG")},
    },
}


def start(name: str, scene: Scene, stack: ExitStack) -> tuple[loopback.Results, int]:
    """A service that reads this bridge."""
    url, results = loopback.free_url(name.split()[0]), loopback.Results(loopback.free_url())
    stack.enter_context(results.socket)
    config = scene.reference.with_name(f"{name}.toml")
    config.write_text(f'[[source]]\nurl = "{url}"\nview = "{VIEW}"\n')
    options = "--results", results.url, "--reference", scene.reference
    stack.enter_context(loopback.process("-m", "streamgate", "run", config, *options))
    while "waiting" not in results.next(b"status/")[0]["sources"][url]:
        pass
    return results, int(url.rpartition(":")[2])


def measure(case: str, scene: Scene, seconds: float) -> None:
    clips = {VIEW: scene.training[scene.view], "b": scene.training[scene.other]}
    unplaced = {view: replace(clip, spacing=None, affine=None) for view, clip in clips.items()}
    streamgate.fit(unplaced).save(scene.reference)  # as each bridge states another geometry
    scene.view = VIEW
    statuses: dict[str, Counter[str]] = defaultdict(Counter)

    def probe(name: str, results: loopback.Results, prepare: Any, _: int) -> float:
        latency, result = results.time(prepare(scene.pixels(time.monotonic())))
        statuses[name][result["status"]] += 1
        return latency

    with ExitStack() as stack:
        own = stack.enter_context(loopback.service("--reference", scene.reference))
        probes: dict[str, Any] = {"own": lambda _: own.time(scene.message())[0]}
        links = {name: start(name, scene, stack) for name in BRIDGES[case]}
        for name, (results, port) in links.items():
            prepare = stack.enter_context(BRIDGES[case][name](port))
            if name.startswith("http"):  # FFmpeg drops the frame from which it learns the format
                prepare(scene.pixels(0))()
            probes[name] = partial(probe, name, results, prepare)
        loopback.in_turn(probes, RATE, 0.5)
        found = {k: 1e6 * np.median(v) for k, v in loopback.in_turn(probes, RATE, seconds).items()}
    for name in BRIDGES[case]:
        verdict = loopback.verdict(found[name] / found["own"], TARGET)
        times = f"{found[name]:6.0f} us, own format {found['own']:6.0f} us"
        print(f"{case} {name:18} {times} {verdict}  {dict(statuses[name])}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=10, help="for each size")
    seconds = parser.parse_args().seconds
    with tempfile.TemporaryDirectory() as folder:
        for case in BRIDGES:
            measure(case, Scene(*CASES[case], Path(folder)), seconds)


if __name__ == "__main__":
    main()
