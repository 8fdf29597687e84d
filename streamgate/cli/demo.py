"""`streamgate demo`."""

import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from importlib.util import find_spec
from subprocess import PIPE, Popen
from typing import TYPE_CHECKING, Annotated

import typer

from streamgate.cli.demo_screen import HOME, MARGIN, TARGET, Screen
from streamgate.cli.service_options import on_interrupt
from streamgate.files.target_spec import TargetSpec
from streamgate.gating.rules import TargetWindow, rule_to_table
from streamgate.live.clients.publisher import Publisher
from streamgate.live.clients.replay import replay
from streamgate.live.clients.subscriber import Subscriber
from streamgate.live.config import Config, SourceConfig

if TYPE_CHECKING:
    from streamgate.data import Clip

ANY_PORT = "tcp://127.0.0.1:*"
TRAINING, TRAINING_SPEED = 30.0, 20.0  # seconds, and how many times faster they are played
LATENCY = 0.2  # seconds, as of a treatment machine
LONGEST = 3600  # seconds


def command(
    seconds: Annotated[
        float, typer.Option(min=1, max=LONGEST, help="How long to gate, after training.")
    ] = 30.0,
    monitor: Annotated[bool, typer.Option(help="Serve the live page too.")] = True,
) -> None:
    """Gate on a simulated person's vessel under MR and ultrasound, and compare with the truth."""
    on_interrupt(_interrupt)
    screen = Screen(LATENCY)
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        with screen.waiting("Starting; the first run compiles, which can take a minute"):
            # These bring numba, which --help need not wait for.
            from streamgate.live.service import Service
            from streamgate_sim import acquire
            from streamgate_sim.streaming import stream
            from streamgate_sim.targets import Vessel

            scan = acquire(0, "us mr mr", timing="interleaved", size=160, variation=0.2)
            training, live = stream(scan, 0, TRAINING), stream(scan, TRAINING, LONGEST + 600)
            publisher = stack.enter_context(Publisher(ANY_PORT))
            sources = (SourceConfig(publisher.url),)
            vessel = Vessel(scan, HOME)
            point = vessel.target(training[HOME].times[0]).point
            config = Config(
                sources,
                targets={TARGET: TargetSpec(HOME, point)},
                gate=rule_to_table(TargetWindow(TARGET, MARGIN)),
                results=ANY_PORT,
                training=TRAINING,
                latency=LATENCY,
            )
            service = stack.enter_context(Service(config))
        gating = threading.Thread(target=service.run)
        gating.start()
        stack.callback(gating.join)
        stack.callback(service.stop)
        subscriber = stack.enter_context(Subscriber(service.results_url))
        screen.introduce(scan, vessel, publisher.url, service.results_url)
        if monitor and find_spec("bokeh"):
            stack.enter_context(_monitor(service.results_url, screen))
        elif monitor:
            print('For a live page too, run pip install ".[monitor]" in the streamgate folder.')
        stack.enter_context(_scanner(publisher, training, live))
        screen.show_training(subscriber)
        screen.show_gating(subscriber, seconds)
    screen.show_agreement()


def _interrupt() -> None:
    raise KeyboardInterrupt


@contextmanager
def _scanner(
    publisher: Publisher, training: dict[str, "Clip"], live: dict[str, "Clip"]
) -> Iterator[None]:
    done = threading.Event()

    def send() -> None:
        while not (publisher.wait(0.1) or done.is_set()):
            pass
        for clips, speed in ((training, TRAINING_SPEED), (live, 1.0)):
            for _ in replay(clips, publisher, speed=speed):
                if done.is_set():
                    return

    thread = threading.Thread(target=send)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


@contextmanager
def _monitor(results: str, screen: Screen) -> Iterator[None]:
    line = [sys.executable, "-P", "-m", "streamgate", "monitor", "--results", results]
    line += ["--port=0", "--until-eof"]
    with Popen(line, stdin=PIPE, stdout=PIPE, text=True, process_group=0) as child:
        address = child.stdout.readline  # type: ignore[union-attr]
        relay = threading.Thread(target=lambda: screen.keep_in_sight(address().strip()))
        relay.start()
        try:
            yield
        finally:
            child.kill()
            relay.join()
