import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from live import PATIENCE, frames_of, free_url, rig, serving, until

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


@pytest.mark.parametrize("path", sorted(ROOT.glob("configs/*.toml")), ids=lambda path: path.stem)
def test_each_config_opens_the_gate_at_exhale(path, tmp_path):
    """Its own views and rule, with frames that say no more than their scanner would."""
    settings = to_table(load_config(path))
    names = [*settings.get("view", {}), "first", "second"][:2]
    kinds = {"multi-slice-mr": "mr mr", "multi-view-ultrasound": "us us"}.get(path.stem, "us mr")
    scan = streamgate_sim.acquire(1, kinds, timing="simultaneous", training=20, live=12)
    training, live = (
        frames_of(dict(zip(names, clips.values(), strict=True)))
        for clips in (scan.training, scan.live)
    )
    for key in "source", "results", "output", "record":
        settings.pop(key, None)
    with rig(**settings | {"training": 19}) as made:
        made.ask_all(training)
        made.fitted(*names)
        results = made.ask_all(live)
    depth = scan.truth(np.array([r["time"] for r in results]))[:, 0]
    is_open = np.array([r["open"] for r in results])
    assert np.corrcoef([r["amplitude"] for r in results], depth)[0, 1] > 0.98
    assert is_open.mean() > 0.15 and depth[is_open].mean() < 0.5 * depth.mean()


def test_the_analysis_script_opens_the_gate_at_exhale():
    output = example("analyse_in_python.py").communicate(timeout=PATIENCE)[0]
    rows = re.findall(r"(\S+) s (open)? +(#+)", output)
    scan = streamgate_sim.acquire(1, "mr")
    depth = scan.truth(scan.training["mr0"].times[0] + np.array([float(r[0]) for r in rows]))[:, 0]
    assert np.corrcoef([len(bar) for *_, bar in rows], depth)[0, 1] > 0.98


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
