"""The serial output, through a whole service."""

import signal
import threading

import pytest
from live import PATIENCE, command, frames_of, rig, saved, scan
from terminals import Terminal

from streamgate.analysis.rerun import rerun
from streamgate.data import Result


@pytest.fixture
def port(tmp_path):
    with Terminal(tmp_path / "port") as terminal:
        yield terminal


def open_on(port, made, frames):
    """Send frames until the port says open."""
    port.drain()
    assert any(made.ask(frame)["open"] and b"1" in port.drain(0.01) for frame in frames)


@pytest.fixture
def frames():
    return iter(frames_of(scan().live))


def test_a_lost_port_closes_the_gate_for_all_and_replays_so(port, frames, tmp_path):
    outputs = [{"url": port.url}, {"url": "igtl://127.0.0.1:0"}]
    with rig(reference=saved(tmp_path), output=outputs, record=str(tmp_path / "run.mcap")) as made:
        assert set(made.reader.status()["outputs"]) == {port.url, outputs[1]["url"], "recording"}
        open_on(port, made, frames)
        port.close()
        made.reader.status(lambda s: s["outputs"][port.url].startswith("lost"))
        status = made.reader.status(lambda s: s["reason"] == "output_failed")
        assert port.url in status["detail"]
        made.control.resume()  # which is for a hold, and forgives nothing else
        result = made.ask(next(frames))
        assert (status["open"], result["open"], result["status"]) == (False, False, "output_failed")
        port.plug()
        made.reader.status(lambda s: s["reason"] != "output_failed")
        made.control.resync()
        open_on(port, made, frames)
        live = [(r["open"], r["status"]) for r in made.reader.results]
    assert port.drain(0.2).endswith(b"0")
    again = [r for r in rerun(tmp_path / "run.mcap") if isinstance(r, Result)]
    assert [(r.open, r.status) for r in again] == live


def test_a_hung_loop_does_not_leave_it_open(port, frames, tmp_path):
    hung, freed = threading.Event(), threading.Event()
    with rig(reference=saved(tmp_path), output=[{"url": port.url}]) as made:
        publish = made.service._publish

        def hang_once_open(*message):
            publish(*message)
            if message[0] == b"status/" or not made.service._session.gate._vote.decision.open:
                return
            hung.set()
            freed.wait(PATIENCE)

        made.service._publish = hang_once_open
        try:
            assert any(made.ask(frame)["open"] for frame in frames) and hung.wait(PATIENCE)
            port.until(b"1")
            port.until(b"000")
        finally:
            freed.set()


def test_the_output_command_follows_a_service_and_outlasts_it(port, frames, tmp_path):
    with rig(reference=saved(tmp_path)) as made:
        url = made.service.results_url
        with command("output", port.url, "--results", url) as child:
            assert any("heard" in line for line in child.stdout)
            open_on(port, made, frames)
            made.service.stop()
            port.until(b"000")
            assert any("silent" in line for line in child.stdout)
            child.send_signal(signal.SIGTERM)
            assert child.wait(PATIENCE) == 0
