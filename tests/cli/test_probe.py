import subprocess
import sys

import numpy as np
import pytest
from scanner_peers import SAGITTAL, free_port, mrd_image, mrd_session, picture

import streamgate
from streamgate.data import Frame
from streamgate.live.sources.survey import Survey

TIMES = np.arange(50) / 10


def probe(*arguments):
    command = [sys.executable, "-m", "streamgate", "probe", *map(str, arguments)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def describe(times, arrivals):
    pairs = enumerate(zip(times, arrivals, strict=True))
    first, *rest = (Frame("v", i, t, picture(i), arrival=100 + a) for i, (t, a) in pairs)
    survey = Survey(first)
    for frame in rest:
        survey.add(frame)
    return survey.describe()


@pytest.mark.parametrize(
    ("times", "verdict"),
    [
        (TIMES + 0.002 * (np.arange(50) % 2), "ok: 1.000 times real time, delay varies by 2 ms"),
        (TIMES, "none: frames are timed as they arrive"),
        (TIMES * 2.5, "BAD: runs at 2.5 times real time"),
        (TIMES % 3, "BAD: went back 1 times"),
        (TIMES * 0, "BAD: its time does not advance"),
        (TIMES + 0.08 * (np.arange(50) % 4 % 3), "BAD: went back"),
    ],
)
def test_clock_health(times, verdict):
    assert describe(times, TIMES)["clock"].startswith(verdict)


def test_gaps_and_uneven_delay():
    times = np.delete(TIMES, range(20, 26))
    facts = describe(times, np.where((times > 1) & (times < 1.3), 1.3, times))
    assert facts["gaps"] == "1, the longest 0.700 s"
    assert facts["clock"].startswith("UNEVEN")


@pytest.mark.parametrize("scheme", ["tcp", "ipc"])
def test_our_own_format(scheme, tmp_path):
    url = "tcp://127.0.0.1:*" if scheme == "tcp" else f"ipc://{tmp_path}/s"
    with streamgate.Publisher(url) as publisher, probe(publisher.url, "--seconds", 2) as process:
        assert publisher.wait(60)
        for seq in (0, 1, 2, 5):
            publisher.send("[red]liver", picture(), seq / 10, seq=seq, spacing=(2, 1.5))
        out, _ = process.communicate()
    assert process.returncode == 0
    for fact in (
        "view [red]liver",
        "12x16 uint8",
        "2x1.5 mm",
        "4 (3 repeat the one before, 2 lost)",
    ):
        assert fact in out


def test_a_scanner_with_settings_from_a_config(tmp_path):
    port, config = free_port(), tmp_path / "scanner.toml"
    config.write_text(f'[[source]]\nurl = "mrd://127.0.0.1:{port}"\ntick = 0.001\n')
    with probe(config, "--seconds", 3) as process:
        with mrd_session(port) as send:
            for stamp in range(200, 2000, 200):
                send(mrd_image(picture(dtype="u2"), stamp, field_of_view=(32, 36, 5), **SAGITTAL))
            send(mrd_image(picture(0, (2, 2), "u2"), 2000, slice=9))
        out, _ = process.communicate()
    for fact in (
        "view series0-slice0",
        "inhale   1, 0",
        "5.0 by their times",
        "refused 1: a frame",
    ):
        assert fact in out


def test_silence_is_explained():
    with probe(f"imagezmq://127.0.0.1:{free_port()}", "--seconds", 3) as process:
        _, errors = process.communicate()
    assert process.returncode == 1
    assert "no frame arrived" in errors
    assert "waiting for an imagezmq sender" in errors
