import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from live import Reader, Rig, command, finished, frames_of, free_url, scan, until
from scan_commands import column, invoke, rows, save

import streamgate
from streamgate import InputError
from streamgate.files.frames import LazyFrames
from streamgate.files.recording import entries
from streamgate.files.training import split


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return save(tmp_path, scan().training)


def test_the_table_holds_what_the_gate_says(files):
    invoke("analyse", *files, "--latency", 0.2, "--window", "-0.2,0.4")
    table = rows(Path("mr0-analysis/results.csv"))
    clips = {file.stem: streamgate.read(file)[file.stem] for file in files}
    gate = streamgate.Gate(streamgate.fit(clips), 0.2, rule=streamgate.AmplitudeWindow(-0.2, 0.4))
    results = [gate.process(f.view, f.pixels, f.time) for f in frames_of(clips)]
    for name in "time", "amplitude", "predicted", "open":
        np.testing.assert_array_equal(column(table, name), [getattr(r, name) for r in results])
    assert column(table[::2], "match:mr1").tolist() == [
        r.matches["mr1"][0].seq for r in results[::2]
    ]
    assert 0.2 < column(table, "open").mean() < 0.8


def test_a_belt_gives_correlation_and_delay(files):
    times = np.arange(0, 21, 0.05)
    belt = np.c_[times, scan().truth(times + 0.3)[:, 0]]
    np.savetxt("belt.csv", belt, delimiter=",", header="time,belt", comments="")
    lines = invoke("analyse", files[0], "--belt", "belt.csv").splitlines()
    words = next(line for line in lines if "Delay" in line).split()
    assert float(words[1]) == pytest.approx(300, abs=60)
    assert float(words[-1]) > 0.98


def test_a_saved_reference_gates_another_scan(files):
    assert "quality" in invoke("fit", files[0], "--training", 15, "--roi", "8:60,0:64")
    reference = streamgate.Reference.load("mr0-reference.npz")
    assert len(reference.views["mr0"].clip) == 15 * 8
    (later,) = save(Path(), {"later": scan().live["mr0"]})
    invoke("analyse", later, "--reference", "mr0-reference.npz")
    table = rows(Path("later-analysis/results.csv"))
    assert {row["reference"] for row in table} == {reference.id}
    truth = scan().truth(column(table, "time"))[:, 0]
    assert np.corrcoef(column(table, "amplitude"), truth)[0, 1] > 0.97


@pytest.mark.parametrize(
    ("name", "output"),
    [("analyse", "x-analysis/report.html"), ("fit", "x-reference.npz"), ("stack", "x-4d.csv")],
)
def test_existing_output_is_refused_before_the_scan_is_read(files, name, output):
    Path(output).parent.mkdir(exist_ok=True)
    Path(output).write_text("mine")
    with pytest.raises(InputError, match=r"already exists.*--overwrite"):
        invoke(name, "x.npz")
    assert Path(output).read_text() == "mine"


def test_overwrite_replaces_output_but_never_the_scan(files):
    Path("out.npz").write_text("old")
    invoke("fit", files[0], "-o", "out.npz", "--overwrite", "--method", "self-aligning")
    assert streamgate.Reference.load("out.npz").method == "self-aligning"
    with pytest.raises(InputError, match="also an input"):
        invoke("fit", files[0], "-o", files[0], "--overwrite")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (("--roi", "1,2"), "pixel ranges"),
        (("--roi", "liver=0:9,0:9"), "no view is named 'liver'"),
        (("--inhale", "down"), "numbers such as 1,0"),
        (("--training", 0), "positive"),
        (("--training", 1), "frames"),
        (("--window", "0.3"), "two numbers"),
        (("--reference", "r.npz", "--training", 9), "cannot change"),
    ],
)
def test_a_wrong_option_is_named_and_nothing_is_written(files, options, cause):
    with pytest.raises(InputError, match=cause):
        invoke("analyse", files[0], *options)
    assert not Path("mr0-analysis").exists()


def test_notes_reach_the_terminal_and_a_name_is_no_formula(files):
    clip = scan().training["mr0"]
    times = np.where(np.arange(len(clip)) == 5, np.nan, clip.times)
    np.savez("=1+[b]1.npz", frames=clip.frames, times=times, inhale=(1, 0))
    np.savez("still.npz", frames=clip.frames[[0] * len(clip)], times=clip.times)
    code, output = finished("analyse", "=1+[b]1.npz", "still.npz", "-o", "out")
    assert code == 0, output
    for note in "skipped 1 frames", "\n=1+[b]1\n", "out view 'still'":
        assert note in output
    assert {row["view"] for row in rows(Path("out/results.csv"))} == {"'=1+[b]1"}


def test_each_frame_is_decoded_once():
    clip, decoded = scan().training["mr0"], []

    def decode(index):
        decoded.append(index)
        return clip.frames[index]

    lazy = replace(clip, frames=LazyFrames(Path("scan"), len(clip), decode))
    decoded.clear()
    training, whole = split({"a": lazy}, 10, lambda items, *_: items)
    np.testing.assert_array_equal(training["a"].frames, clip.frames[:80])
    np.testing.assert_array_equal(whole["a"].frames, clip.frames)
    assert decoded == list(range(len(clip)))


def test_a_recording_gives_the_numbers_of_its_live_run(files):
    results, frames = free_url(), frames_of(scan().live)
    options = "--training", 10, "--latency", 0.2, "--record", "run.mcap"
    with (
        streamgate.Publisher("tcp://127.0.0.1:*") as publisher,
        command("run", "--frames", publisher.url, "--results", results, *options),
        Reader(results) as reader,
    ):
        rig = Rig(publisher, reader)
        rig.ask_all(frames[:170])
        rig.fitted("mr0", "mr1")
        rig.ask_all(frames[170:])
        until(lambda: sum(e.kind == "result" for e in entries("run.mcap")) == len(frames))
    invoke("analyse", "run.mcap")
    table = rows(Path("run-analysis/results.csv"))
    for name in "amplitude", "predicted", "age", "open":
        live = np.array([result[name] for result in reader.results], float)
        np.testing.assert_array_equal(column(table, name), live)
    assert [row["status"] for row in table] == [result["status"] for result in reader.results]
    assert table[0]["status"] == "training" and column(table, "open").any()
    invoke("analyse", "run.mcap", "--latency", 0, "-o", "afresh")
    assert np.isfinite(column(rows(Path("afresh/results.csv")), "amplitude")).all()


def test_the_real_dicom_folder_needs_no_options(data, tmp_path):
    invoke("analyse", data / "mr/liver_b_dicom", "-o", tmp_path)
    with np.load(data / "mr/liver_b.npz") as arrays:
        navigator = arrays["navigator"][:300]
    assert np.corrcoef(column(rows(tmp_path / "results.csv"), "amplitude"), navigator)[0, 1] >= 0.98


def test_a_short_clip_is_called_short(data, tmp_path):
    assert "too few breaths" in invoke("analyse", data / "us/lung_b.mov", "-o", tmp_path)


def test_the_example_runs():
    example = Path(__file__).parents[2] / "examples" / "analyse_in_python.py"
    output = subprocess.check_output([sys.executable, example], text=True)
    assert "liver: Clip((240, 128, 128)" in output and " s open #" in output
