"""The live page with many slices, faults, targets, volumes and outputs."""

import re
import shlex
from dataclasses import replace
from types import SimpleNamespace

import live
import numpy as np
import pytest
import watched
from playwright.sync_api import expect
from watched import SLICES, monitor, plotted, scanner

import streamgate
from streamgate.live.outputs.sink import Sink
from streamgate.live.session.session import Session
from streamgate.live.status_report import StatusReport
from streamgate_sim.streaming import stream
from streamgate_sim.targets import Vessel

CLIPPED = """selector => [...document.querySelectorAll(selector)].filter(
    e => e.scrollWidth > e.clientWidth + 1 || e.scrollHeight > e.clientHeight + 1).length"""


def saved(reference, folder):
    reference.save(folder / "reference.npz")
    return str(folder / "reference.npz")


@pytest.fixture(scope="module")
def watcher():
    """One monitor, for the services that come and go at its address."""
    with monitor(results := live.free_url()) as child:
        yield SimpleNamespace(url=child.url, results=results)


def test_twenty_slow_slices_on_a_tablet(page, watcher, tmp_path):
    settings = {"reference": saved(watched.slices_reference(), tmp_path), "max_age": 2}
    page.set_viewport_size({"width": 820, "height": 1180})
    page.goto(watcher.url)
    frames = live.free_url()
    with live.serving(source=[{"url": frames}], results=watcher.results, **settings):
        with scanner(watched.slices(watched.TRAINING, 600), frames):
            expect(page.locator("tr[data-view] td:first-child")).to_have_text(SLICES)
            live.until(lambda: np.isfinite(plotted(page, "traces")["y"][0]).sum() > len(SLICES))
            assert len(plotted(page, "traces")["y"]) == 1
            expect(page.locator("tr[data-view] .ok")).to_have_count(len(SLICES))  # rows hold still
            tap_and_scroll(page)
            assert page.evaluate(CLIPPED, "td, figcaption") == 0
            assert page.evaluate("document.documentElement.scrollWidth") == 820
        expect(page.locator("#gate b")).to_have_text("no frames")
        expect(page.locator("#readings dd").first).to_have_text("\N{EN DASH}")


def tap_and_scroll(page):
    box = page.locator(".rows").bounding_box()
    left = box["x"] + 100
    row = page.evaluate("document.querySelectorAll('tr')[2].getBoundingClientRect().toJSON()")
    page.touchscreen.tap(left, row["y"] + row["height"] / 2)
    expect(page.locator("figcaption b")).to_have_text(SLICES[:3])
    expect(page.locator("tr.followed")).to_have_attribute("data-view", SLICES[1])
    touch = page.context.new_cdp_session(page)
    heights = np.linspace(box["y"] + box["height"] - 10, box["y"] + 40, 6).tolist()
    for kind, y in zip(["touchStart", *["touchMove"] * 5], heights, strict=True):
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [{"x": left, "y": y}]})
    touch.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    page.wait_for_function("() => document.querySelector('.rows').scrollTop > 50")
    with page.expect_request("**/state?*") as asked:
        pass
    assert SLICES[1] in asked.value.url


class FullDisk(Sink):
    name = "recording"

    def on_frame(self, frame, result):
        raise OSError("No space left on device")


def test_a_frozen_view_a_failed_retrain_and_a_failed_output_are_in_sight(page, watcher, tmp_path):
    clip = stream(live.scan(), 20, 600)["mr0"]
    still = replace(clip, frames=np.broadcast_to(clip.frames[8], clip.frames.shape))
    settings = {"reference": live.saved(tmp_path), "results": watcher.results, "training": 1}
    with (
        scanner({"mr0": still}) as frames,
        live.serving(FullDisk(), source=[{"url": frames}], max_age=2, **settings) as service,
        streamgate.Control(service.control_url, timeout=live.PATIENCE) as control,
    ):
        page.goto(watcher.url)
        expect(page.locator("#readings")).to_contain_text("Not trusted: frozen in mr0")
        expect(page.locator("figcaption em")).to_have_text(
            ["not trusted: frozen", "match, not trusted"]
        )
        assert plotted(page, "doubted")["y"]
        control.retrain("mr0")
        for words in "mr0 could not be retrained", "No space left on device":
            expect(page.locator(".state p", has_text=words)).to_be_in_viewport(ratio=1)
        assert page.evaluate(CLIPPED, ".state, .lamp, td") == 0


def test_a_target_its_margin_and_the_volume_are_drawn(page, watcher, tmp_path):
    reference, vessel = live.reference(), Vessel(live.scan(), "mr1")
    clip = reference.views["mr1"].clip
    reference = streamgate.mark(reference, {"<b>vessel": vessel.target(clip.times[0])})
    settings = {"reference": saved(reference, tmp_path), "volume": [live.ANY_PORT], "max_age": 2}
    settings |= {"gate": {"rule": "target", "margin": 4}, "results": watcher.results}
    with (
        scanner({"mr0": stream(live.scan(), 20, 600)["mr0"]}) as frames,
        live.serving(source=[{"url": frames}], **settings),
    ):
        page.goto(watcher.url)
        marked = page.locator("figure", has_text="mr1")
        expect(marked.locator("text")).to_have_text("<b>vessel")
        expect(marked.locator(".found")).to_have_count(2)  # and in its close-up
        circle = page.evaluate(
            "() => ['cy', 'cx', 'r'].map(n => +document.querySelector('circle').getAttribute(n))"
        )
        planned = (reference.targets["<b>vessel"].planned[1:] + 0.5) * clip.spacing
        assert circle == pytest.approx([*planned, 4])
        numbers = r"<b>vessel\s+Offset\d+\.\d± \d+\.\d mm\s+Margin4.0mm\s+Drift\d+\.\dmm"
        expect(page.locator("#readings")).to_contain_text(re.compile(numbers))
        expect(page.locator("#volume em")).to_have_text("live")
        expect(page.locator("#alerts")).to_contain_text("volume: ok")
        page.wait_for_function("() => document.querySelector('#volume img')?.naturalWidth > 0")


def test_a_guess_of_polarity_has_an_arrow_and_a_command_that_confirms_it(page, watcher, tmp_path):
    def unstated(clip):
        return {"left probe": replace(clip, inhale=None, affine=None, breathing=None)}

    reference = streamgate.fit(unstated(live.scan().training["mr0"]))
    settings = {"reference": saved(reference, tmp_path), "results": watcher.results, "max_age": 2}
    with (
        scanner(unstated(stream(live.scan(), 20, 600)["mr0"])) as frames,
        live.serving(source=[{"url": frames}], **settings),
    ):
        page.goto(watcher.url)
        turn = re.search(r"rotate\((.*?)\)", page.locator(".inhale").get_attribute("transform"))
        assert float(turn[1]) == pytest.approx(90, abs=30)  # down
        _, *command = shlex.split(page.locator("#guesses code").first.text_content())
        assert live.finished(*command)[0] == 0
        expect(page.locator("figcaption em")).to_have_text("live")
        assert page.locator(".inhale").count() == 0


def test_a_scanner_of_slow_slices_counts_as_stopped_within_a_second_and_no_sooner():
    session = Session(30, rule=streamgate.AmplitudeWindow(4, 5))
    session.swap(watched.slices_reference())
    report, reasons = StatusReport(session), set()
    for frame in live.frames_of(watched.slices(watched.TRAINING, 8)):
        if report.views:
            reasons.add(report.status(frame.time)["reason"])
        report.count(frame, session.process(frame), frame.time)
    assert "outside" in reasons and "stopped" not in reasons
    assert report.status(frame.time + 0.8)["reason"] == "stopped"
