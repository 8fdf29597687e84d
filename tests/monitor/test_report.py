import shutil

import numpy as np
import pytest
from live import PATIENCE, scan
from playwright.sync_api import sync_playwright

import streamgate
from streamgate.analysis.belt import Belt
from streamgate.analysis.findings import Findings
from streamgate.analysis.run import gate_clips
from streamgate.analysis.traces import STATUSES, Trace, collect
from streamgate.monitor import report, report_data

MARKUP = "<img src=x onerror=alert(1)><!--<script>"


@pytest.fixture(scope="module")
def findings():
    clips = dict(zip(["liver", MARKUP], scan().training.values(), strict=True))
    reference, times = streamgate.fit(clips), np.arange(0, 20, 0.1)
    traces = collect(gate_clips(reference, clips))
    belt = Belt(times, scan().truth(times)[:, 0])
    return Findings(reference, traces, streamgate.AmplitudeWindow(), belt=belt)


def test_the_page_draws_offline_and_names_stay_text(findings, tmp_path):
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    (path := tmp_path / "report.html").write_text(report.render(findings, MARKUP), "utf-8")
    with sync_playwright() as playwright:
        flags = ["--disable-gpu", "--disable-background-networking"]
        page = playwright.chromium.launch(executable_path=chromium, args=flags).new_page(
            offline=True
        )
        page.set_default_timeout(1000 * PATIENCE)
        trouble = []
        for event in "pageerror", "dialog", "requestfailed":
            page.on(event, lambda what: trouble.append(what))
        page.on("console", lambda m: m.type in ("error", "warning") and trouble.append(m.text))
        page.goto(path.as_uri())
        page.wait_for_function("Bokeh.documents.filter(d => d.is_idle).length == 2")
        assert page.inner_text("h1") == MARKUP
        assert page.locator("#gallery img").count() == 12
        page.click("#views tbody tr:nth-child(2)")
        assert page.input_value("#view") == MARKUP
        drawn = page.evaluate("[...samples.data.amplitude]")
        np.testing.assert_allclose(drawn, findings.traces[MARKUP].amplitude, atol=1e-3)
        assert page.evaluate("embedding.x_range.end") > 0.9
        assert trouble == []


def steady(count):
    time = np.arange(count) / 30
    amplitude, status = 0.5 + 0.5 * np.sin(time), np.zeros(count, int)
    gate = amplitude < 0.5, status, {}
    return Trace(time, amplitude, 10 * amplitude, time * 0 + 9.5, *gate, time * 0, {})


def test_duty_cycle_and_residual_motion():
    trace = steady(30_000)
    assert trace.duty_cycle == pytest.approx(0.5, abs=0.01)
    gated, whole, unit = trace.motion()
    assert (gated, whole, unit) == (pytest.approx(4.6, abs=0.1), pytest.approx(9.9, abs=0.1), "mm")
    assert trace.motion(latency=0.8)[0] > 7  # the gate then acts into the next breath


def test_a_long_scan_makes_a_small_page_that_keeps_its_faults(findings):
    trace = steady(500_000)
    trace.status[300_000] = STATUSES.index("cough")
    trace.details["cough"], trace.amplitude[9] = "", 7
    long = Findings(findings.reference, {"liver": trace})
    assert len(report.render(long, "long")) < 2.5e6
    (plotted,) = report_data.traces(long, {"liver": "blue"})
    assert plotted["distrusted"]["left"] == [10_000]
    assert max(plotted["amplitude"]) == 7
