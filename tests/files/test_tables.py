import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import streamgate
from streamgate import Clip, InputError
from streamgate.analysis.belt import Belt
from streamgate.analysis.timing.delay import amplitude_delay


@pytest.fixture
def times_from(tmp_path):
    np.save(tmp_path / "a.npy", np.zeros((3, 8, 8)))

    def times_from(text):
        (tmp_path / "t.csv").write_bytes(text.encode())
        return streamgate.read(tmp_path / "a.npy", timestamps=tmp_path / "t.csv")["a"].times

    return times_from


@pytest.mark.parametrize(
    "text",
    [
        "0\n0.5\n1.25",
        "\ufeffTime (s)\r\n0\r\n\r\n0.5\r\n1.25\r\n",
        "time\n0\n0,5\n1,25\n",
        "Zeit in s\n0\n0.5\n1.25\n",
        "frame;time\n1;0\n2;0,5\n3;1,25\n;\n",
        "Rate,2\nExported by the scanner,\n\nframe,timeMs,\n1,0,\n2,500,\n3,1250,\n",
        "frame\tTime\nno.\tms\n1\t0\n2\t500\n3\t1250\n",
        "# frame time [ms]\n1 0\n2   500\n3 1250\n",
        'time_us,note\n0.0,"a, b"\n"500,000.0",\n"1,250,000.0",c\n',
        "time\n23:59:59.5\n00:00:00\n00:00:00.75\n",
        "timestamp\n2024-01-31T10:00:00Z\n2024-01-31T10:00:00.5Z\n2024-01-31 10:00:01.25+00:00\n",
        "n,time\n1,3/4/2024 12:59:59.5 PM\n2,3/4/2024 1:00:00 PM\n3,3/4/2024 1:00:00.75 PM\n",
    ],
)
def test_timestamps_as_people_save_them(times_from, text):
    times = times_from(text)
    np.testing.assert_allclose(times - times[0], [0, 0.5, 1.25])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no rows"),
        ("0\n1\n", "2 times for 3 frames"),
        ("time\nn/a\n1\n2\n", "line 2 has no time"),
        ("time\n0\n1s\n2\n", "line 3: '1s'"),
        ("0\n2\n1\n", "line 3: the time is not later"),
        ("0,0\n0,5\n1,0\n", "one column 'time'"),
        ("frame,time\n0,\n1,\n2,\n", "one column 'time'"),
        ("n,time\n0,0,0\n1,0,5\n2,1,0\n", "line 2 has more values"),
        ("n;time_ms\n0;500\n1;1.000\n2;1.500\n", "'1.000' can be read two ways"),
        ('n,time_ms\n0,500\n1,"1,000"\n2,"1,500"\n', "'1,000' can be read two ways"),
        ("0\n100\n200\n", "100 s apart"),
    ],
)
def test_unclear_timestamps_are_refused(times_from, text, cause):
    with pytest.raises(InputError, match=cause):
        times_from(text)


def breathing(times):
    return np.sin(1.5 * times) + 0.3 * np.sin(0.7 * times)


@given(st.floats(-0.8, 0.8), st.sampled_from([1, -1]))
def test_delay_and_sign_are_found(delay, sign):
    times, frames = np.arange(0, 60, 0.05), np.arange(5, 55, 0.2)
    belt = Belt(times, sign * breathing(times))
    found = amplitude_delay(frames, breathing(frames - delay), belt.at)
    assert found.seconds == pytest.approx(delay, abs=0.01)
    assert found.correlation == pytest.approx(sign, abs=1e-3)


def test_a_belt_among_other_columns(tmp_path, caplog):
    rows = [f"{i};{100 * i};{'' if i == 3 else f'{i},5'};ok;{-i}" for i in range(20)]
    (path := tmp_path / "belt.csv").write_text("\n".join([";t (ms);chest;remark;ecg", *rows]))
    with pytest.raises(InputError, match=r"\['chest', 'ecg'\].*--belt-column"):
        Belt.read(path)
    belt = Belt.read(path, "chest")
    assert belt.at(np.array([0.3, 1.0])) == pytest.approx([3.5, 10.5])
    assert "skipped 1 rows" in caplog.text


def test_a_belt_is_put_on_the_scans_clock():
    clips = [Clip(np.zeros((2, 8, 8)), [500, 510])]
    times = np.arange(0, 20, 0.1)
    assert Belt(times, times).aligned(clips).times[0] == 500
    assert Belt(times + 495, times).aligned(clips).times[0] == 495
    assert Belt(times + 90, times).aligned(clips, start=-2).times[0] == 498
    with pytest.raises(InputError, match="--belt-start"):
        Belt(times + 90, times).aligned(clips)
