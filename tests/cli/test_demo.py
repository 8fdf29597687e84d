import re
import signal
import subprocess
import sys
from urllib.request import urlopen

import live
import numpy as np
import psutil
import pytest
import zmq

import streamgate_sim
from streamgate.protocols import wire

EXTRAS = "bokeh", "tornado", "jinja2", "PIL", "pydicom", "nibabel", "av", "mcap", "anycrc", "h5py"


def test_the_demo_agrees_with_the_truth_without_any_extra(tmp_path):
    script = f"import sys; sys.modules.update(dict.fromkeys({EXTRAS})); import streamgate.__main__"
    line = [sys.executable, "-c", script, "demo", "--seconds", "5"]
    done = subprocess.run(line, capture_output=True, text=True, cwd=tmp_path)
    assert (done.returncode, done.stderr) == (0, "")
    assert ".[monitor]" in done.stdout
    assert " OPEN " in done.stdout and " closed " in done.stdout
    correlations = re.findall(r"(?:us|mr)\d (-?\d\.\d{4})", done.stdout)
    assert len(correlations) == 3 and min(map(float, correlations)) > 0.95
    assert float(re.search(r"differ by +(\S+) mm", done.stdout)[1]) < 1.5


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_the_demo_serves_a_page_and_leaves_no_process(number, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")  # it then draws as on a terminal
    monkeypatch.setenv("TERM", "xterm")
    with live.command("demo", "--seconds", 600) as demo:
        url = re.search(r"http://\S+/", next(line for line in demo.stdout if "Monitor: " in line))[
            0
        ]
        with urlopen(url) as page:
            assert b"streamgate monitor" in page.read()
        next(line for line in demo.stdout if "OPEN " in line)
        assert url in next(demo.stdout)  # under the newest row
        children = psutil.Process(demo.pid).children(recursive=True)
        demo.send_signal(number)
        output = demo.stdout.read()  # ends when no child holds the pipe either
        assert children and "Traceback" not in output
        if number == signal.SIGINT:
            assert demo.wait() == 0 and "Agreement with the truth" in output
            assert not any(child.is_running() for child in children)


def test_simulate_publishes_the_views_in_turn():
    url = live.free_url()
    options = "--timing sequential --turn 1 --seconds 3 --fps 5 --size 32 --speed 10 --cough 1"
    with (
        zmq.Context() as context,
        context.socket(zmq.SUB) as socket,
        live.command("simulate", "--frames", url, *options.split()) as child,
    ):
        socket.subscribe(b"frame/")
        socket.rcvtimeo = 1000 * live.PATIENCE
        socket.connect(url)
        frames = [wire.decode_frame(socket.recv_multipart()) for _ in range(15)]
        assert child.wait(live.PATIENCE) == 0
    assert [frame.view for frame in frames] == ["mr0"] * 5 + ["us1"] * 5 + ["mr0"] * 5
    scan = streamgate_sim.acquire(0, "mr us", size=32, coughs=[1])
    for frame in frames:
        assert np.array_equal(frame.pixels, scan.render(frame.view, frame.time).frames[0])


@pytest.mark.parametrize(
    ("options", "cause"),
    [("--views ct", "'ct'"), ("--seconds 1e9", "2,000,000"), ("--drift nan", "finite")],
)
def test_simulate_names_a_bad_option(options, cause):
    code, output = live.finished("simulate", "--frames", live.ANY_PORT, *options.split())
    assert code == 1 and cause in output and "Traceback" not in output
