"""The live page in real Chromium, fed by a real service and a monitor in its own process."""

import http.client
import json
import signal
from contextlib import ExitStack
from types import SimpleNamespace
from urllib.parse import urlsplit

import live
import pytest
from playwright.sync_api import expect
from watched import monitor, plotted, scanner

import streamgate
from streamgate_sim.streaming import stream

MARKUP = "<img src=x onerror=alert(1)> & 'ü'"
# What a person sees on the lamp, which is the warning beneath it while it is transparent.
LAMP = """() => {
    const lit = getComputedStyle(document.getElementById("gate")).opacity > 0;
    return document.querySelector(lit ? "#gate strong" : "#unknown strong").textContent;
}"""


@pytest.fixture(scope="module")
def settings(tmp_path_factory):
    """A service whose window is so wide that its gate is open most of the time."""
    with scanner(stream(live.scan(), 20, 3000)) as frames:
        yield {
            "source": [{"url": frames}],
            "reference": live.saved(tmp_path_factory.mktemp("reference")),
            "gate": {"low": -1, "high": 2},
            "latency": 0.2,
            "max_age": 2,
        }


@pytest.fixture(scope="module")
def running(settings):
    with live.serving(**settings) as service, monitor(service.results_url) as child:
        yield SimpleNamespace(service=service, monitor=child, url=child.url)


def lamp_shows(page, text):
    page.wait_for_function(f"() => ({LAMP})() === {text!r}", polling=20)


def get(url, path="/state", method="GET", **headers):
    connection = http.client.HTTPConnection(urlsplit(url).netloc, timeout=live.PATIENCE)
    connection.request(method, path, headers={k.replace("_", "-"): v for k, v in headers.items()})
    with connection.getresponse() as response:
        answer = response.status, response.read().decode()
    connection.close()
    return answer


def test_it_shows_the_gate_the_trace_the_embedding_and_the_matches_offline(page, running):
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    page.goto(running.url)
    lamp_shows(page, "OPEN")
    expect(page.locator("figcaption b")).to_have_text(["mr0", "mr1"])
    page.wait_for_function("() => [...document.images].every(image => image.naturalWidth > 0)")
    learned = [x for view in live.reference().views.values() for x in view.amplitude]
    assert sorted(plotted(page, "embedding")["x"]) == pytest.approx(sorted(learned), abs=1e-3)
    assert plotted(page, "band") == {"low": [-1], "high": [2]}
    assert len(plotted(page, "traces")["y"]) == 2
    assert plotted(page, "forecast")["y"] and len(plotted(page, "point")["x"]) == 1
    assert all(url.startswith((running.url, "data:")) for url in asked)

    page.locator("tr[data-view=mr1]").dispatch_event("pointerup")
    expect(page.locator("figcaption", has_not_text="match").locator("b")).to_have_text("mr1")


def test_a_closed_gate_says_why(page, running):
    page.goto(running.url)
    with streamgate.Control(running.service.control_url, timeout=live.PATIENCE) as control:
        control.hold()
        expect(page.locator("#gate")).to_contain_text("held by a command")
        lamp_shows(page, "CLOSED")
        control.resume()
    lamp_shows(page, "OPEN")


def test_the_past_keeps_its_own_window(page, running):
    page.goto(running.url)
    with streamgate.Control(running.service.control_url, timeout=live.PATIENCE) as control:
        lamp_shows(page, "OPEN")
        control.rule = streamgate.AmplitudeWindow(-1, 3)
        window = live.until(lambda: (w := plotted(page, "window"))["high"][-1] == 3 and w)
        control.rule = streamgate.AmplitudeWindow(-1, 2)
    assert window["high"][-2:] == [2, 3]
    assert window["start"][-2] < window["stop"][-2] == window["start"][-1] <= 0


def test_a_hung_monitor_is_not_shown_as_open(page, running):
    page.goto(running.url)
    lamp_shows(page, "OPEN")
    running.monitor.send_signal(signal.SIGSTOP)
    try:
        lamp_shows(page, "NO MONITOR")
    finally:
        running.monitor.send_signal(signal.SIGCONT)
    lamp_shows(page, "OPEN")


def test_an_answer_that_was_held_up_is_not_believed(page, running):
    def delay(route):
        response = route.fetch()
        page.wait_for_timeout(600)
        route.fulfill(response=response)

    page.route("**/state?*", delay)
    page.goto(running.url)
    expect(page.locator("#gate strong")).to_have_text("OPEN")
    assert {page.evaluate(LAMP) for _ in range(20)} == {"NO MONITOR"}
    page.unroute_all(behavior="wait")


def test_it_says_when_the_service_or_the_monitor_is_gone_and_comes_back(page, settings):
    results = live.free_url()
    with monitor(results) as first:
        page.goto(first.url)
        for _ in range(2):
            lamp_shows(page, "NO SERVICE")
            expect(page.locator("figure")).to_have_count(0)
            with live.serving(**settings, results=results):
                lamp_shows(page, "OPEN")
                expect(page.locator("figure")).to_have_count(2)
        first.send_signal(signal.SIGINT)
        assert (first.wait(live.PATIENCE), first.stdout.read()) == (0, "")
    lamp_shows(page, "NO MONITOR")
    with monitor(results, port=urlsplit(first.url).port):
        lamp_shows(page, "NO SERVICE")


def test_training_shows_its_progress_and_a_name_stays_text(page):
    with (
        scanner({MARKUP: stream(live.scan(), 0, 600)["mr0"]}) as frames,
        live.serving(source=[{"url": frames}], training=500) as service,
        monitor(service.results_url) as child,
    ):
        page.goto(child.url)
        lamp_shows(page, "CLOSED")
        expect(page.locator("#gate")).to_contain_text(f"training{MARKUP}")
        expect(page.locator("figcaption b")).to_have_text(MARKUP)
        expect(page.locator("tr.followed")).to_have_attribute("data-view", MARKUP)
        page.wait_for_function("() => document.querySelector('progress').value > 0")
        assert page.locator("img").count() == 1


def test_it_refuses_other_hosts_other_origins_and_any_change(running):
    url, own = running.url, running.url.rstrip("/")
    assert get(url, Origin=own)[0] == get(url, Host="localhost:8000")[0] == 200
    for path in ("/", "/state", "/images"):
        assert get(url, path, Host="example.test")[0] == 403
        assert get(url, path, Origin="http://127.0.0.1:1")[0] == 403
        assert get(url, path, Sec_Fetch_Site="same-site")[0] == 403
        assert get(url, path, "POST")[0] == 405
    assert get(url, "/panels.html")[0] == 404


def test_a_port_in_use_is_named(running):
    port = urlsplit(running.url).port
    code, output = live.finished(
        "monitor", "--results", running.service.results_url, "--port", port
    )
    assert code == 1 and f"port {port}" in output and "Traceback" not in output


def test_keys_decide_what_it_may_show(tmp_path, settings):
    for name in ("service", "controller", "reader", "scanner"):
        assert live.finished("keygen", tmp_path / name)[0] == 0
    public, secret = (
        lambda n, end=end: str(tmp_path / f"{n}.{end}") for end in ("key", "key_secret")
    )
    security = {"key": secret("service"), "readers": [public("reader")]}
    security["controllers"] = [public("controller")]
    with ExitStack() as stack:
        clips = stream(live.scan(), 20, 600)
        frames = stack.enter_context(
            scanner(clips, key=secret("scanner"), allow=[public("service")])
        )
        source = [{"url": frames, "server": public("scanner")}]
        service = stack.enter_context(
            live.serving(**settings | {"source": source}, security=security)
        )
        for name, shown in (("controller", "<img"), ("reader", "No images")):
            keys = "--key", secret(name), "--server", public("service")
            with monitor(service.results_url, *keys) as child:
                live.until(lambda: ">OPEN<" in json.loads(get(child.url)[1])["html"]["gate"])
                live.until(lambda: shown in get(child.url, "/images")[1])  # noqa: B023
