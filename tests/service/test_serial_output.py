import shutil
import subprocess
import termios
import time
from contextlib import closing
from itertools import groupby
from pathlib import Path

import pytest
import serial
from live import PATIENCE, until
from terminals import Terminal

from streamgate.data import InputError
from streamgate.data.expiry import Decision
from streamgate.live.config import load_config
from streamgate.live.outputs.equipment import Equipment
from streamgate.live.outputs.serial import REARM, SerialOutput


@pytest.fixture
def port(tmp_path, monkeypatch):
    # On a loaded machine, a write can take long without the port being blocked.
    monkeypatch.setattr("streamgate.live.outputs.serial_port.WRITE_TIMEOUT", 1.0)
    monkeypatch.setattr("streamgate.live.outputs.serial.LONGEST_WAIT", PATIENCE)
    with Terminal(tmp_path / "port") as terminal:
        yield terminal


def opened(seconds=PATIENCE):
    return Decision(True, time.monotonic(), seconds)


def changes(values):
    return [value for value, _ in groupby(values)]


def test_it_starts_closed_repeats_each_state_and_ends_closed(port):
    with SerialOutput(f"{port.url}?baud=9600") as output:
        assert termios.tcgetattr(port.near)[5] == termios.B9600
        seen = port.until(b"000")
        for decision, byte in (opened(), b"1"), (Decision(), b"0"), (opened(), b"1"):
            output.follow(decision)
            seen += port.until(3 * byte)
    assert bytes(changes(seen + port.drain(0.2))) == b"01010"


def test_it_closes_by_itself_when_no_decision_follows(port):
    with SerialOutput(port.url) as output:
        output.follow(decision := opened(0.5))
        port.until(b"10")
        assert not decision.is_open(time.monotonic())
        output.follow(decision)  # old news
        assert port.until(b"00000") == b"00000"


def test_a_trigger_is_one_byte_for_each_breath(port):
    with SerialOutput(f"{port.url}?mode=trigger") as output:
        for _ in range(3):
            for is_open in True, True, False, True, False:  # with a lapse between two frames
                output.follow(opened() if is_open else Decision())
                time.sleep(0.03)
            time.sleep(REARM)
    assert port.drain(0.2) == b"111"


@pytest.mark.parametrize("line", ["rts", "dtr"])
@pytest.mark.parametrize("mode", ["level", "trigger"])
def test_a_line_follows_the_gate_and_the_other_stays_low(port, monkeypatch, line, mode):
    """A pseudo-terminal has no lines, so this watches what pyserial would set them to."""
    levels = {"rts": [], "dtr": []}
    for name, seen in levels.items():
        note = lambda self, name=name, seen=seen: seen.append(getattr(self, name))  # noqa: E731
        monkeypatch.setattr(serial.Serial, f"_update_{name}_state", note)
    with SerialOutput(f"{port.url}?line={line}&mode={mode}") as output:
        output.follow(opened())
        count = len(levels[line])
        until(lambda: len(levels[line]) > count + 2)
        assert levels[line][-1] == (mode == "level")
    assert changes(levels.pop(line)) == [False, True, False]
    assert [*levels.values()] == [[False]]


def test_an_unplugged_port_closes_the_others_and_is_picked_up_again(port, tmp_path):
    with Terminal(tmp_path / "other") as other, Equipment([port.url, other.url]) as equipment:
        equipment.follow(opened())
        other.until(b"1")
        port.close()
        until(lambda: equipment.states[port.url].startswith("lost"))
        equipment.follow(opened())
        other.until(b"0")
        port.plug()
        until(lambda: equipment.fault is None)
        equipment.follow(opened())
        assert port.until(b"1").startswith(b"0") and other.until(b"1")


def test_a_blocked_port_is_named_and_comes_back_closed(port):
    with SerialOutput(port.url) as output:
        output.follow(opened())
        port.until(b"1")
        port.block()
        until(lambda: output.state.startswith("blocked"))
        port.drain(0.1)
        port.block(False)
        assert port.until(b"1").startswith(b"0") and output.state == "ok"


def test_bytes_that_do_not_leave_are_dropped(port, monkeypatch):
    """A pseudo-terminal never reports any as waiting."""
    dropped = []
    monkeypatch.setattr(serial.Serial, "reset_output_buffer", lambda _: dropped.append(True))
    with SerialOutput(port.url) as output:
        monkeypatch.setattr(serial.Serial, "out_waiting", 1)
        until(lambda: output.state.startswith("blocked"))
        assert dropped
        monkeypatch.setattr(serial.Serial, "out_waiting", 0)
        until(lambda: output.state == "ok")


def test_a_port_that_cannot_serve_is_refused_at_the_start(port):
    with pytest.raises(InputError, match="No such file"):
        SerialOutput(f"{port.url}-absent")
    with pytest.raises(InputError, match="no rts line"):
        SerialOutput(f"{port.url}?line=rts")
    with closing(SerialOutput(port.url)), pytest.raises(InputError, match="exclusively"):
        SerialOutput(port.url)


@pytest.mark.parametrize(
    ("outputs", "cause"),
    [
        (["/dev/x"], "serial://PORT or igtl://"),
        (["serial://"], "should be like"),
        (["serial://x?baud=fast"], "baud"),
        (["serial://x?baud=300"], ">= 1200"),
        (["serial://x?rts"], "unknown field `rts`"),
        (["serial://x?line=cts"], "'cts'"),
        (["serial://x?line=rts&line=dtr"], "twice"),
        (["serial://x", "serial://x?line=dtr"], "each output once"),
    ],
)
def test_a_wrong_url_is_named(outputs, cause):
    with pytest.raises(InputError, match=cause):
        load_config(output=[{"url": url} for url in outputs])


BOARD = """
#include <cstdio>
#include <string>
enum { LOW, HIGH, OUTPUT };
unsigned long now; int level;
struct {
  std::string unread;
  void begin(long) {}
  int available() { return unread.size(); }
  int read() { int byte = unread[0]; unread.erase(0, 1); return byte; }
} Serial;
unsigned long millis() { return now; }
void pinMode(int, int) {}
void digitalWrite(int, int value) { level = value; }
#include "gate_to_ttl.ino"
int main() {
  setup();
  for (char bytes[99]; scanf("%lu %98s", &now, bytes) == 2; printf("%d", level)) {
    Serial.unread = bytes[0] == '-' ? "" : bytes;
    loop();
  }
}
"""


@pytest.mark.skipif(not shutil.which("g++"), reason="needs g++")
def test_the_microcontroller_example_closes_on_silence_and_on_any_other_byte(tmp_path):
    sketch, board = Path(__file__).parents[2] / "examples/gate_to_ttl", tmp_path / "board"
    line = ["g++", "-Wall", "-Werror", "-I", sketch, "-o", board, "-x", "c++", "-"]
    subprocess.run(line, input=BOARD, text=True, check=True)
    steps = [(0, "-", 0), (20, "1", 1), (70, "-", 1), (71, "-", 0), (80, "1", 1), (90, "x", 0)]
    steps += [(100, "1110", 0), (-10, "1", 1), (30, "-", 1), (41, "-", 0)]  # the clock wraps
    script = "".join(f"{now} {sent}\n" for now, sent, _ in steps)
    levels = subprocess.run(board, input=script, text=True, capture_output=True, check=True).stdout
    assert levels == "".join(str(level) for *_, level in steps)
