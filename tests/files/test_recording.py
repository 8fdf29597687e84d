import os
import signal
import time
from dataclasses import replace
from pathlib import Path

import msgpack
import numpy as np
import pytest
from live import (
    ANY_PORT,
    PATIENCE,
    Reader,
    Rig,
    command,
    finished,
    frames_of,
    free_url,
    rig,
    saved,
    scan,
    send,
    until,
)
from mcap.reader import make_reader

import streamgate
from streamgate import InputError, Reference
from streamgate.analysis.rerun import rerun
from streamgate.data import Frame
from streamgate.files.formats.recorded import read_clips
from streamgate.files.recording import entries
from streamgate.live.config import load_config
from streamgate.live.outputs.recorder import Recorder
from streamgate.live.sources.sources import Sources
from streamgate.protocols import wire


def record(path, frames):
    recorder, ends = Recorder(path, load_config(), gated=False), []
    for frame in frames:
        recorder.on_frame(frame, None)
        ends.append(path.stat().st_size)
    recorder.close()
    return ends


def small(count, dtype="u1", side=8):
    pixels = np.random.default_rng(0).integers(0, 200, (count, side, 8)).astype(dtype)
    return [
        Frame("a", 10 + i, i / 10, pixels[i], (1, 2), (1, 0), "c", np.eye(4)) for i in range(count)
    ]


@pytest.mark.parametrize("dtype", ["u1", ">u2", "f8"])
def test_a_recording_is_lossless_and_valid_mcap(tmp_path, dtype):
    record(path := tmp_path / "a.mcap", frames := small(5, dtype))
    clip = streamgate.read(path)["a"]
    np.testing.assert_array_equal(clip.frames[:], [frame.pixels for frame in frames])
    assert list(clip.seq) == [10, 11, 12, 13, 14] and list(clip.times) == [0, 0.1, 0.2, 0.3, 0.4]
    assert (clip.spacing, clip.inhale, clip.clock) == ((1, 2), (1, 0), "c")
    with path.open("rb") as file:
        found = [msgpack.unpackb(m.data) for *_, m in make_reader(file).iter_messages(["frame"])]
    assert found[4]["pixels"] == frames[4].pixels.tobytes()
    with pytest.raises(InputError, match="already exists"):
        Recorder(path, load_config(), gated=False)


def test_a_file_cut_at_any_byte_reads_up_to_the_cut(tmp_path):
    ends = record(path := tmp_path / "a.mcap", frames := small(3))
    whole = path.read_bytes()
    for size in [*range(ends[0], ends[2] + 30), *range(0, len(whole), 7)]:
        path.write_bytes(whole[:size])
        if count := sum(end <= size for end in ends):
            expected = [frame.pixels for frame in frames[:count]]
            np.testing.assert_array_equal(read_clips(path)["a"].frames[:], expected)
        else:
            with pytest.raises(InputError, match=r"a\.mcap.*no frames"):
                read_clips(path)


def test_a_growing_file_reads_as_it_was_when_opened(tmp_path):
    ends = record(path := tmp_path / "a.mcap", small(3))
    whole = path.read_bytes()
    path.write_bytes(whole[: ends[0] + 40])
    found = entries(path)
    assert next(found).kind == "config"
    with path.open("ab") as file:
        file.write(whole[ends[0] + 40 : -100])
    assert [entry.kind for entry in found] == ["frame"]


def test_damage_and_other_formats_are_named(tmp_path):
    ends = record(path := tmp_path / "a.mcap", small(3))
    whole = path.read_bytes()
    for data, cause in [
        (whole[: ends[0] + 31] + b"\xc1" + whole[ends[0] + 32 :], "msgpack"),
        (whole.replace(b"\xa6format\x03", b"\xa6format\x63"), "format version 99"),
        (whole.replace(b"streamgate", b"other tool"), "not a recording"),
        (b"some other file", "not a recording"),
    ]:
        path.write_bytes(data)
        with pytest.raises(InputError, match=cause):
            read_clips(path)


def test_a_view_that_starts_again_becomes_another_clip(tmp_path):
    first, stray = small(6), small(1, side=9)
    record(path := tmp_path / "a.mcap", first[:3] + stray + first[3:] + small(4))
    assert {view: len(clip) for view, clip in read_clips(path).items()} == {"a": 6, "a (2)": 4}


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_full_disk_is_reported_and_gating_goes_on(tmp_path):
    recorder = Recorder(tmp_path / "a.mcap", load_config(), gated=True)
    with Path("/dev/full").open("wb") as full:
        os.dup2(full.fileno(), recorder._file.fileno())
    with rig(recorder, reference=saved(tmp_path)) as made:
        assert any(result["open"] for result in made.ask_all(frames_of(scan().live)))
        made.reader.status(lambda s: "No space left" in s["outputs"]["recording"])


def test_a_killed_run_gives_the_same_results_again(tmp_path):
    path, results, frames = tmp_path / "run.mcap", free_url(), frames_of(scan().live)
    options = "--training", 10, "--latency", 0.2, "--reference", saved(tmp_path, "mr0")
    with (
        streamgate.Publisher(ANY_PORT) as publisher,
        command(
            "run", "--frames", publisher.url, "--results", results, "--record", path, *options
        ) as run,
        Reader(results) as reader,
    ):
        made = Rig(publisher, reader)
        made.ask_all(frames[:170])
        made.fitted("mr1")
        with streamgate.Control.of(results, timeout=PATIENCE) as control:
            control.hold()
            made.ask_all(frames[170:190])
            control.resume()
            control.rule = streamgate.DutyCycle(0.5)
        publisher._socket.send_multipart([b"frame/mr0/", b"junk"])
        reader.result()
        made.ask(replace(frames[190], pixels=frames[190].pixels[1:]))
        made.ask_all(frames[191:260])
        run.send_signal(signal.SIGSTOP)
        for frame in frames[260:]:
            send(publisher, frame)
        time.sleep(0.3)
        run.send_signal(signal.SIGCONT)
        views = reader.status(lambda s: s["views"]["mr1"]["frames"] == 160)["views"]
        until(lambda: sum(entry.kind == "frame" for entry in entries(path)) == 320)
        until(lambda: sum(e.kind == "result" for e in entries(path)) == len(reader.results) - 1)
        run.kill()
    assert views["mr0"]["skipped"] and len(read_clips(path)["mr1"]) == 160
    again = list(rerun(path))
    assert [list(r.views) for r in again if isinstance(r, Reference)] == [["mr0"], ["mr0", "mr1"]]
    encoded = [wire.encode_result(r)[1] for r in again if not isinstance(r, Reference)]
    assert list(map(msgpack.unpackb, encoded)) == [r | {"sent": None} for r in reader.results]


def test_record_beside_a_service_and_replay(tmp_path):
    path, frames = tmp_path / "a.mcap", frames_of(scan().live)
    with rig(reference=saved(tmp_path)) as made:
        urls = "--frames", made.publisher.url, "--results", made.service.results_url
        with command("record", path, *urls) as recorder:
            made.publisher.wait(PATIENCE, readers=2)
            until(lambda: path.exists() and "reference" in [e.kind for e in entries(path)])
            made.ask_all(frames)
            until(lambda: sum(e.kind in ("frame", "result") for e in entries(path)) == 640)
            recorder.terminate()
            assert "160 frames of mr0" in recorder.communicate(timeout=PATIENCE)[0]
            assert recorder.returncode == 0
    with pytest.raises(InputError, match="run --record"):
        next(rerun(path))

    url, got = free_url(), []
    with Sources(load_config(source=[{"url": url}]).sources) as sources:
        assert finished("replay", path, "--frames", url, "--speed", 100)[0] == 0
        until(lambda: got.extend(sources.receive(0.1)) or len(got) == len(frames))
    for sent, frame in zip(frames, got, strict=True):
        assert (frame.view, frame.seq, frame.time) == (sent.view, sent.seq, sent.time)
        assert (frame.pixels == sent.pixels).all() and frame.inhale == sent.inhale
