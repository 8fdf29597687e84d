import time

import numpy as np
import pytest
import zmq
from live import ANY_PORT, PATIENCE, Reader, frames_of, free_url, scan, send, serving, until

from streamgate import Control, InputError, Publisher, Result, Status, Subscriber
from streamgate.live.network.keys import make_keys
from streamgate.live.network.sockets import Sockets
from streamgate.protocols import wire


@pytest.fixture
def say():
    """A subscriber, and a function that publishes a result to it and waits until it is heard."""
    with Sockets() as sockets:
        socket = sockets.bind(zmq.XPUB, ANY_PORT)
        with Subscriber(socket.last_endpoint.decode()) as subscriber:
            socket.recv()

            def say(is_open, valid_for=60.0, delay=0.0, reference="id", status=Status.OK):
                heard = subscriber._unread and subscriber._unread[-1]
                result = Result("a", 0.0, 0.0, status, is_open, valid_for, reference)
                socket.send_multipart(wire.encode_result(result, time.monotonic() - delay))
                until(lambda: subscriber._unread and subscriber._unread[-1] is not heard)

            say.subscriber = subscriber
            yield say


def open_up(say):
    until(lambda: say(True) or say.subscriber.open)


def test_the_subscriber_closes_when_the_service_falls_silent(say):
    assert not say.subscriber.open and say.subscriber.receive(timeout=0) is None
    open_up(say)
    until(lambda: not say.subscriber.open)
    assert not say.subscriber.receive().open and say.subscriber.status is None


def test_the_subscriber_closes_when_a_result_expires(say):
    open_up(say)
    say(True, valid_for=1e-6)
    assert not say.subscriber.open


def test_an_open_result_from_a_backlog_reads_closed(say):
    say(True)
    say(False)
    say(True)
    assert not say.subscriber.receive().open


def test_an_open_result_that_was_held_up_on_its_way_reads_closed(say):
    open_up(say)
    time.sleep(0.7)
    say(True, delay=0.6)
    assert not say.subscriber.open


def test_a_view_in_training_does_not_close_the_subscribers_gate(say):
    until(lambda: open_up(say) or say(False, reference=None) or say.subscriber.open)
    assert say.subscriber._last_closed == -np.inf


def test_nor_does_a_view_of_unknown_polarity(say):
    open_up(say)
    until(lambda: say(True) or say(False, status=Status.POLARITY_UNKNOWN) or say.subscriber.open)


def test_a_subscriber_may_start_first_and_outlive_a_service():
    settings = {"results": free_url(), "source": [{"url": free_url()}]}
    with Subscriber(settings["results"]) as subscriber:
        for _ in range(2):
            with serving(**settings):
                until(lambda: subscriber.status and subscriber.status["reason"] == "waiting")
            until(lambda: subscriber.status is None)
            assert not subscriber.open


def test_the_publisher_names_a_mistake_in_the_script():
    with Publisher(ANY_PORT) as publisher:
        assert not publisher.wait(0.01)
        for arguments, cause in [
            (("a", np.zeros((9, 9, 3))), "grey"),
            (("a/b", np.zeros((9, 9))), "view name"),
            ((np.zeros((9, 9)), "a"), "name first"),
            (("a", None), "real numbers"),
            (("a", np.zeros((9, 9)), time), "cannot be sent"),
        ]:
            with pytest.raises(InputError, match=cause):
                publisher.send(*arguments)
        with pytest.raises(InputError, match="in use"):
            Publisher(publisher.url)


@pytest.mark.parametrize("host", ["*", "0.0.0.0", "192.0.2.1", "eth0", "127.0.0.1.example.org"])
def test_nothing_binds_beyond_loopback_without_keys(host):
    with pytest.raises(InputError, match="other machines"):
        Publisher(f"tcp://{host}:5555")


def test_control_times_out_where_there_is_no_service():
    with Control(free_url(), timeout=0.05) as control, pytest.raises(TimeoutError, match="answers"):
        control.hold()


@pytest.fixture
def keys(tmp_path):
    names = "scanner", "service", "reader", "console", "stranger"
    return {name: tuple(map(str, make_keys(tmp_path / name))) for name in names}


def test_only_known_keys_read_results_and_control_the_gate(keys):
    security = {"key": keys["service"][1], "readers": [keys["reader"][0]]}
    security["controllers"] = [keys["console"][0]]
    source = {"url": free_url(), "server": keys["scanner"][0]}

    def being(name):
        return {"key": keys[name][1], "server": keys["service"][0]} if name else {}

    with (
        serving(source=[source], security=security) as service,
        Reader(service.results_url) as keyless,
        Subscriber(service.results_url, **being("stranger")) as stranger,
        Subscriber(service.results_url, **being("reader")) as reader,
    ):
        assert reader.wait(PATIENCE)
        for name in None, "stranger", "reader":
            control = Control(service.control_url, timeout=0.4, **being(name))
            with control, pytest.raises(TimeoutError):
                control.hold()
        assert service.status["reason"] == "waiting"
        with Control.of(service.results_url, timeout=PATIENCE, **being("console")) as control:
            control.hold()
        assert service.status["reason"] == "held"
        assert stranger.status is None and not keyless.socket.poll(0)


def test_only_the_known_publisher_sends_frames_and_only_to_the_known_service(keys):
    url, frame = free_url(), frames_of(scan().live)[0]
    service_key = [keys["service"][0]]
    source = {"url": url, "server": keys["scanner"][0]}
    with serving(source=[source], security={"key": keys["service"][1]}) as service:
        for wrong in (
            {},
            {"key": keys["stranger"][1], "allow": service_key},
            {"key": keys["scanner"][1], "allow": [keys["reader"][0]]},
        ):
            with Publisher(url, **wrong) as publisher:
                assert not publisher.wait(1.3)
                send(publisher, frame)
        assert not service.status["views"] and "other keys" in service.status["sources"][url]
        with Publisher(url, key=keys["scanner"][1], allow=service_key) as publisher:
            assert publisher.wait(PATIENCE)
            send(publisher, frame)
            until(lambda: service.status["views"])


def test_keys_are_private_checked_and_never_replaced(keys, tmp_path):
    assert (tmp_path / "service.key_secret").stat().st_mode & 0o077 == 0
    with pytest.raises(InputError, match="already exists"):
        make_keys(tmp_path / "service")
    with pytest.raises(InputError, match="public key"):
        Publisher(ANY_PORT, key=keys["service"][0])
    with pytest.raises(InputError, match="not a key file"):
        Publisher(ANY_PORT, key=__file__)
