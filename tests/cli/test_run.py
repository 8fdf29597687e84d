import json
import signal

import numpy as np
import psutil
import pytest
from live import (
    ANY_PORT,
    PATIENCE,
    Reader,
    Rig,
    command,
    finished,
    frames_of,
    free_url,
    rig,
    saved,
    scan,
    until,
)

import streamgate
from streamgate.files.formats.recorded import read_clips
from streamgate.files.read import read_scans
from streamgate.live.clients.replay import replay


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_it_says_what_it_waits_for_and_stops_cleanly(number, tmp_path):
    frames, results, path = free_url(), free_url(), tmp_path / "run.mcap"
    with (
        command("run", "--frames", frames, "--results", results, "--record", path) as run,
        Reader(results) as reader,
    ):
        assert results in next(line for line in run.stdout if line.startswith("Ready"))
        assert run.stdout.readline() == f"{frames}: waiting for a publisher\n"
        with streamgate.Publisher(frames) as publisher:
            Rig(publisher, reader).ask_all(frames_of(scan().live)[:10])
        children = until(psutil.Process(run.pid).children)
        run.send_signal(number)
        assert not reader.status(lambda s: s["detail"] == "the service stopped")["open"]
        assert "Traceback" not in run.communicate(timeout=PATIENCE)[0] and run.returncode == 0
    assert not any(child.is_running() for child in children)
    assert len(read_clips(path)["mr0"]) == 5


@pytest.mark.parametrize(
    ("option", "value", "cause"),
    [
        ("--latency", "300", "latency"),
        ("--frames", "5555", "must start with one of tcp://"),
        ("--control", "tcp://0.0.0.0:5557", "other machines"),
        ("--reference", __file__, "not a reference"),
        ("--record", __file__, "already exists"),
    ],
)
def test_a_wrong_option_is_named(option, value, cause):
    frames = () if option == "--frames" else ("--frames", free_url())
    code, output = finished("run", "--results", free_url(), *frames, option, value)
    assert code == 1 and cause in output and "Traceback" not in output


@pytest.mark.parametrize("name", ["run", "record", "probe"])
def test_a_cameras_password_is_neither_shown_nor_recorded(name, tmp_path):
    address, path = free_url().removeprefix("tcp://"), tmp_path / "run.mcap"
    url = f"http://doctor:x@hunter2@{address}/hunter2/video?token=hunter2"
    options = {
        "run": ("--results", free_url(), "--frames", url, "--record", path),
        "record": (path, "--frames", url),
        "probe": (url,),
    }
    with command(name, *options[name]) as child:
        output = ""
        while f"http://{address}: waiting" not in output:
            output += next(child.stdout)
        child.send_signal(signal.SIGINT)
        output += child.communicate(timeout=PATIENCE)[0]
    assert "hunter2" not in output
    if name != "probe":
        assert address.encode() in path.read_bytes() and b"hunter2" not in path.read_bytes()


def test_the_control_command(tmp_path):
    with rig(reference=saved(tmp_path)) as made:

        def control(*words):
            return finished("control", *words, "--results", made.service.results_url)

        assert control("hold")[0] == control("window", "low=-0.1")[0] == 0
        status = json.loads(control("status")[1])
        assert (status["reason"], status["window"]) == ("held", [-0.1, 0.3])
        assert control("frame", "mr1", 7, tmp_path / "match.npy")[0] == 0
        assert (np.load(tmp_path / "match.npy") == scan().training["mr1"].frames[7]).all()
        assert "--help" in control("open")[1]


def replayed(paths, training):
    """The results after training. The fast replay pauses for the fit, as it would outrun it."""
    clips, results = read_scans(paths, inhale=(1, 0)), free_url()
    with (
        streamgate.Publisher(ANY_PORT) as publisher,
        command("run", "--frames", publisher.url, "--results", results, "--training", training),
        Reader(results) as reader,
    ):
        made, fitted = Rig(publisher, reader), False
        for turn in replay(clips, publisher, speed=np.inf):
            reader.result()
            if turn.due > training + 1 and not fitted:
                fitted = made.fitted(*clips)
    assert len(reader.results) == sum(map(len, clips.values()))
    return [result for result in reader.results if result["amplitude"] is not None]


@pytest.mark.parametrize("name", ["liver_a", "liver_b", "liver_c"])
def test_a_real_liver_follows_its_navigator(data, name):
    results = replayed([path := data / "mr" / f"{name}.npz"], 40)
    with np.load(path) as scan:
        navigator = scan["navigator"][[result["seq"] for result in results]]
    r = np.corrcoef([result["amplitude"] for result in results], navigator)[0, 1]
    print(f"{name}: r = {r:.4f} over {len(results)} frames")
    assert len(results) > 240 and r >= 0.98


def test_two_real_lung_slices_match_each_other(data):
    paths = [data / "mr" / f"lung_slice{n}.npz" for n in (1, 2)]
    results = [result for result in replayed(paths, 30) if result["view"] == "lung_slice1"]
    with np.load(paths[1]) as scan:
        navigator = scan["navigator"]
    own = navigator[[result["seq"] for result in results]]
    matched = navigator[[result["matches"]["lung_slice2"][0]["seq"] for result in results]]
    print(f"lung: r = {np.corrcoef(own, matched)[0, 1]:.4f} over {len(results)} frames")
    assert len(results) > 50 and np.corrcoef(own, matched)[0, 1] > 0.95
