import io
import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import streamgate
import streamgate_sim as sim
from streamgate import InputError, Reference

NAME = "..\\<b>é"


@pytest.fixture(scope="module")
def scan():
    return sim.acquire(2, "mr us", size=48, training=15, live=3)


@pytest.fixture(scope="module")
def reference(scan):
    numbered = replace(scan.training["us1"], seq=1000 + np.arange(300))
    return streamgate.fit({"mr0": scan.training["mr0"], NAME: numbered, "short": numbered[:3]})


@pytest.fixture(scope="module")
def saved(reference):
    reference.save(file := io.BytesIO())
    return file.getvalue()


def test_a_loaded_reference_gives_the_same_results_and_frames(scan, reference, tmp_path):
    reference.save(tmp_path / "patient")
    loaded, live = Reference.load(tmp_path / "patient"), scan.live["mr0"]
    gates = [streamgate.Gate(each, latency=0.2) for each in (reference, loaded)]
    for frame, time in zip(live.frames, live.times, strict=True):
        first, second = (gate.process("mr0", frame, time) for gate in gates)
        assert repr(first) == repr(second)
    match = second.matches[NAME][0]
    assert match.seq == 1000 + match.index
    assert (loaded.views[NAME].clip.frames == scan.training["us1"].frames).all()
    assert (loaded.views["mr0"].clip.affine == scan.training["mr0"].affine).all()
    assert loaded.rejected["short"].status == "too_few_frames"


def test_a_failed_save_leaves_the_old_file_and_no_litter(reference, tmp_path):
    reference.save(path := tmp_path / "patient.npz")
    broken = replace(reference.views["mr0"], direction=np.array([object()]))
    with pytest.raises(ValueError, match="allow_pickle"):
        replace(reference, views={"mr0": broken}).save(path)
    assert Reference.load(path).id == reference.id
    assert list(tmp_path.iterdir()) == [path]


@given(st.floats(0, 0.999))
def test_a_cut_file_is_refused(saved, share):
    with pytest.raises(InputError, match="cut short"):
        Reference.load(io.BytesIO(saved[: int(share * len(saved))]))


def test_a_file_that_lacks_any_array_is_refused(saved):
    with np.load(io.BytesIO(saved)) as file:
        arrays = dict(file)
    optional = "0.clip.affine", "0.clip.seq"
    for name in (name for name in arrays if name.startswith("0.") and name not in optional):
        np.savez(damaged := io.BytesIO(), **{k: a for k, a in arrays.items() if k != name})
        with pytest.raises(InputError, match=f"lacks '{name[2:]}'"):
            Reference.load(damaged)


def test_later_tuning_does_not_change_a_saved_reference(scan, reference, saved, monkeypatch):
    live = scan.live["mr0"]

    def coordinates(gate):
        return [
            gate.process("mr0", *f).coordinate for f in zip(live.frames, live.times, strict=True)
        ]

    before = coordinates(streamgate.Gate(reference))
    tuned = {"manifold.lle.NEIGHBOURS": 9, "manifold.lle.REGULARISER": 0.1}
    for name, value in (tuned | {"reference.fit.fitting.LEAD_LAG": 1.0}).items():
        monkeypatch.setattr(f"streamgate.{name}", value)
    assert coordinates(streamgate.Gate(Reference.load(io.BytesIO(saved)))) == before
    assert coordinates(streamgate.Gate(streamgate.fit(scan.training))) != before


def newer(arrays):
    return arrays | {"header": json.dumps(json.loads(arrays["header"].item()) | {"version": 99})}


@pytest.mark.parametrize(
    "change, words",
    [
        (newer, "version 99"),
        (lambda arrays: {"frames": np.zeros(3)}, "not a reference"),
        (lambda arrays: arrays | {"header": np.array([{}])}, "not a reference"),
        (lambda arrays: arrays | {"0.grid.rows": arrays["0.grid.rows"] * 9}, "do not fit"),
    ],
)
def test_other_archives_are_refused_with_the_cause(saved, tmp_path, change, words):
    with np.load(io.BytesIO(saved)) as file:
        np.savez(tmp_path / "other.npz", **change(dict(file)))
    with pytest.raises(InputError, match=f"other.npz.*{words}"):
        Reference.load(tmp_path / "other.npz")
