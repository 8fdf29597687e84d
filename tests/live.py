"""A real service on loopback, and the peers that tests talk to it with."""

import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from functools import cache

import msgpack
import zmq

import streamgate
import streamgate_sim
from streamgate.data import Frame
from streamgate.live.config import load_config
from streamgate.live.network.sockets import Closing
from streamgate.live.service import Service

ANY_PORT = "tcp://127.0.0.1:*"
PATIENCE = 120  # seconds; a cold compile cache on a loaded machine


@cache
def scan():
    """Two MR slices. The live part follows the training part without a gap."""
    return streamgate_sim.acquire(1, "mr mr", timing="interleaved", training=20, live=20, size=64)


@cache
def reference(*views):
    return streamgate.fit({view: scan().training[view] for view in views or scan().training})


def frames_of(clips):
    """The frames of some clips in order of time, which is also their arrival."""
    frames = [
        Frame(view, i, time, clip.frames[i], clip.spacing, clip.inhale, clip.clock, None, time)
        for view, clip in clips.items()
        for i, time in enumerate(clip.times.tolist())
    ]
    return sorted(frames, key=lambda frame: frame.time)


def free_url():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return f"tcp://127.0.0.1:{listener.getsockname()[1]}"


def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.01)
    return value


class Reader(Closing):
    """Reads results and status with nothing but the documented wire format."""

    def __init__(self, url):
        self.socket = zmq.Context.instance().socket(zmq.SUB)
        self.socket.linger, self.socket.rcvhwm, self.socket.rcvtimeo = 0, 0, 1000 * PATIENCE
        self.socket.ipv6 = "[" in url
        self.socket.subscribe(b"")
        self.socket.connect(url)
        self.results, self.statuses = [], []

    def read(self):
        topic, body = self.socket.recv_multipart()
        (self.statuses if topic == b"status/" else self.results).append(msgpack.unpackb(body))

    def until(self, condition):
        deadline = time.monotonic() + PATIENCE
        while not condition():
            assert time.monotonic() < deadline, self.statuses[-1]
            self.read()

    def status(self, condition=bool):
        """The next status that meets the condition."""
        seen = len(self.statuses)
        self.until(lambda: len(self.statuses) > seen and condition(self.statuses[-1]))
        return self.statuses[-1]

    def result(self):
        seen = len(self.results)
        self.until(lambda: len(self.results) > seen)
        return self.results[-1]

    def close(self):
        self.socket.close()


def send(publisher, frame):
    geometry = {key: getattr(frame, key) for key in ("spacing", "inhale", "clock", "affine")}
    publisher.send(
        frame.view, frame.pixels, frame.time, seq=frame.seq, breathing=frame.breathing, **geometry
    )


class Rig:
    """A publisher and a reader, both connected to a service."""

    def __init__(self, publisher, reader):
        self.publisher, self.reader = publisher, reader
        assert publisher.wait(PATIENCE)
        reader.status()

    def ask(self, frame):
        send(self.publisher, frame)
        return self.reader.result()

    def ask_all(self, frames):
        return [self.ask(frame) for frame in frames]

    def fitted(self, *views):
        """Wait until these views have no training left."""
        done = lambda view: view and view["learned"] and view["progress"] is None  # noqa: E731
        return self.reader.status(lambda s: all(done(s["views"].get(view)) for view in views))


@contextmanager
def serving(*sinks, **settings):
    with Service(load_config(**{"results": ANY_PORT, **settings})) as service:
        for sink in sinks:
            service.attach(sink)
        thread = threading.Thread(target=service.run)
        thread.start()
        try:
            yield service
        finally:
            service.stop()
            thread.join()


@contextmanager
def rig(*sinks, **settings):
    with (
        streamgate.Publisher(ANY_PORT) as publisher,
        serving(*sinks, source=[{"url": publisher.url}], **settings) as service,
        Reader(service.results_url) as reader,
        streamgate.Control(service.control_url, timeout=PATIENCE) as control,
    ):
        made = Rig(publisher, reader)
        made.service, made.control = service, control
        yield made


def saved(folder, *views):
    reference(*views).save(folder / "reference.npz")
    return str(folder / "reference.npz")


@contextmanager
def command(*arguments):
    """A streamgate command in a process of its own, which is killed if it outlives the block."""
    line = [sys.executable, "-m", "streamgate", *map(str, arguments)]
    with subprocess.Popen(
        line, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as child:
        try:
            yield child
        finally:
            child.kill()


def finished(*arguments):
    """(exit code, output) of a command."""
    with command(*arguments) as child:
        output = child.communicate(timeout=PATIENCE)[0]
        return child.returncode, output
