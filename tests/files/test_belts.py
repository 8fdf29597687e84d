"""Belts as Siemens, Varian and BIDS write them."""

import gzip
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamgate import Clip, InputError
from streamgate.analysis.belt import Belt

HARDWARE = "5002 uiHwRevisionPeru/ucHWRevLevel: 0, uiPartNbrPeruPub: 5003 6002"


def breath(times):
    return np.cos(np.pi * times / 4) ** 4


def scan(start, seconds=10):
    return [Clip(np.zeros((2, 8, 8)), [start, start + seconds])]


def resp(path, words, start=36000.0, seconds=20.0, late=0.0):
    stamps = {"MDH": (start, start + seconds + late), "MPCU": (start - 1, start - 1 + seconds)}
    footer = "".join(
        f"Log{edge}{clock}Time:  {round(time % 86400 * 1000)}\r\n"
        for clock, span in stamps.items()
        for edge, time in zip(("Start", "Stop"), span, strict=True)
    )
    body = " ".join(map(str, ["1 2 20 2", *words, 5003]))
    statistics = "ECG  Freq Per: 0 0\r\nRESP Min Max Avg StdDiff: 5002 9180 5003 135\r\n"
    path.write_bytes(f"{body}\r\n{statistics}{footer}6003".encode())
    return path


def levels(rate):
    return (1000 + 2000 * breath(np.arange(20 * rate) / rate)).astype(int).tolist()


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("belts")


@given(
    st.sampled_from([50, 400]),
    st.dictionaries(
        st.integers(0, 999), st.sampled_from([5000, 6000, "5002 gain: 7\n 15003 6002"])
    ),
    st.floats(0, 1.5),
)
def test_siemens_markers_and_notes_take_no_time(folder, rate, marks, late):
    words = levels(rate)
    for place in sorted(marks, reverse=True):
        words.insert(place, marks[place])
    belt = Belt.read(resp(folder / "a.resp", words, late=late))
    assert belt.values.tolist() == levels(rate)
    np.testing.assert_allclose(belt.times - 36000, np.arange(20 * rate) / rate, atol=0.01)


@pytest.mark.parametrize("channels", [1, 5])
@pytest.mark.parametrize("training", [True, False], ids=["trained before", "counted"])
def test_a_newer_siemens_log(tmp_path, channels, training):
    words = [" ".join(map(str, [x, 15003, 7, 2**26, 2**26][:channels])) for x in levels(400)]
    early, rest = words[:200], words if training else words[200:]
    words = [f"5002 LOGVERSION_RESP   {min(channels, 3)} 6002", *early, HARDWARE, 5000, *rest]
    belt = Belt.read(resp(tmp_path / "a.resp", words, late=0.6))
    assert belt.values.tolist() == levels(400)
    assert belt.times[[0, 400]].tolist() == [36000, 36001]


def test_a_siemens_log_may_state_its_rate(tmp_path):
    note = (
        "5002 Logging RESP signal: RESP_SAMPLES_PER_SECOND = 25; RESP_SAMPLE_INTERVAL = 40000 6002"
    )
    belt = Belt.read(resp(tmp_path / "a.resp", [note, *levels(25)]))
    assert np.diff(belt.times) == pytest.approx(0.04)


def test_a_siemens_log_meets_a_scan_after_midnight(tmp_path):
    belt = Belt.read(resp(tmp_path / "a.resp", levels(50), start=86395))
    assert belt.aligned(scan(2)).times[0] == -5
    with pytest.raises(InputError, match="--belt-start"):
        belt.aligned(scan(500))


def test_a_siemens_log_that_lost_samples_or_its_end_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"a\.resp: .*some were lost"):
        Belt.read(path := resp(tmp_path / "a.resp", levels(50), seconds=25))
    path.write_bytes(path.read_bytes()[:3000])
    with pytest.raises(InputError, match=r"a\.resp: cut short"):
        Belt.read(path)


def test_the_real_siemens_log(data):
    belt = Belt.read(data / "formats/siemens/sample_VB15A.resp")
    assert belt.times[[0, -1]] == pytest.approx([57335.095, 60647.840], abs=0.021)
    assert (len(belt.values), belt.values[0], belt.values[-1]) == (165663, 1743, 1946)
    assert np.diff(belt.times) == pytest.approx(0.02, rel=1e-3)


TIMES = np.arange(500) / 25


def vxp(path, scale=10.0, sign=-1, turning=True, invalid=(), spoil=str):
    rows = [
        f"{9 if i in invalid else sign * 12 * breath(t) / scale:.4f},"
        f"{turning * np.pi * t / 2 % (2 * np.pi):.4f},{111424 + 40 * i},"
        f"{-1 - i % 2 if i in invalid else 0},1,{'Z' * (i % 100 == 0)},0"
        for i, t in enumerate(TIMES)
    ]
    header = [
        *("[Header]", "CRC=27051", "Version=1.6"),
        "Data_layout=amplitude,phase,timestamp,validflag,ttlin,mark,ttlout",
        *("Patient_ID=Doe 77", "Date=08-30-2007", "Samples_per_second=25", f"Scale_factor={scale}"),
    ]
    path.write_bytes(spoil("\r\n".join([*header, "[Data]", *rows, ""])).encode())
    return path


@pytest.mark.parametrize("scale", [10.0, 1.0])
@pytest.mark.parametrize(("sign", "turning"), [(-1, True), (-1, False), (1, True)])
def test_varian_gives_millimetres_that_rise_on_inhalation(tmp_path, caplog, scale, sign, turning):
    belt = Belt.read(vxp(tmp_path / "a.VXP", scale, sign, turning)).aligned(scan(105))
    np.testing.assert_allclose(belt.values, 12 * breath(TIMES), atol=1e-3)
    np.testing.assert_allclose(belt.times, 105 + TIMES)
    assert "--belt-start" in caplog.text
    assert "Doe" not in caplog.text


def test_invalid_varian_samples_leave_a_gap_and_keep_the_start(tmp_path):
    belt = Belt.read(vxp(tmp_path / "a.vxp", invalid={*range(10), *range(200, 250)}))
    found = belt.aligned(scan(100), start=-2).at(98 + np.array([4, 9, 12]))
    np.testing.assert_allclose(found, [12, np.nan, 12], atol=1e-3)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("[Data]", "", r"no \[Data\]"),
        ("Scale_factor=10.0", "Scale_factor=Doe", "Scale_factor"),
        ("validflag", "Doe", "Data_layout"),
        ("0.0000,", "0,0000,", "more cells"),
        (",111464,", ",x,", "plain numbers"),
    ],
)
def test_an_unclear_varian_trace_is_refused_without_its_header(tmp_path, old, new, cause):
    with pytest.raises(InputError, match=cause) as error:
        Belt.read(vxp(tmp_path / "a.vxp", spoil=lambda text: text.replace(old, new)))
    assert "Doe" not in str(error.value).rpartition("a.vxp")[2]


SIDECAR = {"SamplingFrequency": 25, "StartTime": -2.5, "Columns": ["cardiac", "respiratory"]}


def physio(folder, sidecar=SIDECAR, top=""):
    rows = [f"{i}\t{'n/a' if i < 5 else breath(t)}\n" for i, t in enumerate(TIMES)]
    path = folder / "sub-01_task-rest_physio.tsv.gz"
    path.write_bytes(gzip.compress("".join([top, *rows]).encode()))
    (folder / "sub-01_task-rest_physio.json").write_text(json.dumps(sidecar))
    return path


@pytest.mark.parametrize("top", ["", "cardiac\trespiratory\n"])
def test_bids_counts_from_the_first_frame(tmp_path, top):
    belt = Belt.read(path := physio(tmp_path, top=top)).aligned(scan(3))
    np.testing.assert_allclose(belt.times, 0.5 + TIMES[5:])
    np.testing.assert_allclose(belt.values, breath(TIMES[5:]))
    assert Belt.read(path, "cardiac").values[7] == 7


def test_bids_inherits_from_the_top_of_its_data_set(tmp_path):
    (func := tmp_path / "sub-01/func").mkdir(parents=True)
    (tmp_path / "dataset_description.json").write_text("{}")
    (tmp_path / "task-rest_physio.json").write_text(json.dumps(SIDECAR))
    (tmp_path / "task-another_physio.json").write_text('{"SamplingFrequency": 5}')
    np.testing.assert_allclose(Belt.read(physio(func, {"StartTime": 1})).times, 1 + TIMES[5:])


@pytest.mark.parametrize(
    ("change", "top", "cause"),
    [
        ({"SamplingFrequency": 0}, "", "SamplingFrequency"),
        ({"Columns": ["a", "b"]}, "", "--belt-column"),
        ({"Columns": ["respiratory"]}, "", "more cells"),
        ({}, "1\t2\n\n", "empty rows"),
    ],
)
def test_an_unclear_bids_recording_is_refused(tmp_path, change, top, cause):
    with pytest.raises(InputError, match=cause):
        Belt.read(physio(tmp_path, SIDECAR | change, top))


def test_bids_without_its_json_names_it(tmp_path):
    path = physio(tmp_path)
    next(tmp_path.glob("*.json")).unlink()
    with pytest.raises(InputError, match=r"needs sub-01_task-rest_physio\.json"):
        Belt.read(path)
