"""Print each result of `streamgate run`, and the gate, until the service falls silent.

python examples/read_gate.py [RESULTS_URL]
"""

import sys

import streamgate

url = sys.argv[1] if len(sys.argv) > 1 else "tcp://127.0.0.1:5556"

with streamgate.Subscriber(url) as gate:
    print(f"Waiting for streamgate run --results {url}")
    gate.wait()
    while gate.status:
        # The timeout lets the loop see a gate that closes because frames have stopped.
        if result := gate.receive(timeout=0.05):
            amplitude = "" if result.amplitude is None else f"{result.amplitude:+.2f}"
            print("OPEN  " if gate.open else "closed", result.view, result.status, amplitude)
    print("closed: the service is silent")
