from dataclasses import replace

import numpy as np
import pyigtl
import pytest
from live import ANY_PORT, PATIENCE, frames_of, reference, rig, saved, scan, serving, until

import streamgate
import streamgate_sim
from streamgate import InputError, VolumeSubscriber
from streamgate.live.clients.replay import replay
from streamgate.live.network.keys import make_keys


def test_the_volume_follows_the_newest_frame_over_zeromq_and_openigtlink(tmp_path):
    settings = {"volume": [ANY_PORT, "igtl://127.0.0.1:0"], "volume_rate": 30}
    with rig(reference=saved(tmp_path), **settings) as made:
        zeromq, igtl = made.reader.status(lambda s: s["outputs"]["volume"] == "ok")["volume"]
        slicer = pyigtl.OpenIGTLinkClient("127.0.0.1", int(igtl.rpartition(":")[2]))
        try:
            with VolumeSubscriber(zeromq) as subscriber:
                until(slicer.is_connected)
                for frame in frames_of(scan().live):
                    result = made.ask(frame)
                    volume = subscriber.receive(0.5)
                    image = slicer.wait_for_message("Volume", 0.5)
                    if volume and image and volume.time == frame.time and frame.seq > 1:
                        break
        finally:
            slicer.stop()
    own = streamgate.Volumes(reference())
    placed = streamgate.Result(frame.view, 0, 0, "ok", False, 0, coordinate=result["coordinate"])
    np.testing.assert_allclose(volume.voxels, own.at(placed).voxels, rtol=1e-3, atol=0.1)
    assert volume.seen == own.at(placed).seen
    np.testing.assert_array_equal(image.image, np.nan_to_num(volume.voxels))
    ras = image.ijk_to_world_matrix @ [9, 7, 1, 1]
    np.testing.assert_allclose(ras * [-1, -1, 1, 1], own.affine @ [1, 7, 9, 1], atol=1e-3)


def test_tracked_probes_are_learned_and_compounded_live():
    person = streamgate_sim.acquire(4, "tracked tracked", timing="simultaneous", size=48, fps=6)
    with rig(training=20, volume=[ANY_PORT], volume_voxel=5) as made:
        (url,) = made.reader.status()["volume"]
        with VolumeSubscriber(url) as subscriber:
            for _ in replay(person.training, made.publisher, speed=np.inf):
                made.reader.result()
            made.reader.status(lambda s: s["outputs"]["volume"] == "ok")
            made.fitted(*person.views)
            for _ in replay(person.live, made.publisher, speed=4):
                if (volume := subscriber.receive(0)) and len(volume.seen) == 2:
                    break
        learned = made.service.reference.views["tracked1"].clip
    assert list(volume.seen) == ["tracked0", "tracked1"] and min(volume.voxels.shape) > 5
    np.testing.assert_array_equal(learned.poses, person.training["tracked1"].poses[: len(learned)])


def test_only_a_controller_gets_the_volume(tmp_path):
    secret, public = {}, {}
    for name in "service", "reader", "controller":
        public[name], secret[name] = map(str, make_keys(tmp_path / name))
    security = {"key": secret["service"], "readers": [public["reader"]]}
    security["controllers"] = [public["controller"]]
    with streamgate.Publisher(ANY_PORT, key=secret["reader"], allow=[public["service"]]) as scanner:
        settings = {"reference": saved(tmp_path), "security": security, "control": ANY_PORT}
        settings["source"] = [{"url": scanner.url, "server": public["reader"]}]
        with pytest.raises(InputError, match="cannot ask for a controller's key"):
            serving(volume=["igtl://127.0.0.1:0"], **settings).__enter__()
        with serving(volume=[ANY_PORT], volume_rate=30, **settings) as service:
            (url,), server = service.status["volume"], public["service"]
            with (
                VolumeSubscriber(url, key=secret["reader"], server=server) as reader,
                VolumeSubscriber(url, key=secret["controller"], server=server) as controller,
            ):
                until(lambda: service.status["outputs"]["volume"] == "ok")
                assert scanner.wait(PATIENCE)
                assert any(controller.receive(0) for _ in replay(scan().live, scanner))
                assert reader.receive(0.3) is None


def test_views_without_an_affine_are_refused_at_the_start(tmp_path):
    clip = replace(scan().training["mr0"], affine=None)
    streamgate.fit({"mr0": clip}).save(file := tmp_path / "r.npz")
    with pytest.raises(InputError, match="'mr0' has no affine"):
        rig(reference=str(file), volume=[ANY_PORT]).__enter__()
