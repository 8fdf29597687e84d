"""Publish one view's frames for `streamgate run`. A simulator stands in for the scanner.

streamgate run --training 15
python examples/publish_frames.py [FRAMES_URL [SECONDS]]
"""

import sys
import time

import streamgate
import streamgate_sim

url = sys.argv[1] if len(sys.argv) > 1 else "tcp://127.0.0.1:5555"
seconds = float(sys.argv[2]) if len(sys.argv) > 2 else 120
scanner = streamgate_sim.acquire(seed=0, views="mr")

with streamgate.Publisher(url) as publisher:
    print(f"Waiting for streamgate run --frames {url}")
    publisher.wait()
    start = time.monotonic()
    while (now := time.monotonic() - start) < seconds:
        pixels = scanner.render("mr0", now).frames[0]  # your own frame goes here
        publisher.send("liver", pixels, now, inhale=(1, 0))  # tissue moves down on inhalation
        time.sleep(0.1)
