import re
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from live import frames_of
from scan_commands import invoke, save

import streamgate
import streamgate_sim
from streamgate import InputError
from streamgate.analysis.belt import Belt
from streamgate.analysis.timing.delay import NoDelay, amplitude_delay
from streamgate.live.config import load_config
from streamgate.live.outputs.recorder import Recorder
from streamgate.live.session.session import Session

LOGGED = np.arange(0, 100, 0.04)


def breath(seed, times):
    return streamgate_sim.breathe(seed, rate=15)(times)[:, 0]


@settings(max_examples=8, deadline=None)
@given(st.integers(0, 99), st.floats(0.05, 0.5), st.floats(4, 30))
def test_a_delay_is_found_through_noise_drift_and_a_belt_that_saturates(seed, delay, fps):
    rng, times = np.random.default_rng(seed), np.arange(20, 80, 1 / fps)
    belt = Belt(LOGGED, LOGGED / 300 - np.tanh(breath(seed, LOGGED) / 20))
    amplitude = breath(seed, times - delay) + rng.normal(0, 0.1, len(times))
    found = amplitude_delay(times, amplitude, belt.at)
    assert found.seconds == pytest.approx(delay, abs=0.01) and found.correlation < -0.8


@pytest.mark.parametrize("seed", range(5))
def test_another_person_who_breathes_at_the_same_rate_gives_none(seed):
    times = np.arange(20, 50, 0.1)
    with pytest.raises(NoDelay):
        amplitude_delay(times, breath(seed, times), Belt(LOGGED, breath(seed + 50, LOGGED)).at)


def test_motion_that_repeats_gives_a_delay_only_within_a_stated_bound():
    times, trace = np.arange(20, 80, 0.1), Belt(LOGGED, np.sin(1.5 * LOGGED)).at
    amplitude = np.sin(1.5 * (times - 0.3))
    with pytest.raises(NoDelay, match="ambiguous"):
        amplitude_delay(times, amplitude, trace)
    assert amplitude_delay(times, amplitude, trace, 1).seconds == pytest.approx(0.3, abs=0.002)


@cache
def scan():
    return streamgate_sim.acquire(4, "us", fps=10, training=20, live=40, size=64, variation=0.2)


@cache
def reference():
    return streamgate.fit(scan().training)


def recorded(path, stamp, transit, **options):
    """Frames are stamped `stamp` s after their motion, and arrive `transit` s after it."""
    session = Session.of(config := load_config(**options))
    recorder = Recorder(path, config, gated=True)
    session.swap(reference())
    recorder.on_reference(reference())
    for frame in frames_of(scan().live):
        frame.time, frame.arrival = frame.time + stamp, frame.time + transit
        recorder.on_frame(frame, session.process(frame, session.arrive(frame)))
    recorder.close()
    return path


def logged(path, values=None, start=0):
    values = scan().truth(LOGGED)[:, 0] if values is None else values
    np.savetxt(path, np.c_[LOGGED + start, values], delimiter=",", header="time,mm", comments="")
    return path


def figures(*arguments):
    text = invoke("latency", *arguments)
    found = {name: int(ms) for name, ms in re.findall(r"  (\w[\w ]*?) +([-+]?\d+) ms", text)}
    return found | {"setting": float(re.search(r"Set latency = (\S+)", text)[1]), "text": text}


@pytest.mark.parametrize("gate", [{}, {"rule": "phase", "start": 0.3, "stop": 0.7}])
def test_the_latency_that_it_gives_brings_the_edges_on_time(tmp_path, gate):
    trace, extra = logged(tmp_path / "log.csv"), ("--extra", 0.05)
    before = figures(recorded(tmp_path / "a.mcap", 0.08, 0.2, gate=gate), trace, *extra)
    assert before["Delay"] == pytest.approx(200, abs=10)
    assert before["setting"] == pytest.approx(0.2 + 0.05 + 0.05, abs=0.01)
    again = recorded(tmp_path / "b.mcap", 0.08, 0.2, gate=gate, latency=before["setting"])
    after = figures(again, trace, *extra)
    for edge in "Opens late by", "Closes late by":
        assert before[edge] == pytest.approx(300, abs=70) and abs(after[edge]) < 80


def test_the_trace_may_be_on_the_scanners_clock_or_the_services(tmp_path):
    run = recorded(tmp_path / "a.mcap", 5000.08, 900.2)
    by_scanner = figures(run, logged(tmp_path / "log.csv", start=5000))
    assert by_scanner["Delay"] == pytest.approx(80, abs=10) and "not counted" in by_scanner["text"]
    by_service = figures(run, logged(tmp_path / "log.csv", start=900))
    assert by_service["Delay"] == pytest.approx(200, abs=10) and "counted" not in by_service["text"]
    with pytest.raises(InputError, match="--belt-start"):
        figures(run, logged(tmp_path / "log.csv"))
    with pytest.raises(InputError, match=r"\+7\.\d\d s apart, so they are not on one clock"):
        figures(run, logged(tmp_path / "log.csv", start=4993))
    with pytest.raises(InputError, match="before the motion"):
        figures(run, logged(tmp_path / "log.csv", start=5000.4))


def test_a_delay_that_wanders_gives_no_setting(tmp_path):
    wandering = scan().truth(LOGGED + 0.3 * np.sin(LOGGED / 5))[:, 0]
    trace = logged(tmp_path / "log.csv", wandering)
    with pytest.raises(InputError, match="too uncertain"):
        figures(recorded(tmp_path / "a.mcap", 0.2, 0.3), trace, "--within", 1)


def test_both_commands_give_one_delay_and_refuse_a_belt_that_does_not_match(tmp_path):
    clips = {view: replace(c, times=c.times + 0.25) for view, c in scan().live.items()}
    (file,), trace = save(tmp_path, clips, ["times", "breathing"]), logged(tmp_path / "log.csv")
    analyse = "analyse", file, "--belt", trace, "-o", tmp_path, "--overwrite"
    assert (delay := figures(file, trace)["Delay"]) == pytest.approx(250, abs=10)
    assert re.search(rf"Delay +\+{delay} ms", invoke(*analyse))
    logged(trace, np.random.default_rng(0).normal(size=len(LOGGED)))
    assert re.search("Delay +unknown +they do not agree", invoke(*analyse))
    with pytest.raises(InputError, match="do not agree"):
        figures(file, trace)
