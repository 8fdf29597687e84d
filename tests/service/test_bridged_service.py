"""One scan, sent by each protocol's own library, trains and gates as over our own format."""

from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import pyigtl
import pytest
from live import PATIENCE, Reader, command, free_url, saved, scan, serving, until
from scanner_peers import (
    SAGITTAL,
    connect,
    free_port,
    igtl_message,
    imagezmq_sender,
    mrd_image,
    mrd_session,
    pyigtl_server,
)

import streamgate
from streamgate.data.geometry import make_affine
from streamgate.protocols.mrd_image import SIEMENS_TICK

VIEW, LIVE_FRAMES = "series0-slice0", 100


@contextmanager
def own_format(port, clip):
    with streamgate.Publisher(f"tcp://127.0.0.1:{port}") as publisher:
        assert publisher.wait(PATIENCE)
        yield lambda pixels, t: publisher.send(VIEW, pixels, t, spacing=clip.spacing, inhale=(1, 0))


@contextmanager
def igtl(port, clip):
    rows, columns = clip.spacing
    matrix = make_affine([(0, columns, 0), (0, 0, -rows), (-5, 0, 0)], (0, 0, 0))
    with pyigtl_server(port) as server:
        yield lambda pixels, t: server.send_message(
            igtl_message(pixels[None], VIEW, t, version=2, ijk_to_world_matrix=matrix)
        )


@contextmanager
def mrd(port, clip):
    height, width = np.multiply(clip.frames.shape[1:], clip.spacing)
    geometry = {"field_of_view": (width, height, 5), **SAGITTAL}
    with mrd_session(port) as send:
        yield lambda pixels, t: send(mrd_image(pixels, round(t / SIEMENS_TICK), **geometry))


@contextmanager
def imagezmq(port, clip):
    with imagezmq_sender(port) as sender:
        yield lambda pixels, t: sender.send_image({"view": VIEW, "time": t}, pixels)


URLS = {
    own_format: "tcp://127.0.0.1:{}",
    igtl: "igtl://127.0.0.1:{}?geometry=patient",
    mrd: "mrd://127.0.0.1:{}",
    imagezmq: "imagezmq://127.0.0.1:{}",
}


def amplitudes(peer, clip, count):
    """Train on the first `count` frames, and gate the rest."""
    port, times = free_port(), (np.round(clip.times / SIEMENS_TICK) * SIEMENS_TICK).tolist()
    settings = {"source": [{"url": URLS[peer].format(port)}], "training": times[count] - times[0]}
    if peer is imagezmq:  # the only one that carries no geometry
        settings["view"] = {VIEW: {"spacing": clip.spacing, "inhale": (1, 0)}}
    with serving(**settings) as service, Reader(service.results_url) as reader:
        reader.status()
        with peer(port, clip) as send:
            for i, (pixels, time) in enumerate(zip(clip.frames, times, strict=True)):
                if i == count:
                    reader.status(lambda status: status["views"][VIEW]["learned"])
                send(pixels, time)
                assert reader.result()["time"] == pytest.approx(time, abs=1e-6)
    return np.array([result["amplitude"] for result in reader.results[count:]])


@pytest.fixture(scope="module", params=["simulated", "real"])
def case(request):
    """(clip, frames to train on, their amplitudes over our own format)"""
    if request.param == "simulated":
        count = 160
        clip = scan().render("mr0", np.arange(count + LIVE_FRAMES) / 8)
        truth = scan().truth(clip.times)[:, 0]
    else:
        count = 240
        with np.load(request.getfixturevalue("data") / "mr" / "liver_a.npz") as file:
            clip = streamgate.Clip(file["frames"], file["times"], (1.818, 1.818))
            clip, truth = clip[: count + LIVE_FRAMES], file["navigator"][: count + LIVE_FRAMES]
    clip = replace(clip, frames=clip.frames.astype(np.uint16))  # MRD has no 8-bit pixels
    expected = amplitudes(own_format, clip, count)
    assert np.corrcoef(expected, truth[count:])[0, 1] > 0.9
    return clip, count, expected


@pytest.mark.parametrize("peer", [igtl, mrd, imagezmq])
def test_the_same_amplitudes(peer, case):
    clip, count, expected = case
    np.testing.assert_allclose(amplitudes(peer, clip, count), expected, atol=1e-4)


def test_the_command_with_two_scanners_at_once_and_slicer_watching(tmp_path):
    ports, results, live = [free_port() for _ in range(3)], free_url(), scan().live
    with (
        pyigtl_server(ports[0]) as server,
        command(
            *("run", "--results", results, "--reference", saved(tmp_path)),
            *("--frames", f"igtl://127.0.0.1:{ports[0]}"),
            *("--frames", f"imagezmq://127.0.0.1:{ports[1]}"),
            *("--igtl-output", f"igtl://127.0.0.1:{ports[2]}"),
        ) as service,
        Reader(results) as reader,
        imagezmq_sender(ports[1]) as sender,
    ):
        reader.status(lambda status: "waiting for an imagezmq sender" in str(status["sources"]))
        connect(ports[2]).close()
        slicer = pyigtl.OpenIGTLinkClient(port=ports[2])
        try:
            assert slicer.wait_for_message("Gate", PATIENCE).string == "closed"
            for i in range(40):
                server.send_message(
                    igtl_message(live["mr0"].frames[i], "mr0", live["mr0"].times[i])
                )
                reader.result()
                sender.send_image(
                    {"view": "mr1", "time": live["mr1"].times[i]}, live["mr1"].frames[i]
                )
                reader.result()
            last = next(
                r for r in reader.results[::-1] if (r["view"], r["status"]) == ("mr1", "ok")
            )
            match = scan().training["mr0"].frames[last["matches"]["mr0"][0]["index"]]
            until(
                lambda: np.array_equal(slicer.wait_for_message("m_mr0", PATIENCE).image[0], match)
            )
            moved = pytest.approx(-last["displacement"], abs=1e-4)
            until(lambda: slicer.wait_for_message("d_mr1", PATIENCE).matrix[2, 3] == moved)
            service.terminate()
            assert service.wait(PATIENCE) == 0
            assert slicer.wait_for_message("Gate", PATIENCE).string == "closed"
        finally:
            slicer.stop()
