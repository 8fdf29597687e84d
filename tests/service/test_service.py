import io
import random
import threading
import time
from dataclasses import replace

import numpy as np
import psutil
import pytest
import zmq
from live import (
    ANY_PORT,
    PATIENCE,
    Reader,
    Rig,
    frames_of,
    free_url,
    reference,
    rig,
    saved,
    scan,
    send,
    serving,
    until,
)

import streamgate
from streamgate import AmplitudeWindow, Gate, InputError
from streamgate.live.config import load_config
from streamgate.live.outputs.sink import Sink
from streamgate.live.service import Service
from streamgate.protocols import wire


def live_frames(*views):
    return frames_of({view: scan().live[view] for view in views or scan().live})


def until_open(made, frames):
    """Send frames up to the first that opens the gate."""
    return next(frame for frame in frames if made.ask(frame)["open"])


def test_it_trains_on_a_burst_without_losing_a_frame_and_then_gates():
    training = frames_of(scan().training)
    with rig(training=20) as made:
        for frame in training:
            send(made.publisher, frame)
        status = made.fitted("mr0", "mr1")
        assert [r["status"] for r in made.reader.results] == ["training"] * len(training)
        assert made.reader.results[0]["amplitude"] is None
        assert {s["reference"] for s in made.reader.statuses} == {None, status["reference"]}
        results = made.ask_all(live_frames())
        learned = made.control.reference()
    np.testing.assert_array_equal(learned.views["mr1"].clip.frames, scan().training["mr1"].frames)
    gate = Gate(reference())
    expected = [gate.process(f.view, f.pixels, f.time).amplitude for f in live_frames()]
    assert [result["amplitude"] for result in results] == pytest.approx(expected, abs=1e-3)
    assert 0.15 < np.mean([result["open"] for result in results]) < 0.7
    assert results[0]["matches"].keys() == {"mr1"}


def test_a_later_view_joins_and_retraining_swaps_without_a_jump_or_a_lost_frame(tmp_path):
    own, gate = live_frames("mr0"), Gate(reference("mr0"))
    with rig(training=12, reference=saved(tmp_path, "mr0")) as made:
        results = made.ask_all(live_frames()[:200])
        made.fitted("mr1")
        results += made.ask_all(live_frames()[200:])
        ours = [result for result in results if result["view"] == "mr0"]
        assert [r["amplitude"] for r in ours] == [
            gate.process("mr0", frame.pixels, frame.time).amplitude for frame in own
        ]
        assert ours[0]["reference"] != ours[-1]["reference"] and ours[-1]["matches"]["mr1"]

        made.control.retrain("mr0")
        again = [replace(frame, time=frame.time + 20, seq=frame.seq + 999) for frame in own]
        during = made.ask_all(again[:100])
        made.fitted("mr0")
        after = made.ask_all(again[100:])
    assert None not in [result["amplitude"] for result in during + after]
    assert after[0]["reference"] != during[0]["reference"]
    old, new = ([r["amplitude"] for r in part] for part in (ours[100:], after))
    assert np.corrcoef(old, new)[0, 1] > 0.98


def test_a_failed_fit_and_a_killed_fitter_are_reported_and_training_goes_on():
    frames = frames_of({"mr0": scan().training["mr0"]})
    still = [replace(frame, pixels=frames[0].pixels, time=frame.time - 20) for frame in frames]
    before = set(psutil.Process().children())
    with rig(training=20) as made:
        made.ask_all(still)
        status = made.reader.status(lambda s: s["reason"] == "no_breathing")
        assert "mr0" in status["detail"] and not status["open"]
        (fitter,) = set(psutil.Process().children()) - before
        fitter.suspend()
        made.ask_all(frames)
        until(lambda: made.service._fit)
        fitter.kill()
        made.reader.status(lambda s: s["reason"] == "fit_failed")
        made.ask_all(live_frames("mr0"))
        assert made.fitted("mr0")["reference"]
    assert set(psutil.Process().children()) == before


def test_the_gate_closes_when_frames_stop(tmp_path):
    with rig(reference=saved(tmp_path)) as made:
        until_open(made, live_frames())
        assert made.reader.status()["open"]
        status = made.reader.status(lambda s: s["reason"] == "stopped")
        assert not status["open"] and status["valid_for"] == 0


def test_good_frames_between_malformed_ones_get_the_same_results(tmp_path):
    rng, gate = random.Random(0), Gate(reference("mr0"))
    with rig(reference=saved(tmp_path, "mr0")) as made:
        raw = made.publisher._socket
        for frame in live_frames("mr0"):
            topic, header, pixels = wire.encode_frame(frame)
            junk = rng.randbytes(rng.randrange(30))
            raw.send_multipart([b"frame/\xff" + junk, header, pixels])
            raw.send_multipart(rng.choice([[topic], [topic, junk, pixels], [topic, header, junk]]))
            refused = made.reader.result()
            assert (refused["status"], refused["open"]) == ("malformed", False) and refused[
                "detail"
            ]
            result, expected = made.ask(frame), gate.process("mr0", frame.pixels, frame.time)
            assert (result["amplitude"], result["status"]) == (expected.amplitude, expected.status)
        status = made.reader.status(lambda s: s["views"]["mr0"]["frames"] == 160)
    assert status["problems"] == 320 and status["views"]["mr0"]["malformed"] == 160
    assert sum(result["open"] for result in made.reader.results) > 20


def test_when_behind_it_gates_the_newest_frame_and_counts_the_rest(tmp_path):
    frames = live_frames()
    with streamgate.Publisher(ANY_PORT) as publisher:
        config = {"source": [{"url": publisher.url}], "results": ANY_PORT}
        config = load_config(reference=saved(tmp_path), **config)
        with Service(config) as service, Reader(service.results_url) as r:
            publisher.wait(PATIENCE)
            for frame in frames:
                send(publisher, frame)
            time.sleep(0.5)  # they pile up, as the loop has not begun
            (thread := threading.Thread(target=service.run)).start()
            try:
                views = r.status(lambda s: s["views"]["mr1"]["frames"] == 160)["views"]
            finally:
                service.stop()
                thread.join()
    assert views["mr0"]["skipped"] > 100 and views["mr0"]["lost"] == 0
    assert service.newest("mr1").seq == 159


def test_a_frame_that_was_held_up_on_its_way_is_late(tmp_path):
    frames = iter(live_frames("mr0"))
    with rig(reference=saved(tmp_path)) as made:
        made.ask(next(frames))
        time.sleep(0.8)
        late = made.ask(next(frames))
        assert late["status"] == "late" and late["age"] > 0.4 and not late["open"]
        assert [result["status"] for result in made.ask_all(frames)][-20:] == ["ok"] * 20


def test_a_publisher_may_start_late_and_come_back_with_another_time_origin(tmp_path):
    url = free_url()
    with (
        serving(source=[{"url": url}], reference=saved(tmp_path)) as service,
        Reader(service.results_url) as reader,
    ):
        assert reader.status()["sources"] == {url: "waiting for a publisher"}
        clocks = set()
        for origin in 5000, 0:
            with streamgate.Publisher(url) as publisher:
                frames = [replace(f, time=f.time + origin, clock=None) for f in live_frames()]
                results = Rig(publisher, reader).ask_all(frames)
            assert np.mean([result["status"] == "ok" for result in results]) > 0.9
            clocks.add(service.newest("mr0").clock)
            reader.status(lambda s: "come back" in s["sources"][url])
    assert len(clocks) == 2


def test_an_oversized_message_costs_only_the_connection(tmp_path, monkeypatch):
    monkeypatch.setattr("streamgate.data.limits.MAX_FRAME_BYTES", 2**20)
    with rig(reference=saved(tmp_path)) as made:
        made.publisher._socket.send_multipart([b"frame/mr0/", b"", bytes(2**21)])
        assert "over 1 MiB" in made.reader.status(lambda s: s["problems"])["problem"]
        made.reader.status(lambda s: set(s["sources"].values()) == {"connected"})
        made.publisher.wait(PATIENCE)
        assert made.ask(live_frames()[0])["amplitude"] is not None


def test_a_views_settings_apply_to_its_frames(tmp_path):
    settings = {"mr0": {"delay": 0.3, "inhale": [-1, 0]}, "mr1": {"inhale": [0, 1, 0]}}
    first, second = live_frames()[:2]
    with rig(reference=saved(tmp_path), view=settings) as made:
        result = made.ask(first)
        assert result["time"] == first.time - 0.3 and result["age"] >= 0.3
        assert made.control.newest("mr0").inhale == (-1, 0)
        assert "3 axes" in made.ask(second)["detail"]


def test_commands(tmp_path):
    frames = iter(live_frames())
    with rig(reference=saved(tmp_path)) as made:
        control = made.control
        frame = until_open(made, frames)
        made.reader.status()
        np.testing.assert_array_equal(control.newest(frame.view).pixels, frame.pixels)
        control.hold()
        assert (control.status()["open"], control.status()["reason"]) == (False, "held")
        assert not any(made.ask(next(frames))["open"] for _ in range(80))
        control.resume()
        control.rule = AmplitudeWindow(0.6, 1.5)
        assert control.rule == AmplitudeWindow(0.6, 1.5) and control.status()["window"] == (
            0.6,
            1.5,
        )
        opened = [result for result in made.ask_all(frames) if result["open"]]
        assert opened and min(result["predicted"] for result in opened) >= 0.6

        result = next(result for result in opened if result["view"] == "mr0")
        index = result["matches"]["mr1"][0]["index"]
        pixels = control.frame("mr1", index, result["reference"])
        np.testing.assert_array_equal(pixels, scan().training["mr1"].frames[index])
        described = control.describe()["views"]["mr1"]
        np.testing.assert_array_equal(described["amplitude"], reference().views["mr1"].amplitude)
        control.save(tmp_path / "copy.npz")
        assert streamgate.Reference.load(tmp_path / "copy.npz").id == result["reference"]

        for wrong, cause in [
            (lambda: control.frame("mr1", index, "0ld"), "not '0ld'"),
            (lambda: control.frame("mr1", -1), "0 to 159"),
            (lambda: control.newest("mr7"), "mr7"),
            (lambda: control.retrain("mr7"), "mr7"),
            (lambda: control.save(tmp_path / "copy.npz"), "already exists"),
        ]:
            with pytest.raises(InputError, match=cause):
                wrong()


def test_nonsense_on_the_control_socket_gets_an_error():
    requests = [{"command": "fit", "views": ["a"]}, {"command": "retrain", "views": [{}]}]
    requests += [{"command": "rule", "rule": rule} for rule in (3, {1: 2}, {"rule": []})]
    requests += [{"command": "retrain", "views": "ab"}, {"command": "reference"}, {}]
    with rig() as made, zmq.Context.instance().socket(zmq.REQ) as raw:
        raw.connect(made.service.control_url)
        for request in [b"", b"\xc1", *(wire.pack({"v": 1, **request}) for request in requests)]:
            raw.send(request)
            assert wire.unpack(raw.recv())["error"]
        assert made.control.status()["reason"] == "waiting"


def test_a_stuck_or_broken_output_is_reported_and_gating_goes_on(tmp_path):
    class Stuck(Sink):
        name, max_backlog, free, lost = "stuck", 100_000, threading.Event(), 0

        def on_frame(self, frame, result):
            self.free.wait()

        def on_loss(self, frames):
            self.lost += frames

    class Broken(Sink):
        def on_frame(self, frame, result):
            raise io.UnsupportedOperation("no space left")

    with rig(stuck := Stuck(), Broken(), reference=saved(tmp_path)) as made:
        try:
            assert any(result["open"] for result in made.ask_all(live_frames()))
            outputs = made.reader.status(lambda s: s["outputs"]["output"] != "ok")["outputs"]
        finally:
            stuck.free.set()
    assert "too slow" in outputs["stuck"] and outputs["output"] == "stopped: no space left"
    assert stuck.lost > 300


def test_the_service_itself_starts_the_outputs_of_its_config(tmp_path):
    settings = {"record": str(tmp_path / "run.mcap"), "igtl_output": "igtl://127.0.0.1:0"}
    with rig(reference=saved(tmp_path), **settings) as made:
        made.ask_all(live_frames("mr0")[:5])
        assert made.reader.status()["outputs"] == {"igtl_output": "ok", "recording": "ok"}
    assert len(streamgate.read(tmp_path / "run.mcap")["mr0"]) == 5
