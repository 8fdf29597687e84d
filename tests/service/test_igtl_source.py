import socket
import struct

import numpy as np
import pyigtl
import pytest
from live import PATIENCE, until
from scanner_peers import free_port, igtl_message, picture, pyigtl_server, source, take

from streamgate.data import InputError
from streamgate.live.network import tcp
from streamgate.protocols import igtl_codec as codec

GOOD = igtl_message(picture()).pack()


@pytest.fixture
def link():
    """(accept, sources): a server of raw bytes, and the bridge that is its client."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(PATIENCE)
        with source(f"igtl://127.0.0.1:{server.getsockname()[1]}") as sources:
            yield lambda: server.accept()[0], sources


def raw_image(voxels, start, shape, endian):
    fields = (1, 1, 5, endian, 2, *shape[::-1], *[0] * 12, *start[::-1], *voxels.shape[::-1])
    body = codec.IMAGE_HEADER.pack(*fields) + voxels.tobytes()
    return codec.HEADER.pack(1, b"IMAGE", b"raw", 0, len(body), codec.crc(body)) + body


def test_a_pyigtl_server_that_starts_late_and_sends_every_kind():
    port, grey, volume = free_port(), picture(), picture(1, (4, 12, 16), "f8")
    with source(f"igtl://127.0.0.1:{port}") as sources:
        until(lambda: "waiting for an OpenIGTLink server" in str(sources.states))
        with pyigtl_server(port) as server:
            server.send_message(pyigtl.StringMessage("hello", device_name="note"))
            server.send_message(igtl_message(grey, "2D", 5.5))
            server.send_message(pyigtl.TransformMessage(device_name="ProbeToTracker"))
            server.send_message(igtl_message(volume, "3D/4D", 6.0, version=2))
            server.send_message(igtl_message(np.dstack([grey] * 3)[None], "", 6.5))
            frames = take(sources, 3)
    assert [(f.view, f.time) for f in frames] == [("2D", 5.5), ("3D_4D", 6.0), ("image", 6.5)]
    for frame, pixels in zip(frames, [grey, volume, grey], strict=True):
        np.testing.assert_array_equal(frame.pixels, pixels)
        assert frame.pixels.flags.aligned and frame.inhale is None
        assert "Doe" not in repr(frame)


def test_no_frame_of_a_burst_is_lost(link):
    accept, sources = link
    with accept() as peer:
        peer.sendall(b"".join(igtl_message(picture(), timestamp=t).pack() for t in range(3000)))
    assert [(f.seq, f.time) for f in take(sources, 3000)] == [(t, t) for t in range(3000)]


def test_big_endian_sub_volumes_without_time_stamps(link):
    accept, sources = link
    volume = picture(0, (4, 8, 8), ">u2")
    halves = [raw_image(volume[k : k + 2], (k, 0, 0), volume.shape, codec.BIG) for k in (0, 2)]
    with accept() as peer:
        peer.sendall(b"".join(halves * 2))
    first, second = take(sources, 2)
    np.testing.assert_array_equal(second.pixels, volume)
    assert second.pixels.dtype.isnative
    assert second.time - first.time == pytest.approx(second.arrival - first.arrival)


def test_a_bad_crc_costs_one_frame_and_blames_its_view(link):
    accept, sources = link
    with accept() as peer:
        peer.sendall(GOOD[:-1] + b"\xff" + GOOD)
    problem, frame = take(sources, 2)
    assert "CRC" in problem.detail
    assert problem.view == frame.view == "probe"


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (GOOD[:-5], "cut short"),
        (GOOD[:20], "cut short"),
        (b"HTTP/1.1 400 Bad Request\r\n" * 3, "not OpenIGTLink"),
        (GOOD[:42] + struct.pack(">QQ", 2**62, 0), "over 257 MiB"),
    ],
)
def test_a_broken_message_costs_only_its_connection(link, data, cause):
    accept, sources = link
    with accept() as peer:
        peer.sendall(GOOD + data)
    with accept() as peer:
        peer.sendall(GOOD)
    before, problem, after = take(sources, 3)
    assert cause in problem.detail
    assert before.clock != after.clock


def test_a_stalled_message_is_given_up(link, monkeypatch):
    monkeypatch.setattr(tcp, "STALL", 0.2)
    accept, sources = link
    with accept() as peer:
        peer.sendall(GOOD[:-5])
        assert "stalled" in take(sources, 1)[0].detail


@pytest.mark.parametrize("url", ["igtl://127.0.0.1:port", "igtl://127.0.0.1:1?geometry=mine"])
def test_a_wrong_url_is_named(url):
    with source(url) as sources, pytest.raises(InputError, match=r"igtl://.*(port|PORT)"):
        take(sources, 1)
