import io
from dataclasses import replace

import numpy as np
import pytest
from gated import column, in_order, opened, person, run
from numba.core import event

import streamgate
from streamgate import Gate, InputError, Reference, Status


def test_the_gate_is_open_at_the_end_exhale_that_is_to_come():
    scan, reference = person()
    results = run(Gate(reference, 0.3), scan.live)
    times, is_open = column(results, "time"), column(results, "open")
    later = scan.truth(times + 0.3)[:, 0] / scan.breathing.depth
    assert is_open[later < 0.15].mean() > 0.95
    assert later[is_open].max() < 0.45
    assert results[-1].valid_for == pytest.approx(2.5 / 8)
    assert results[-1].rate == pytest.approx(np.diff(later > 0.5).sum(), abs=2.5)
    slope = np.polyfit(scan.truth(times)[:, 0], column(results, "displacement"), 1)[0]
    assert slope == pytest.approx(1, abs=0.25)


def test_the_first_frame_cannot_open_a_gate_that_needs_a_forecast():
    scan, reference = person()
    frame = scan.live["mr0"].frames[scan.truth(scan.live["mr0"].times)[:, 0].argmin()]
    assert Gate(reference).process("mr0", frame, 500.0).open
    assert not Gate(reference, 0.3).process("mr0", frame, 500.0).open


def test_a_view_at_fault_vetoes_until_it_recovers_or_stops():
    scan, reference = person("mr mr")
    for recovers in (True, False):
        gate = Gate(reference)
        frames = opened(gate, scan)
        bad, pixels, then = next(frames)
        assert not gate.process(bad, 0 * pixels, then).open
        other = gate.process(*next(frames))
        assert (other.status, other.open) == ("ok", False)
        results = (gate.process(*f) for f in frames if recovers or f[0] != bad)
        reopened = next(result.time for result in results if result.open) - then
        assert reopened == pytest.approx(1 / 8 if recovers else 3 / 8, abs=0.07)


def test_now_decides_freshness_where_views_have_their_own_clocks():
    scan, reference = person("mr mr")
    gate, origin = Gate(reference), {"mr0": 1e6, "mr1": -50.0}
    results = [
        gate.process(view, pixels * (view == "mr0" or time < 45), time + origin[view], now=time)
        for view, pixels, time in in_order(scan.live)
    ]
    assert column(results[:240], "open").any()
    assert not column(results[242:], "open").any()


def test_the_gate_closes_when_frames_stop():
    scan, reference = person()
    gate = Gate(reference)
    assert not gate.is_open(0.0)
    result = gate.process(*next(opened(gate, scan)))
    assert gate.is_open(result.time + 0.99 * result.valid_for)
    assert gate.valid_for(result.time + 0.1) == pytest.approx(result.valid_for - 0.1)
    assert not gate.is_open(result.time + 1.01 * result.valid_for)


def test_a_fault_from_outside_vetoes_like_a_bad_frame():
    scan, reference = person("mr mr")
    gate = Gate(reference)
    frames = opened(gate, scan)
    view, _, now = next(frames)
    gate.fault(view, Status.MALFORMED, "cut short", now)
    assert not gate.is_open(now)
    assert [gate.process(*next(frames)).open for _ in range(2)] == [False, True]


def test_views_without_a_usable_reference_have_no_vote():
    scan, reference = person("mr mr")
    unsure = replace(reference.views["mr1"], polarity="unknown")
    gate = Gate(replace(reference, views={**reference.views, "mr1": unsure}))
    results = []
    for view, pixels, time in in_order(scan.live):
        assert gate.process("new", pixels, time).status == "unknown_view"
        assert not gate.is_open(time)
        results.append(gate.process(view, pixels, time))
    assert column(results[::2], "open").mean() > 0.3
    assert {(r.status, r.open) for r in results[1::2]} == {("polarity_unknown", False)}
    assert "`inhale`" in results[1].detail and results[1].amplitude is not None


def test_hold_and_resume():
    scan, reference = person()
    gate = Gate(reference)
    frames = opened(gate, scan)
    frame = next(frames)
    gate.hold()
    assert not gate.is_open(frame[2])
    held = gate.process(*frame)
    assert (held.status, held.open) == ("held", False)
    gate.resume()
    assert gate.process(*next(frames)).open


def test_a_join_changes_nothing_for_the_views_that_were_gating():
    scan, _ = person("mr mr")
    first, clip = streamgate.fit({"mr0": scan.training["mr0"]}), scan.live["mr0"]
    joined, gate = streamgate.join(first, {"mr1": scan.training["mr1"]}), Gate(first, 0.3)
    results = run(gate, {"mr0": clip[:100]})
    gate.swap(joined)
    results += run(gate, {"mr0": clip[100:]})
    assert (
        column(results, "predicted") == column(run(Gate(first, 0.3), {"mr0": clip}), "predicted")
    ).all()
    assert (results[99].reference, results[100].reference) == (first.id, joined.id)
    assert list(results[100].matches) == ["mr1"]


def test_a_retrained_reference_is_swapped_in_without_a_false_alarm():
    scan, reference = person()
    lower = replace(scan.breathing, trace=0.7 * scan.breathing.trace - 1)
    retrained = streamgate.fit(replace(scan, breathing=lower).training, previous=reference)
    clip = scan.live["mr0"]
    for at in range(40, 72, 4):
        gate = Gate(reference, 0.3)
        run(gate, {"mr0": clip[:at]})
        gate.swap(retrained)
        assert "cough" not in column(run(gate, {"mr0": clip[at : at + 3]}), "status")


def test_a_saved_reference_gates_the_same():
    scan, reference = person()
    reference.save(file := io.BytesIO())
    file.seek(0)
    first, second = (run(Gate(r, 0.3), scan.live) for r in (reference, Reference.load(file)))
    for name in ("predicted", "phase", "open", "status"):
        assert (column(first, name) == column(second, name)).all()


def test_no_frame_waits_for_the_compiler():
    scan, reference = person()
    gate, clip = Gate(reference, 0.3), scan.live["mr0"]
    forms = [
        *(lambda f, dtype=dtype: f.astype(dtype) for dtype in (">u2", "i4", "f2", "f8", "u8")),
        lambda f: np.frombuffer(b"0" + f.tobytes(), f.dtype, offset=1).reshape(f.shape),
        np.asfortranarray,
        np.ndarray.tolist,
    ]
    with event.install_recorder("numba:compiler_lock") as compiled:
        for form, pixels, time in zip(forms, clip.frames, clip.times, strict=False):
            assert gate.process("mr0", form(pixels), np.float32(time), 0).status == "ok"
        assert gate.process("mr0", clip.frames[0].T, 99).status == "unfamiliar"
    assert not compiled.buffer


def test_volumes_are_checked_too():
    scan, reference = person("vol", size=48)
    gate, clip = Gate(reference), scan.live["vol0"]
    assert set(column(run(gate, {"vol0": clip[:60]}), "status")) == {"ok"}
    moved = scan.render("vol0", clip.times[60:70], (0, 5, 0))
    assert "ok" not in column(run(gate, {"vol0": moved}), "status")


@pytest.mark.parametrize("latency", [-0.1, 300, np.nan, "0.3"])
def test_a_wrong_latency_is_named(latency):
    with pytest.raises(InputError, match="latency is in seconds"):
        Gate(person()[1], latency)
