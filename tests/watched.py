"""A monitor in its own process, a scanner to feed its service, and many slow slices."""

import threading
from contextlib import contextmanager
from dataclasses import replace
from functools import cache

import live

import streamgate
import streamgate_sim
from streamgate.live.clients.replay import replay
from streamgate_sim.streaming import stream

SERIES = "t2_trufi_sag_freebreathing_liver_dynamic_series9-slice"
# In the order in which they lie, which is neither that of their names nor that of their numbers.
SLICES = [f"{SERIES}{number}" for number in (1, 3, 2, *range(4, 21))]
TRAINING = 160  # seconds


def slices(start, seconds):
    """Twenty MR slices, each taken every 2.6 s."""
    scan = streamgate_sim.acquire(1, "mr " * 20, timing="interleaved", size=64, fps=1 / 2.6)
    return dict(sorted(zip(SLICES, stream(scan, start, seconds).values(), strict=True)))


@cache
def training_slices():
    return {view: replace(c, frames=c.frames[:]) for view, c in slices(0, TRAINING).items()}


@cache
def slices_reference():
    return streamgate.fit(training_slices())


@contextmanager
def monitor(results, *options, port=0):
    with live.command("monitor", "--results", results, "--port", port, *options) as child:
        line = child.stdout.readline()
        assert line.startswith("Monitor: http://127.0.0.1:"), line + child.stdout.read()
        child.url = line.split()[1]
        yield child


@contextmanager
def scanner(clips, url=live.ANY_PORT, **keys):
    done = threading.Event()

    def send():
        for _ in replay(clips, publisher):
            if done.is_set():
                return

    with streamgate.Publisher(url, **keys) as publisher:
        thread = threading.Thread(target=send)
        thread.start()
        try:
            yield publisher.url
        finally:
            done.set()
            thread.join()


def plotted(page, source):
    script = "name => Bokeh.documents.map(d => d.get_model_by_name(name)).find(Boolean)?.data"
    return live.until(
        lambda: (data := page.evaluate(script, source)) and any(data.values()) and data
    )
