"""Targets, growth, retraining and recentring through the service's sockets."""

import csv
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pyigtl
import pytest
from aimed import aimed, clip_of, settled
from live import finished, frames_of, free_url, rig, until

import streamgate
from streamgate import InputError, Target, TargetWindow
from streamgate.analysis.rerun import rerun
from streamgate.protocols import wire, wire_target
from streamgate_sim.targets import Vessel

RULE = {"rule": "target", "margin": 3}


@pytest.fixture
def unmarked(tmp_path):
    replace(aimed()[1], targets={}).save(tmp_path / "plain.npz")
    return str(tmp_path / "plain.npz")


def stream(scan, start, seconds):
    clip = clip_of(scan, "mr0", start, seconds)
    return [replace(frame, seq=round(8 * frame.time)) for frame in frames_of({"mr0": clip})]


def test_a_whole_treatment_replays_exactly(tmp_path):
    scan, _, vessel = aimed()
    moved, recording = settled(scan, 5, 35, 75), tmp_path / "run.mcap"
    target = {"vessel": {"view": "mr0", "point": vessel.at(0.0)[0].tolist()}}
    with rig(target=target, gate=RULE, record=str(recording)) as made:
        assert made.control.status()["unmarked"].keys() == {"vessel"}
        made.ask_all(stream(moved, 0, 30))
        made.fitted("mr0")
        drifting = made.ask_all(stream(moved, 30, 80))
        assert any(result["open"] for result in drifting[:80])
        status = made.reader.status(lambda status: status["reason"] == "drift")
        assert status["drift"] == pytest.approx(5, abs=1.2) and not status["unmarked"]
        assert np.hypot(*status["targets"]["vessel"]["drift"]) == pytest.approx(5, abs=1)
        assert made.control.reference().views["mr0"].growth

        made.control.retrain()
        made.ask_all(stream(moved, 110, 30))
        made.fitted("mr0")
        retrained = made.ask_all(stream(moved, 140, 15))
        assert {r["status"] for r in retrained} == {"ok"} and not any(r["open"] for r in retrained)
        assert retrained[-1]["reference"] != drifting[-1]["reference"]

        how_far = made.control.recentre()
        assert how_far["targets"]["vessel"] == pytest.approx(5, abs=1)
        assert made.control.status()["recentred"]["detail"] == how_far["detail"]
        made.control.mark("second", Target("mr0", Vessel(moved, "mr0").at(110.0)[0], radius=20))
        centred = made.ask_all(stream(moved, 155, 5))
        assert {result["status"] for result in centred} == {"no_target"}  # which of the two?
        made.control.rule = TargetWindow("vessel", 3)
        assert any(result["open"] for result in made.ask_all(stream(moved, 160, 10)))
        published = made.reader.results

    again = [item for item in rerun(recording) if isinstance(item, streamgate.Result)]
    assert len(again) == len(published)
    for now, then in zip(again, published, strict=True):
        then = wire.decode_result(then)
        assert (now.open, now.status, now.amplitude) == (then.open, then.status, then.amplitude)
        assert (now.targets, now.drift) == (then.targets, then.drift)

    code, output = finished("analyse", recording, "-o", tmp_path / "out")
    assert code == 0 and "Target vessel" in output and how_far["detail"] in output
    with (tmp_path / "out" / "results.csv").open() as file:
        *_, last = csv.DictReader(file)
    assert float(last["point_row:second"]) == pytest.approx(
        again[-1].targets["second"].point[0], abs=1e-3
    )


def test_the_control_command_marks_and_recentres(unmarked, tmp_path):
    scan, _, vessel = aimed()
    row, column = vessel.at(scan.training["mr0"].times[40])[0]
    with rig(reference=unmarked) as made:
        url = ("--results", made.service.results_url)
        assert finished("control", "mark", f"tumour={row},{column}@40", *url)[0] == 0
        code, output = finished("control", "mark", "air=mr0:64,2", "--radius", 8, *url)
        assert code and "no features" in output
        assert finished("control", "window", "rule=target", "margin=2,4", *url)[0] == 0
        assert made.control.rule == TargetWindow(margin=(2, 4))
        with streamgate.Subscriber(made.service.results_url) as subscriber:
            subscriber.wait()
            made.ask(frame := stream(scan, 30, 1)[0])
            found = subscriber.receive(60).targets["tumour"]
        assert found.point == pytest.approx(vessel.at(frame.time)[0], abs=0.3) and found.seen
        assert "end-exhale is not known" in finished("control", "recentre", *url)[1]
        made.ask_all(stream(scan, 30.125, 20))
        assert made.control.recentre()["millimetres"] == pytest.approx(0, abs=1)
        until(lambda: made.control.status()["reason"] == "stopped")
        with pytest.raises(InputError, match="not known"):
            made.control.recentre()
        made.control.mark("tumour", None)
        assert not made.control.describe()["targets"]


def test_hold_does_not_wait_for_a_mark(unmarked, monkeypatch):
    began, held = threading.Event(), threading.Event()

    def slow_mark(*arguments):
        began.set()
        assert held.wait(60)
        return streamgate.mark(*arguments)

    monkeypatch.setattr("streamgate.live.control_server.mark", slow_mark)
    with rig(reference=unmarked) as made, ThreadPoolExecutor() as pool:
        marking = pool.submit(made.control.mark, "vessel", aimed()[2].target(0.0))
        with streamgate.Control(made.service.control_url) as other:
            assert began.wait(60)
            other.hold()
            assert other.status()["reason"] == "held"
        held.set()
        marking.result()
        assert made.control.describe()["targets"].keys() == {"vessel"}


def test_a_frame_from_another_place_or_of_another_scale_shuts_the_gate(unmarked):
    frames = stream(aimed()[0], 30, 1)
    affine = aimed()[0].live["mr0"].affine
    lifted = affine + np.outer([0, 0, 20, 0], [0, 0, 0, 1])
    with rig(reference=unmarked) as made:
        changes = (
            {"affine": affine},
            {"affine": lifted},
            {"spacing": (3.0, 3.0)},
            {"affine": None, "spacing": None},
        )
        found = [made.ask(replace(f, **c)) for f, c in zip(frames, changes, strict=False)]
    assert [result["status"] for result in found] == ["ok", "moved", "moved", "ok"]
    assert "20.0 mm" in found[1]["detail"] and "3 x 3 mm" in found[2]["detail"]


def test_a_mask_goes_over_the_control_socket(unmarked):
    mask = aimed()[1].targets["vessel"].mask
    with rig(reference=unmarked) as made:
        made.control.mark("lesion", Target("mr0", mask=mask))
        assert np.array_equal(made.control.reference().targets["lesion"].mask, mask)


@pytest.mark.parametrize("seed", range(5))
def test_any_mask_survives_the_wire(seed):
    mask = np.random.default_rng(seed).random((seed + 1, 9, 11)) < 0.1 + seed / 4
    packed = wire.pack({"v": 1, "target": wire_target.encode_target(Target("a", mask=mask))})
    assert np.array_equal(wire_target.decode_target(wire.unpack(packed)["target"]).mask, mask)


def test_a_configured_target_that_cannot_be_marked_is_named(unmarked):
    outside = {"air": {"view": "mr0", "point": [500, 2]}}
    with (
        pytest.raises(InputError, match="outside the image"),
        rig(reference=unmarked, target=outside),
    ):
        pass
    with rig(target=outside, gate=RULE, training=15) as made:
        for command in made.control.recentre, lambda: made.control.mark("a", Target("mr0", (9, 9))):
            with pytest.raises(InputError, match="still training"):
                command()
        made.ask_all(stream(aimed()[0], 0, 15))
        assert "outside the image" in made.fitted("mr0")["unmarked"]["air"]
        assert made.ask(stream(aimed()[0], 15, 1)[0])["status"] == "no_target"


def test_slicer_gets_a_transform_for_each_target(tmp_path):
    scan, reference, _ = aimed()
    reference.save(tmp_path / "marked.npz")
    url = free_url().replace("tcp", "igtl")
    with rig(reference=str(tmp_path / "marked.npz"), igtl_output=url) as made:
        client = pyigtl.OpenIGTLinkClient("127.0.0.1", int(url.rpartition(":")[2]))
        try:
            left, back, up = made.ask(stream(scan, 30, 1)[0])["targets"]["vessel"]["position"]
            message = until(lambda: client.wait_for_message("t_vessel", 1))
        finally:
            client.stop()
    assert message.matrix[:3, 3] == pytest.approx((-left, -back, up), abs=1e-3)
