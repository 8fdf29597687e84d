import io
import socket
from contextlib import contextmanager

import av
import numpy as np
import pytest
from live import PATIENCE, until
from scanner_peers import source

COUNT, RATE = 60, 10


def video(container, codec, pixel_format):
    """Frame i is as bright as 4 i."""
    file = io.BytesIO()
    with av.open(file, "w", format=container) as output:
        stream = output.add_stream(codec, RATE, width=64, height=48, pix_fmt=pixel_format)
        stream.codec_context.gop_size = 1
        for i in range(COUNT):
            image = av.VideoFrame.from_ndarray(np.full((48, 64, 3), 4 * i, "u1"), "rgb24")
            output.mux(stream.encode(image))
        output.mux(stream.encode())
    return file.getvalue()


@contextmanager
def camera():
    """(play, sources): a function that answers the bridge's next request, and the bridge."""

    def play(kind, data):
        with server.accept()[0] as client:
            client.recv(4096)
            fields = f"Content-Type: {kind}\r\nContent-Length: {len(data)}"
            client.sendall(f"HTTP/1.0 200 OK\r\n{fields}\r\n\r\n".encode() + data)

    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(PATIENCE)
        with source(f"http://127.0.0.1:{server.getsockname()[1]}/live", view="probe") as sources:
            yield play, sources


def to_the_end(sources):
    frames = []
    until(
        lambda: frames.extend(sources.receive(0.02)) or (frames and frames[-1].pixels[0, 0] > 234)
    )
    assert len(frames) > COUNT // 2
    assert {(frame.view, frame.pixels.shape) for frame in frames} == {("probe", (48, 64))}
    expected = 4 * np.arange(COUNT)[-len(frames) :]
    np.testing.assert_allclose([frame.pixels.mean() for frame in frames], expected, atol=2)
    return frames


def test_a_stream_keeps_its_own_times_and_is_opened_again():
    data = video("mpegts", "mpeg2video", "yuv420p")
    with camera() as (play, sources):
        play("video/mp2t", data)
        first = to_the_end(sources)
        play("video/mp2t", data)
        assert to_the_end(sources)[0].clock != first[0].clock
    assert np.diff([frame.time for frame in first]) == pytest.approx(1 / RATE)


def test_mjpeg_has_no_times_so_arrival_counts():
    with camera() as (play, sources):
        play("multipart/x-mixed-replace;boundary=ffmpeg", video("mpjpeg", "mjpeg", "yuvj420p"))
        assert all(frame.time == frame.arrival for frame in to_the_end(sources))


def test_it_says_why_there_is_no_video():
    with camera() as (play, sources):
        play("text/html", b"<html>Please log in</html>")
        until(lambda: "waiting for video (Invalid data" in str(sources.states))


@pytest.mark.skipif("v4l2" not in str(av.formats_available), reason="needs Linux")
def test_it_waits_for_a_device_to_be_plugged_in(tmp_path):
    with source(f"v4l2://{tmp_path}/video0?video_size=640x480") as sources:
        until(
            lambda: sources.receive(0) or "waiting for video (No such file" in str(sources.states)
        )
