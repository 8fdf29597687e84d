"""[::1] serves as 127.0.0.1 does."""

import socket
from contextlib import suppress

import imagezmq
import pytest
from live import PATIENCE, Reader, Rig, frames_of, scan, serving, until
from scanner_peers import igtl_message, ismrmrd, mrd_image, picture, source, take

import streamgate
from streamgate import InputError
from streamgate.live.network.address import Address, listening

ANY_PORT = "tcp://[::1]:*"


@pytest.fixture
def listener():
    try:
        made = socket.create_server(("::1", 0), family=socket.AF_INET6)
    except OSError:
        pytest.skip("this machine has no IPv6")
    with made:
        yield made


@pytest.fixture
def port(listener):
    with listener:
        return listener.getsockname()[1]


def test_frames_results_and_commands(listener):
    with (
        streamgate.Publisher(ANY_PORT) as publisher,
        serving(source=[{"url": publisher.url}], results=ANY_PORT, control=ANY_PORT) as service,
        Reader(service.results_url) as reader,
        streamgate.Control(service.control_url, timeout=PATIENCE) as control,
    ):
        assert service.results_url.startswith("tcp://[::1]:")
        assert Rig(publisher, reader).ask(frames_of(scan().training)[0])["view"] == "mr0"
        assert until(lambda: "mr0" in control.status()["views"])


def test_an_mrd_listener(port):
    def attempt():
        with suppress(ConnectionRefusedError):
            return socket.create_connection(("::1", port))

    with (
        source(f"mrd://[::1]:{port}") as sources,
        until(attempt) as link,
        link.makefile("wb") as out,
    ):
        ismrmrd.ProtocolSerializer(out).serialize(mrd_image(picture(dtype="u2")))
        out.flush()
        assert (take(sources, 1)[0].pixels == picture()).all()


def test_an_imagezmq_listener(port):
    with (
        source(f"imagezmq://[::1]:{port}") as sources,
        imagezmq.ImageSender("inproc://none") as peer,
    ):
        link = peer.zmq_socket
        link.disconnect("inproc://none")
        link.ipv6, link.rcvtimeo, link.linger = True, 1000 * PATIENCE, 0
        link.connect(f"tcp://[::1]:{port}")
        assert peer.send_image("pi", picture()) == b"OK"
        assert (take(sources, 1)[0].pixels == picture()).all()


def test_an_openigtlink_server(listener):
    with (
        source(f"igtl://[::1]:{listener.getsockname()[1]}") as sources,
        listener.accept()[0] as link,
    ):
        link.sendall(igtl_message(picture()).pack())
        assert (take(sources, 1)[0].pixels == picture()).all()


def test_other_ipv6_addresses_need_peers_of_their_kind():
    with pytest.raises(InputError, match=r"\[::\]:1 can be reached"):
        listening(Address("::", 1), [])
    with pytest.raises(InputError, match="only IPv6"):
        listening(Address("::1", 1), ["127.0.0.1"])


def test_a_machine_without_ipv6_says_so(monkeypatch):
    monkeypatch.setattr(socket, "AF_INET6", socket.AF_INET)  # "::1" then cannot be bound
    for client in streamgate.Publisher, streamgate.Subscriber:
        with pytest.raises(InputError, match=r"needs IPv6.*127\.0\.0\.1"):
            client("tcp://[::1]:1")
