import io
import random
import socket
from contextlib import suppress

import numpy as np
import pytest
from live import until
from scanner_peers import (
    SAGITTAL,
    connect,
    free_port,
    ismrmrd,
    mrd_image,
    mrd_session,
    picture,
    source,
    take,
    take_until,
)

from streamgate.data import InputError
from streamgate.protocols.mrd_codec import CLOSE_MESSAGE

FOV = {"field_of_view": (32, 36, 5)}


@pytest.fixture
def link():
    port = free_port()
    with source(f"mrd://127.0.0.1:{port}") as sources:
        yield port, sources


def through(link, *messages, count=None):
    with mrd_session(link[0]) as send:
        for message in messages:
            send(message)
    return take(link[1], count or len(messages))


def serialized(*messages):
    stream = io.BytesIO()
    for message in messages:
        ismrmrd.ProtocolSerializer(stream).serialize(message)
    return stream.getvalue()


def other_messages():
    header = ismrmrd.xsd.ismrmrdHeader(
        subjectInformation=ismrmrd.xsd.subjectInformationType(patientName="Doe^Jane"),
        experimentalConditions=ismrmrd.xsd.experimentalConditionsType(H1resonanceFrequency_Hz=1),
    )
    return [
        *(ismrmrd.ConfigFile("default.xml"), ismrmrd.ConfigText("<config/>"), header, "a log line"),
        ismrmrd.Acquisition.from_array(np.ones((2, 9), "c8"), np.ones((9, 2), "f4")),
        ismrmrd.Waveform.from_array(np.ones((3, 7), "u4")),
        np.ones((2, 3), "f4"),
    ]


def test_two_whole_sessions(link):
    pixels, meta = picture(dtype="u2"), {"PatientName": "Doe^Jane"}
    images = [
        mrd_image(pixels, 400, meta, slice=0, image_series_index=3),
        mrd_image(pixels, 400, meta, image_type=ismrmrd.IMTYPE_PHASE),
        mrd_image(pixels, 440, meta, slice=1, image_series_index=3, contrast=1),
    ]
    frames = [f for _ in range(2) for f in through(link, *other_messages(), *images, count=2)]
    expected = [("series3-slice0", 1.0), ("series3-slice1-echo1", 1.1)]
    assert [(frame.view, frame.time) for frame in frames] == expected * 2
    assert frames[0].clock == frames[1].clock != frames[2].clock
    assert "Doe" not in repr(frames)
    assert frames[0].spacing is frames[0].inhale is None
    np.testing.assert_array_equal(frames[0].pixels, pixels)


def test_complex_and_multi_channel_images_become_magnitude(link):
    base = picture(dtype="f4")
    coils = np.array([3j * base, 4 * base], "c8")[:, None]
    whole = np.array([300 * base, 400 * base], "u2")[:, None]
    volume = picture(0, (4, 12, 16), "i2")
    frames = through(link, *map(mrd_image, [(3 + 4j) * base, coils, whole, volume]))
    for frame, pixels in zip(frames, [5 * base, 5 * base, 500 * base, volume], strict=True):
        np.testing.assert_allclose(frame.pixels, pixels, rtol=1e-6)


def test_geometry_gives_spacing_and_inhale_as_the_image_is_stored(link):
    pixels = picture(dtype="u2")
    flipped = {"ImageRowDir": [0, 1, 0], "ImageColumnDir": [0, 0, 1]}
    axial = {"read_dir": (1, 0, 0), "phase_dir": (0, 1, 0), "slice_dir": (0, 0, 1)}
    frames = through(
        link,
        mrd_image(pixels, position=(10, 20, 30), **SAGITTAL, **FOV),
        mrd_image(pixels, meta=flipped, **SAGITTAL, **FOV),
        mrd_image(pixels, **axial, **FOV),
    )
    assert [frame.inhale for frame in frames] == [(1, 0), (-1, 0), None]
    assert {frame.spacing for frame in frames} == {(3, 2)}
    np.testing.assert_allclose(frames[0].affine @ [0, 5.5, 7.5, 1], [10, 20, 30, 1])


def test_time_runs_on_past_midnight_with_another_tick():
    port, stamps = free_port(), [86_399_800, 0, 200]
    with source(f"mrd://127.0.0.1:{port}", tick=0.001) as sources:
        frames = through((port, sources), *(mrd_image(picture(dtype="u2"), s) for s in stamps))
    assert [frame.time for frame in frames] == pytest.approx([86_399.8, 86_400, 86_400.2])


def test_slices_that_share_a_stamp_share_no_clock(link):
    def clocks(key):
        images = [mrd_image(picture(dtype="u2"), t, **{key: i}) for t in (40, 80) for i in (0, 1)]
        return [frame.clock for frame in through(link, *images)]

    _, second, first_again, second_again = clocks("slice")
    assert first_again != second_again == second
    assert len(set(clocks("contrast"))) == 1


def test_stamps_left_at_zero_give_way_to_arrival(link):
    first, second = through(link, *[mrd_image(picture(dtype="u2"))] * 2)
    assert second.time - first.time == pytest.approx(second.arrival - first.arrival)


def test_it_says_when_it_gets_only_k_space(link):
    with mrd_session(link[0]) as send:
        send(ismrmrd.Acquisition.from_array(np.ones((2, 9), "c8")))
        until(lambda: "send reconstructed images" in str(link[1].states))


def test_an_idle_client_does_not_hold_up_the_scanner(link):
    with connect(link[0]):
        assert through(link, mrd_image(picture(dtype="u2")))[0].view == "series0-slice0"


def test_an_oversized_image_is_refused_from_its_header(link):
    data = bytearray(serialized(mrd_image(picture(dtype="u2"))))
    data[18:24] = b"\xff" * 6
    with connect(link[0]) as peer:
        peer.sendall(data[:208])
        assert peer.recv(2) == CLOSE_MESSAGE
    assert "over 256 MiB" in take(link[1], 1)[0].detail


def test_fuzzed_sessions_cost_only_their_own_connections(link):
    port, sources = link
    rng, meta = random.Random(0), {"ImageRowDir": [0, 1, 0]}
    images = [
        mrd_image(picture(0, shape, dtype), 5, meta, **SAGITTAL, **FOV)
        for shape, dtype in [((8, 8), "u2"), ((2, 1, 8, 8), "c8")]
    ]
    seeds = [serialized(message) for message in [*other_messages(), *images * 7]]
    for _ in range(2000):
        data = bytearray(rng.choice(seeds))
        for _ in range(rng.randint(1, 6)):
            data[rng.randrange(len(data))] = rng.choice([0, 127, 255, rng.randrange(256)])
        with connect(port) as peer, suppress(OSError):
            peer.sendall(data)
            peer.shutdown(socket.SHUT_WR)
            assert peer.recv(2) == CLOSE_MESSAGE
    with mrd_session(port) as send:
        send(mrd_image(picture(dtype="u2"), slice=777, image_series_index=777))
    kinds = [type(item).__name__ for item in take_until(sources, "series777-slice777")]
    assert min(kinds.count("Frame"), kinds.count("Problem")) > 200


def test_only_listed_peers_get_in():
    port = free_port()
    with source(f"mrd://127.0.0.1:{port}", peers=("127.0.0.2",)) as sources:
        with connect(port, "127.0.0.3") as stranger:
            assert stranger.recv(2) == b""
        assert "refused 127.0.0.3" in str(sources.states)
        with mrd_session(port, "127.0.0.2") as send:
            send(mrd_image(picture(dtype="u2")))
        assert take(sources, 1)[0].view == "series0-slice0"


@pytest.mark.parametrize("scheme", ["mrd", "imagezmq"])
def test_it_will_not_listen_beyond_loopback_without_peers(scheme):
    with source(f"{scheme}://*:0") as sources, pytest.raises(InputError, match="peers"):
        take(sources, 1)


@pytest.mark.parametrize("scheme", ["mrd", "imagezmq"])
def test_a_port_in_use_is_named(scheme):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        url = f"{scheme}://127.0.0.1:{taken.getsockname()[1]}"
        with source(url) as sources, pytest.raises(InputError, match="in use"):
            take(sources, 1)
