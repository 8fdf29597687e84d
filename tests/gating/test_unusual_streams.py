from dataclasses import replace

import numpy as np
import pytest

import streamgate
import streamgate_sim as sim
from streamgate.live.session.lag import Lag


@pytest.fixture(scope="module")
def scan():
    return sim.acquire(2, "mr mr", size=64, timing="simultaneous", live=12)


@pytest.mark.parametrize("offset", [-1000, 0, 1000])
def test_a_fault_vetoes_a_view_on_another_clock_until_it_lapses(scan, offset):
    other = scan.training["mr1"]
    other = replace(other, times=other.times + offset, clock=None)
    gate = streamgate.Gate(streamgate.fit(scan.training | {"mr1": other}))
    live, states = scan.live["mr0"], []
    for i, (frame, time) in enumerate(zip(live.frames, live.times, strict=True)):
        if i < 48:
            gate.process("mr1", 0 * frame, time + offset)
        states.append(gate.process("mr0", frame, time).open)
    assert not any(states[:49]) and any(states[49:])


def test_two_images_in_turn_are_frozen(scan):
    gate, live = streamgate.Gate(streamgate.fit(scan.training)), scan.live["mr0"]
    rest = int(scan.truth(live.times[:40])[:, 0].argmin())
    results = [gate.process("mr0", live.frames[rest + i % 2], live.times[i]) for i in range(20)]
    assert {result.status for result in results[6:]} == {"frozen"}


def test_a_new_reference_does_not_thaw_a_frozen_image(scan):
    gate, live = streamgate.Gate(streamgate.fit(scan.training)), scan.live["mr0"]
    for time in live.times[:8]:
        gate.process("mr0", live.frames[0], time)
    gate.swap(streamgate.fit({"mr0": scan.training["mr0"][8:]}))
    assert gate.process("mr0", live.frames[0], live.times[8]).status == "frozen"


def test_a_few_buffered_frames_do_not_hide_the_backlog_after_them():
    lag, times = Lag(), np.arange(64) / 8
    arrivals = np.maximum(times, 0.5) + np.maximum(times - 0.5, 0) * 0.25
    ages = [lag.measure(time, arrival) for time, arrival in zip(times, arrivals, strict=True)]
    assert ages[-1] > 1.5


def test_a_frame_out_of_order_does_not_hide_a_backlog():
    lag = Lag()
    for time, arrival in (0, 0), (0.1, 1.1), (0.3, 1.3), (0.2, 1.31):
        lag.measure(time, arrival)
    assert lag.measure(0.4, 1.4) > 0.8
