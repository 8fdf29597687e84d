import select
import time
from contextlib import closing, suppress

import numpy as np
import pyigtl
import pytest
from live import PATIENCE, until
from scanner_peers import connect

import streamgate
import streamgate_sim
from streamgate.data import Frame, InputError, Result, Status
from streamgate.live.outputs.igtl import IgtlOutput
from streamgate.protocols import igtl_codec as codec

URL = "igtl://127.0.0.1:0"


@pytest.fixture(scope="module")
def reference():
    return streamgate.fit(streamgate_sim.acquire(0, "mr us", live=1).training)


@pytest.fixture
def output(reference, monkeypatch):
    monkeypatch.setattr("streamgate.data.expiry.SILENT_AFTER", PATIENCE)  # for a loaded machine
    with closing(IgtlOutput(URL)) as output:
        output.on_reference(reference)
        yield output


def gate(output, reference, index, valid_for=PATIENCE, view="us1"):
    result = Result(view, 0.0, 0.0, Status.OK, True, valid_for, reference.id, displacement=4.0)
    result.matches = reference.matches(view, index)
    output.on_frame(Frame(view, 0, 0.0, np.zeros((8, 8)), arrival=time.monotonic()), result)
    return result


def gate_words(stream):
    """Each change of the gate, until the server hangs up."""
    last = None
    while head := stream.read(codec.HEADER.size):
        header = codec.decode_header(head)
        body = stream.read(header.size)
        if header.device == "Gate" and body != last:
            last = body
            yield body[4:].decode()


def test_a_pyigtl_client_gets_gate_displacement_and_matches(output, reference):
    result = gate(output, reference, 7)
    training = Result("new", 0.0, 0.0, Status.TRAINING, False, 0.0)  # it has no vote
    output.on_frame(Frame("new", 0, 0.0, np.zeros((8, 8)), arrival=time.monotonic()), training)
    client = pyigtl.OpenIGTLinkClient(*output.address)
    try:
        word, move, image = (
            client.wait_for_message(d, PATIENCE) for d in ("Gate", "d_us1", "m_mr0")
        )
    finally:
        client.stop()
    clip = reference.views["mr0"].clip
    assert word.string == "open"
    np.testing.assert_array_equal(move.matrix[:3, 3], [0, 0, -4])
    np.testing.assert_array_equal(image.image[0], clip.frames[result.matches["mr0"][0].index])
    lps = np.diag([-1, -1, 1, 1]) @ image.ijk_to_world_matrix
    np.testing.assert_allclose(lps[:, [2, 1, 0, 3]], clip.affine, atol=1e-3)


def test_the_gate_closes_by_itself_and_at_the_end(output, reference):
    with connect(output.address.port) as client, client.makefile("rb") as stream:
        words = gate_words(stream)
        assert next(words) == "closed"
        gate(output, reference, 0)
        assert next(words) == "open"
        gate(output, reference, 1, valid_for=0.2)  # and then nothing, as if the service hung
        assert next(words) == "closed"
        gate(output, reference, 2)
        assert next(words) == "open"
        client.sendall(codec.encode_string("query", 0, "never read by anyone"))
        output.close()
        assert list(words) == ["closed"]


def test_a_client_that_does_not_read_holds_up_nobody_and_is_dropped(output, reference):
    with connect(output.address.port) as stuck, connect(output.address.port) as other:
        count, hung_up = len(reference.views["us1"].clip), select.poll()
        hung_up.register(stuck, select.POLLERR)
        other.setblocking(False)
        rng = np.random.default_rng(0)

        def dropped():
            gate(output, reference, rng.integers(count))
            with suppress(OSError):
                stuck.send(b"?")  # answered with a reset once the server has let go
            with suppress(BlockingIOError):
                assert other.recv(2**24)
            return hung_up.poll(0)

        until(dropped)


def test_only_listed_peers_get_in():
    with closing(IgtlOutput(URL, ["127.0.0.2"])) as output:
        with connect(output.address.port, "127.0.0.3") as stranger:
            assert stranger.recv(1) == b""
        with connect(output.address.port, "127.0.0.2") as peer, peer.makefile("rb") as stream:
            assert next(gate_words(stream)) == "closed"


@pytest.mark.parametrize(
    ("url", "peers", "cause"),
    [("igtl://*:0", (), "peers"), (URL, ["slicer"], "IPv4"), ("127.0.0.1:0", (), "igtl://")],
)
def test_wrong_settings_are_named(url, peers, cause):
    with pytest.raises(InputError, match=cause):
        IgtlOutput(url, peers)
