"""Gate two ultrasound probes, and fetch the image of one that matches the other's live frame.

streamgate run configs/multi-view-ultrasound.toml
python examples/two_view_ultrasound.py [FRAMES_URL RESULTS_URL [SECONDS]]
"""

import sys
import time

import streamgate
import streamgate_sim

frames_url, results_url = sys.argv[1:3] or ("tcp://127.0.0.1:5555", "tcp://127.0.0.1:5556")
seconds = float(sys.argv[3]) if len(sys.argv) > 3 else 60
FPS, TRAINING = 15, 30
PROBES = {"subcostal": "us0", "intercostal": "us1"}  # our names for the simulator's probes
INHALE = (-0.5, 0.85)  # their liver moves up and to the right on inhalation; look at your own
scanner = streamgate_sim.acquire(seed=0, views="us us")


def grab_and_send(publisher: streamgate.Publisher, now: float) -> None:
    for view, probe in PROBES.items():
        pixels = scanner.render(probe, now).frames[0]  # your frame grabber goes here
        publisher.send(view, pixels, now, inhale=INHALE, breathing="free")


with (
    streamgate.Publisher(frames_url) as publisher,
    streamgate.Subscriber(results_url) as gate,
):
    print(f"Waiting for streamgate run --frames {frames_url} --results {results_url}")
    publisher.wait()
    gate.wait()

    print("Training")
    # Training counts frame time, so a simulator need not wait for it. A real probe just streams.
    for count in range(TRAINING * FPS):
        grab_and_send(publisher, count / FPS)
    while not (gate.status and gate.status["reference"]):
        time.sleep(0.1)

    with streamgate.Control.of(results_url) as control:
        start = time.monotonic() - TRAINING
        while (now := time.monotonic() - start) < TRAINING + seconds:
            grab_and_send(publisher, now)
            time.sleep(1 / FPS)
            while result := gate.receive(timeout=0):
                if result.view == "subcostal" and result.matches:
                    match = result.matches["intercostal"][0]
                    image = control.frame("intercostal", match.index, result.reference)
                    print(
                        "OPEN  " if gate.open else "closed",
                        f"{result.time:.2f} s {result.status} {result.amplitude:+.2f}:",
                        f"matches intercostal frame {match.index}, {image.shape}",
                    )
