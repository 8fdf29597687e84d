"""What an open monitor page adds to the service's latency. It needs chromium on PATH."""

import argparse
import shutil
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import loopback
import numpy as np
from latency import CASES, Scene
from playwright.sync_api import Browser, Error, sync_playwright

RATE = 30  # frames per second
TARGET = 1.2
FLAGS = "quic", "background-networking", "component-update", "sync"


def measure(name: str, scene: Scene, browser: Browser, rounds: int, seconds: float) -> None:
    """Rounds alternate between no monitor at all, and a monitor with its page open."""
    found: dict[str, list[float]] = {"alone": [], "watched": []}
    with loopback.service("--reference", scene.reference, "--latency", 0.2) as service:

        def latencies(seconds: float) -> np.ndarray:
            probes = {"service": lambda _: service.time(scene.message())[0]}
            return loopback.in_turn(probes, RATE, seconds)["service"]

        latencies(1)
        for _ in range(rounds):
            found["alone"].extend(latencies(seconds))
            url = loopback.free_url("http")
            options = "--results", service.results.url, "--port", url.rpartition(":")[2]
            with (
                loopback.process("-m", "streamgate", "monitor", *options),
                browser.new_page() as page,
            ):
                wait_until(lambda: page.request.get(url).ok)  # noqa: B023
                page.goto(url)
                wait_until(lambda: len(latencies(0.3)) and page.locator("figure").count() == 2)
                found["watched"].extend(latencies(seconds))
            latencies(0.5)
    alone, watched = (1e6 * np.median(values) for values in found.values())
    verdict = loopback.verdict(watched / alone, TARGET)
    print(f"{name} {RATE}/s median {watched:6.0f} us watched, {alone:6.0f} us alone {verdict}")


def wait_until(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + loopback.PATIENCE
    while time.monotonic() < deadline:
        with suppress(Error):
            if condition():
                return
        time.sleep(0.1)
    raise TimeoutError("the monitor's page did not come up")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=4, help="for each half of a round")
    arguments = parser.parse_args()
    with sync_playwright() as playwright, tempfile.TemporaryDirectory() as folder:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=[f"--disable-{flag}" for flag in FLAGS]
        )
        for name, case in CASES.items():
            measure(name, Scene(*case, Path(folder)), browser, arguments.rounds, arguments.seconds)


if __name__ == "__main__":
    main()
