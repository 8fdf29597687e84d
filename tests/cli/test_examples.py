import re
import subprocess
import sys
from pathlib import Path

import numpy as np
from live import PATIENCE, free_url, serving, until

import streamgate_sim
from streamgate.live.config import load_config, to_table

ROOT = Path(__file__).parents[2]


def example(name, *arguments):
    line = [sys.executable, "-u", ROOT / "examples" / name, *map(str, arguments)]
    return subprocess.Popen(line, stdout=subprocess.PIPE, text=True)


def test_one_script_publishes_and_another_reads():
    frames, results = free_url(), free_url()
    with example("read_gate.py", results) as reader:
        try:
            with serving(source=[{"url": frames}], results=results) as service:
                assert "Waiting" in reader.stdout.readline()
                with example("publish_frames.py", frames, 1.5) as publisher:
                    assert publisher.wait(PATIENCE) == 0
                until(lambda: service.status["views"]["liver"]["frames"] > 1)
            output = reader.communicate(timeout=PATIENCE)[0]
        finally:
            reader.kill()
    assert "closed liver training" in output and output.endswith("the service is silent\n")


def test_the_two_view_script_gates_with_its_config():
    frames, results = free_url(), free_url()
    settings = to_table(load_config(ROOT / "configs" / "multi-view-ultrasound.toml"))
    with (
        serving(**settings | {"source": [{"url": frames}], "results": results}),
        example("two_view_ultrasound.py", frames, results, 4) as script,
    ):
        try:
            output = script.communicate(timeout=PATIENCE)[0]
        finally:
            script.kill()
    assert script.returncode == 0 and " ok " in output and "matches intercostal frame" in output
    times, amplitudes = np.array(re.findall(r"(\S+) s ok (\S+):", output), float).T
    depth = streamgate_sim.acquire(seed=0, views="us us").truth(times)[:, 0]
    assert np.corrcoef(amplitudes, depth)[0, 1] > 0.9
