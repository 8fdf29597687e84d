import shutil
import subprocess
import threading
import time
from pathlib import Path

import numpy as np
import pytest
from live import PATIENCE, Reader, command, free_url, until

import streamgate
import streamgate_sim

FOLDER = Path(__file__).resolve().parents[2] / "examples" / "javascript"
FPS = 20

pytestmark = pytest.mark.skipif(
    not (shutil.which("node") and (FOLDER / "node_modules" / "zeromq").is_dir()),
    reason="needs node, and: npm install --no-package-lock --prefix examples/javascript",
)


def test_it_sends_frames_follows_the_gate_and_closes_it_when_the_service_dies(tmp_path):
    scan = streamgate_sim.acquire(2, "us", size=(64, 80), fps=FPS, live=1)
    reference = streamgate.fit(scan.training)
    reference.save(tmp_path / "reference.npz")
    frames, results, lines = free_url(), free_url(), []
    urls = "--frames", frames, "--results", results
    line = ["node", FOLDER / "client.mjs", "80x64", "us0", frames, results]
    with (
        command("run", *urls, "--reference", tmp_path / "reference.npz") as service,
        Reader(results) as reader,
        subprocess.Popen(line, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as client,
    ):
        listener = threading.Thread(target=lambda: lines.extend(map(bytes.strip, client.stdout)))
        listener.start()
        try:
            reader.status(lambda status: status["sources"][frames] == "connected")
            start, sent = time.monotonic(), []
            # Up to a second opening, so that the client has also seen the service close the gate.
            while lines.count(b"open") < 2 or lines[-1] != b"open":
                assert time.monotonic() < start + PATIENCE, reader.statuses[-1]
                sent.append(scan.training_seconds + time.monotonic() - start)
                client.stdin.write(next(scan.frames("us0", sent[-1])).tobytes())
                reader.result()
                time.sleep(1 / FPS)
            service.kill()  # it gets no chance to say "closed"
            until(lambda: lines[-1] == b"closed")
            client.stdin.close()
            assert client.wait(PATIENCE) == 0
        finally:
            client.kill()
            listener.join()
    assert lines[:2] == [b"closed", b"open"]
    assert [result["seq"] for result in reader.results] == list(range(len(sent)))
    amplitudes = [result["amplitude"] for result in reader.results]
    assert np.corrcoef(amplitudes, scan.truth(sent)[:, 0])[0, 1] > 0.9
