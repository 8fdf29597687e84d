"""The report in real Chromium, offline."""

import base64
import csv
import io
import json
import re
from dataclasses import replace
from datetime import date
from importlib.metadata import version

import live
import numpy as np
import pytest
import watched
from PIL import Image
from watched import SLICES

import streamgate
from streamgate.analysis.belt import Belt
from streamgate.analysis.findings import Findings
from streamgate.analysis.run import Run
from streamgate.analysis.traces import STATUSES, Trace, collect
from streamgate.monitor.report import film, plotted
from streamgate.monitor.report.page import render
from streamgate_sim.targets import Vessel

MARKUP = "<img src=x onerror=alert(1)><!--<script>"
WINDOW = streamgate.AmplitudeWindow()


def report_of(reference, clips, folder, belt=None):
    run = Run.of_scan(reference, clips, 0.0, WINDOW)
    run.watch = (taken := film.Film(run)).add
    findings = Findings(reference, collect(run.results), WINDOW, belt=belt, skipped=run.left_out)
    (path := folder / "report.html").write_text(render(findings, taken, MARKUP, {}), "utf-8")
    return path, findings


def show(page, path):
    """Returns the list of whatever goes wrong."""
    trouble = []
    page.context.set_offline(True)
    page.on("requestfailed", lambda request: trouble.append(request.url))
    page.on("console", lambda m: m.type in ("error", "warning") and trouble.append(m.text))
    page.goto(path.as_uri())
    page.wait_for_function("Bokeh.documents.filter(d => d.is_idle).length == 2")
    return trouble


def decoded(uri):
    return np.asarray(Image.open(io.BytesIO(base64.b64decode(uri.partition(",")[2]))), float)


def data_of(path):
    return json.loads(re.search(r'application/json">(.*?)</script>', path.read_text("utf-8"))[1])


def likeness(uri, place, frame):
    """Of the picture at that place on a sheet."""
    return np.corrcoef(decoded(uri).reshape(-1, frame.size)[place], frame.ravel())[0, 1]


def test_the_page_draws_offline_and_names_stay_text(page, tmp_path):
    clips = dict(zip([MARKUP + "2", MARKUP], live.scan().training.values(), strict=True))
    belt = Belt(times := np.arange(0, 20, 0.1), live.scan().truth(times)[:, 0])
    path, findings = report_of(streamgate.fit(clips), clips, tmp_path, belt)
    trouble = show(page, path)
    assert page.inner_text("h1") == MARKUP
    assert (
        page.locator("#gallery img").evaluate_all("all => all.map(e => e.offsetLeft)") == [0] * 12
    )
    page.click("#views [data-index='1']")
    assert page.input_value("#view") == MARKUP + "2"
    drawn = page.evaluate("[...samples.data.amplitude]")
    np.testing.assert_allclose(drawn, findings.traces[MARKUP + "2"].amplitude, atol=1e-3)
    assert page.evaluate("embedding.x_range.end") > 0.9
    assert trouble == []


def test_a_recorded_run_shows_its_events_its_target_and_any_moment(page, tmp_path):
    scan, recording = live.scan(), tmp_path / "run.mcap"
    frames, first = live.frames_of(scan.live), scan.training["mr0"].times[0]
    with live.rig(
        reference=live.saved(tmp_path), record=str(recording), training=15, max_age=2
    ) as rig:
        rig.control.mark("vessel", Vessel(scan, "mr0").target(first))
        rig.control.retrain("mr1")
        rig.ask_all(frames[:280])
        rig.fitted("mr1")
        rig.ask_all(frames[280:300])
        rig.control.recentre()
        rig.ask_all(frames[300:])
    assert live.finished("analyse", recording, "-o", tmp_path / "out")[0] == 0
    trouble = show(page, tmp_path / "out/report.html")
    rows = list(csv.DictReader((tmp_path / "out/results.csv").read_text().splitlines()))

    names = ["Target marked", "Retrain asked", "Retrained", "Recentred"]
    assert page.locator("#events th").all_inner_texts() == names
    recentred = page.evaluate("events.data.time.at(-1)") + frames[0].time
    assert recentred == pytest.approx(frames[299].time, abs=0.2)
    assert page.evaluate("distances.data.name") == ["vessel", "drift of end-exhale"]
    settings = page.inner_text("#settings")
    for words in version("streamgate"), rows[-1]["reference"], str(date.today().year), str(WINDOW):
        assert words in settings
    assert str(tmp_path) not in page.content()

    page.click("#trace", position={"x": 400, "y": 100})
    page.wait_for_function("cursor.data.time[0] > 5")
    own, match = (
        int(text.split()[1]) for text in page.locator("#moment figcaption").all_inner_texts()
    )
    (row,) = (row for row in rows if (row["view"], row["frame"]) == ("mr0", str(own)))
    assert match == int(row["match:mr1"])
    assert float(row["time"]) - frames[0].time == pytest.approx(
        page.evaluate("cursor.data.time[0]")
    )
    uri, place = page.locator("#moment .own img").evaluate(
        "e => [e.src, Math.round(-e.offsetTop / e.parentElement.getBoundingClientRect().height)]"
    )
    assert likeness(uri, place, scan.live["mr0"].frames[own]) > 0.97
    assert page.locator("#moment .own .target").count() == 1
    assert trouble == []


def test_with_a_saved_reference_the_pictures_are_the_scans(tmp_path):
    turned = {v: replace(c, frames=c.frames[:, ::-1]) for v, c in live.scan().training.items()}
    path, _ = report_of(live.reference(), turned, tmp_path)
    data = data_of(path)
    in_gallery = map(int, re.findall(r'data-picture="(\d+)"', path.read_text("utf-8")))
    shown = [data["pictures"][i] for i in (*in_gallery, data["views"][0]["shots"][5][0])]
    assert len(shown) == 13
    for view, frame, sheet, place in shown:
        assert likeness(data["sheets"][sheet][0], place, turned[view].frames[frame]) > 0.97


def test_the_trace_lies_on_the_moving_edge_of_the_strip(tmp_path):
    data = data_of(report_of(live.reference(), live.scan().live, tmp_path)[0])
    strip, amplitude = data["views"][0]["strip"], np.array(data["courses"][0]["amplitude"])
    image = decoded(strip["uri"])
    heights = strip["top"] - strip["height"] * np.arange(1, len(image)) / len(image)
    edge = heights[abs(np.diff(image, axis=0)).argmax(0)]
    assert np.ptp(amplitude) > 0.9 and np.percentile(abs(edge - amplitude), 75) < 0.2


def test_twenty_slices_are_all_pictured_zoomed_and_printed(page, tmp_path):
    clips = watched.training_slices()
    blank = streamgate.FitError("dark", streamgate.Status.BLANK, "the image is blank")
    reference = replace(watched.slices_reference(), rejected={"dark": blank})
    path, findings = report_of(reference, clips | {"new": clips[SLICES[0]]}, tmp_path)
    trouble = show(page, path)
    assert page.locator("#gallery tbody th").all_inner_texts() == SLICES
    assert page.locator("#moment b").all_inner_texts() == SLICES
    causes = "Left out: the image is blank", "Left out: the reference lacks it"
    assert tuple(page.locator("#views .poor").all_inner_texts()) == causes
    assert page.evaluate("samples.data.time.length") == sum(
        len(t.time) for t in findings.traces.values()
    )

    whole = page.evaluate("seconds.end")
    page.click("#in")
    assert page.evaluate("seconds.end - seconds.start") == pytest.approx(whole / 3)
    page.click("#all")
    assert page.evaluate("[seconds.start, seconds.end]") == [0, whole]

    # What the browser does to print: the event, and then the paper's style and width.
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 720, "height": 700})
    cut = "e => e.scrollHeight > e.clientHeight + 1 || e.getBoundingClientRect().right > 720"
    assert (
        page.locator("section, .wide, .plot").evaluate_all(f"all => all.filter({cut}).length") == 0
    )
    assert trouble == []


def test_a_long_scan_has_only_so_many_pictures(monkeypatch, tmp_path):
    monkeypatch.setattr(film, "MOST_SHOTS", 40)
    path, _ = report_of(live.reference("mr0"), {"mr0": live.scan().live["mr0"]}, tmp_path)
    assert [frame for _, frame, *_ in data_of(path)["pictures"]] == list(range(0, 160, 4))
    assert "One frame in 4 has a picture" in path.read_text("utf-8")


def steady(count):
    time = np.arange(count) / 30
    amplitude, status = 0.5 + 0.5 * np.sin(time), np.zeros(count, int)
    gate = amplitude < 0.5, status, {}
    timing = time * 0, time * 0 + 0.1, np.arange(count)
    return Trace(time, amplitude, 10 * amplitude, time * 0 + 9.5, *gate, time * 0, {}, *timing)


def test_duty_cycle_and_residual_motion():
    trace = steady(30_000)
    assert trace.duty_cycle == pytest.approx(0.5, abs=0.01)
    gated, whole, unit = trace.motion()
    assert (gated, whole, unit) == (pytest.approx(4.6, abs=0.1), pytest.approx(9.9, abs=0.1), "mm")
    assert trace.motion(latency=0.8)[0] > 7  # the gate then acts into the next breath


def test_a_long_line_is_thinned_but_its_gate_is_that_of_every_frame():
    trace = steady(500_000)
    trace.status[300_000], trace.amplitude[9] = STATUSES.index("cough"), 7
    trace.open[::1001] ^= True
    long = Findings(live.reference(), {"mr0": trace})
    drawn = plotted.plot_course(long, *plotted.courses(long, ["mr0"]))
    assert len(drawn["time"]) <= plotted.TRACE_POINTS and max(drawn["amplitude"]) == 7
    assert drawn["distrusted"]["left"] == [10_000]
    edges = np.ravel([drawn["open"]["left"], drawn["open"]["right"]], "F")
    assert (np.searchsorted(edges, trace.time + 0.01) % 2 == trace.open).all()


def test_a_bad_window_gets_a_plain_message(tmp_path):
    code, output = live.finished("analyse", tmp_path, "-o", tmp_path, "--window", "0.5,0.1")
    assert code == 1 and "low must be below high" in output and "=" not in output
