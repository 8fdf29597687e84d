import io
import json

import imagezmq
import numpy as np
import pytest
import zmq
from live import PATIENCE, until
from PIL import Image
from scanner_peers import connect, free_port, imagezmq_sender, picture, source, take


@pytest.fixture
def link():
    port = free_port()
    with source(f"imagezmq://127.0.0.1:{port}") as sources, imagezmq_sender(port) as peer:
        yield peer, sources


def jpeg(pixels):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "JPEG", quality=95)
    return file.getvalue()


def test_a_lab_script_sends_grey_colour_volumes_and_jpeg(link):
    peer, sources = link
    grey, volume = picture(dtype=">u2"), picture(0, (3, 12, 16), "f4")
    blue_or_red = np.full((12, 16, 3), (200, 0, 0), "u1")  # to OpenCV, or to JPEG
    replies = [peer.send_image("bench/left", pixels) for pixels in (grey, volume, blue_or_red)]
    assert [*replies, peer.send_jpg("pi", jpeg(blue_or_red))] == [b"OK"] * 4
    frames = take(sources, 4)
    assert [frame.view for frame in frames] == ["bench_left"] * 3 + ["pi"]
    assert all(frame.time == frame.arrival for frame in frames)
    for frame, pixels in zip(frames, [grey, volume, 0.114 * 200, 0.299 * 200], strict=True):
        np.testing.assert_allclose(frame.pixels, pixels, atol=1)


def test_senders_may_give_times_and_each_has_its_own_clock():
    port = free_port()
    with (
        source(f"imagezmq://127.0.0.1:{port}") as sources,
        imagezmq_sender(port) as a,
        imagezmq_sender(port) as b,
    ):
        for peer, view in [(a, "one"), (a, "two"), (b, "three")]:
            peer.send_image({"view": view, "time": 1.5}, picture())
        one, two, three = take(sources, 3)
    assert (three.view, three.time) == ("three", 1.5)
    assert one.clock == two.clock != three.clock


def test_pub_sub_with_a_label_that_is_no_name():
    port = free_port()
    url = f"imagezmq+sub://127.0.0.1:{port}"
    with source(url, view="liver") as sources, imagezmq_sender(port, REQ_REP=False) as peer:
        frames = until(lambda: peer.send_image("frame 17", picture()) or sources.receive(0.02))
    assert frames[0].view == "liver"
    np.testing.assert_array_equal(frames[0].pixels, picture())


def test_bad_messages_are_named_and_answered(link):
    peer, sources = link

    def array(**changes):
        fields = {"msg": "v", "dtype": "uint8", "shape": [8, 8]} | changes
        return [json.dumps(fields).encode(), bytes(64)]

    cases = [
        ([b"hello"], "JSON text and then an image"),
        ([b"{", b""], "truncated"),
        ([b'{"msg":' + b"[" * 30_000, b""], "while deserializing"),
        (array(dtype="object"), "real numbers"),
        (array(shape=[8, 9]), "not an image"),
        (array(shape=[-8, -8]), "not an image"),
        (array(shape=[64]), "(H, W)"),
        (array(shape=[4, 8, 2]), "components"),
        (array(msg="a\nb"), "view name"),
        (array(msg={"time": "noon"}), "seconds"),
        ([b'{"msg": "v"}', jpeg(picture())[:-40]], "JPEG"),
        ([b'{"msg": "v"}', b"no picture"], "JPEG"),
    ]
    for parts, cause in cases:
        peer.zmq_socket.send_multipart(parts)
        assert peer.zmq_socket.recv() == b"OK"
        assert cause in take(sources, 1)[0].detail
    peer.send_image("v", picture())
    assert take(sources, 1)[0].view == "v"


def test_only_listed_peers_get_in():
    port = free_port()
    with source(f"imagezmq://127.0.0.1:{port}", peers=("127.0.0.2",)) as sources:
        with connect(port, "127.0.0.3") as stranger:
            assert stranger.recv(1) == b""
        with imagezmq.ImageSender(f"tcp://127.0.0.2:0;127.0.0.1:{port}") as peer:
            peer.zmq_socket.setsockopt(zmq.RCVTIMEO, int(1000 * PATIENCE))
            peer.send_image("v", picture())
        assert take(sources, 1)[0].view == "v"
