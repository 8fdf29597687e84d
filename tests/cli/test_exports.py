import configparser
import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from live import scan
from scan_commands import column, invoke, rows, save

import streamgate
import streamgate_sim
from streamgate import InputError, Result, Status
from streamgate.analysis.belt import Belt
from streamgate.analysis.timing.courses import Course
from streamgate.analysis.traces import collect
from streamgate.respiration.breaths import each_breath
from streamgate.volumes.stack import Stack

KEYS = "times", "affine", "clock", "spacing"
BOTH = "--export", "vxp", "--export", "bids"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """The analysis of two interleaved slices."""
    folder = tmp_path_factory.mktemp("exports")
    invoke("analyse", *save(folder, scan().training, KEYS), "-o", folder, *BOTH)
    return folder


def depth(times):
    return scan().truth(times)[:, 0]


def test_the_vxp_has_varians_layout_sign_and_phase(folder):
    header, data = (folder / "trace1.vxp").read_bytes().decode().split("[Data]\r\n")
    (fields := configparser.ConfigParser()).read_string(header)
    assert len(header.splitlines()) == 9 and fields["Header"]["Patient_ID"] == "anonymous"
    table = np.genfromtxt(
        data.splitlines(), None, delimiter=",", names=fields["Header"]["Data_layout"]
    )
    mm, truth = -10 * table["amplitude"], depth(table["timestamp"] / 1000)
    assert set(np.diff(table["timestamp"])) == {40} and (table["validflag"] == 0).mean() > 0.9
    assert np.corrcoef(mm, truth)[0, 1] > 0.99 and mm.std() == pytest.approx(truth.std(), rel=0.2)
    assert truth[table["mark"] == "Z"].min() > 0.6 * truth.max() > truth[table["mark"] == "P"].max()
    assert truth[table["ttlout"] == 1].mean() < 0.4 * truth.mean()


def test_the_bids_files_hold_the_same_trace(folder):
    sidecar = json.loads((folder / "recording-trace1_physio.json").read_text())
    assert sidecar["Columns"] == ["respiratory", "gate"] and sidecar["respiratory"]["Units"] == "mm"
    bids, vxp = (Belt.read(folder / n) for n in ("recording-trace1_physio.tsv.gz", "trace1.vxp"))
    assert bids.at(vxp.times) == pytest.approx(vxp.values, abs=1e-3)


def test_the_tables_agree_with_the_frames(folder):
    frames, openings = rows(folder / "results.csv"), rows(folder / "openings.csv")
    edges = np.c_[column(openings, "start"), column(openings, "end")].ravel()
    inside = np.searchsorted(edges, column(frames, "time").round(4), "right") % 2
    assert (inside == column(frames, "open"))[:-1].all() and len(openings) > 3
    breaths = rows(folder / "breaths.csv")
    assert len(breaths) > 1
    for start, period, mm in zip(
        *(column(breaths, n) for n in ("start", "period", "depth_mm")), strict=True
    ):
        truth = depth(np.arange(start, start + period, 0.01))
        assert mm == pytest.approx(np.ptp(truth), rel=0.2)
        assert max(truth[0], truth[-1]) < truth.min() + 0.25 * np.ptp(truth)


@pytest.mark.parametrize("by", ["amplitude", "phase"])
def test_bins_are_those_of_stack(tmp_path, by):
    clips = streamgate_sim.acquire(3, "mr mr mr", training=20, size=64, variation=0.25).training
    invoke("analyse", *save(tmp_path, clips, KEYS), "-o", tmp_path, "--bins", 6, "--by", by)
    stack = Stack(streamgate.fit(clips), bins=6, by=by)
    ours = np.nan_to_num(column(rows(tmp_path / "results.csv"), "bin"), nan=-1)
    assert (ours == np.concatenate([stack.frame_bins(view) for view in clips])).mean() > 0.9


def test_unrelated_views_get_a_trace_each_and_one_in_doubt_gets_none(tmp_path, monkeypatch, caplog):
    monkeypatch.chdir(tmp_path)
    first, second = scan().training.values()
    files = save(Path(), {"=a": first}, ["times", "inhale"])
    files += save(Path(), {"b": replace(second, inhale=None)}, ["times"])
    assert "Trace 2 is of b" in invoke("analyse", *files, "-o", "out", "--export", "vxp")
    assert [path.name for path in Path("out").glob("*.vxp")] == ["trace1.vxp"]
    assert "trace2.vxp is not written" in caplog.text and "want of --spacing" in caplog.text
    assert not any(row["bin"] for row in rows(Path("out/results.csv")) if row["view"] == "b")
    with pytest.raises(InputError, match="even number"):
        invoke("analyse", *files, "--bins", 5)


@given(st.floats(2, 6), st.floats(0.5, 2), st.floats(-0.3, 0.3))
def test_each_whole_breath_is_listed_but_none_across_a_gap(period, size, level):
    times = np.arange(0, 10 * period, 0.05)
    times = times[abs(times - 5.5 * period) > 0.6]
    found = np.array([*each_breath(times, level + size * np.sin(np.pi * times / period) ** 2)])
    assert (found[:, 0] // period).tolist() == [1, 2, 3, 6, 7, 8]
    assert np.allclose(found[:, 1:], [period, size, level], atol=0.03)


def test_an_opening_ends_at_the_next_closed_frame_or_when_it_expires():
    said = [(0, 0, "ok"), (1, 1, "ok"), (2, 1, "ok"), (3, 0, "ok"), (4, 1, "ok"), (9, 1, "ok")]
    said += [(9.5, 0, "polarity_unknown"), (10, 0, "cough"), (11, 1, "ok"), (12, 1, "ok")]
    results = [Result("v", t, 0.0, Status(why), bool(is_open), 2.5) for t, is_open, why in said]
    expected = [(1, 3, "outside"), (4, 6.5, "expired"), (9, 10, "cough"), (11, 12, "end")]
    assert Course(collect(results)).openings == expected
