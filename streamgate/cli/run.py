"""`streamgate run`."""

import gc
import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from streamgate.cli.commentary import commentary, status_lines
from streamgate.cli.polarity import BreathingOption
from streamgate.cli.service_options import SWITCH_INTERVAL, Frames, configure, on_interrupt
from streamgate.cli.targeting import Margin, margin_rule
from streamgate.data import InputError
from streamgate.gating.rules import rule_to_table
from streamgate.live.outputs.recorder import check_recordable
from streamgate.protocols import wire


def command(
    config_file: Annotated[
        Path | None, typer.Argument(metavar="CONFIG.toml", help="Options replace its settings.")
    ] = None,
    frames: Frames = None,
    results: Annotated[
        str | None,
        typer.Option(metavar="URL", help="Where to publish.", show_default=wire.RESULTS_URL),
    ] = None,
    output: Annotated[
        list[str] | None,
        typer.Option(
            metavar="URL",
            help="serial://PORT drives equipment, and igtl://HOST:PORT serves 3D Slicer. "
            "Repeat it for several.",
        ),
    ] = None,
    training: Annotated[
        float | None,
        typer.Option(metavar="SECONDS", help="Frame time to learn from.", show_default="30"),
    ] = None,
    reference: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Start from a saved reference.")
    ] = None,
    latency: Annotated[
        float | None,
        typer.Option(
            metavar="SECONDS", help="From acquisition to the gate's effect.", show_default="0"
        ),
    ] = None,
    margin: Margin = None,
    breathing: BreathingOption = None,
    record: Annotated[
        Path | None, typer.Option(metavar="FILE.mcap", help="Record the whole run.")
    ] = None,
    control: Annotated[
        str | None,
        typer.Option(
            metavar="URL",
            help="Where to take commands.",
            show_default=f"{wire.CONTROL_URL}, or a free port with other --results",
        ),
    ] = None,
    igtl_output: Annotated[
        str | None, typer.Option(metavar="URL", help="As --output igtl://HOST:PORT.")
    ] = None,
    volume: Annotated[
        list[str] | None,
        typer.Option(
            metavar="URL", help="Publish the live volume: tcp, ipc or igtl. Repeat it for several."
        ),
    ] = None,
    volume_rate: Annotated[
        float | None, typer.Option(metavar="PER_SECOND", help="Of volumes.", show_default="5")
    ] = None,
) -> None:
    """Learn the breathing from a live stream, and then gate it."""
    config = configure(
        config_file,
        frames,
        output,
        results=results,
        training=training,
        reference=reference and str(reference),
        latency=latency,
        gate=margin and rule_to_table(margin_rule(margin)),
        breathing=breathing,
        record=record and str(record),
        control=control,
        igtl_output=igtl_output,
        volume=volume or None,
        volume_rate=volume_rate,
    )
    on_interrupt(lambda: os._exit(0))  # nothing needs closing yet, and compiling can take a while
    if config.record:
        check_recordable(config.record)
    print("Starting...", file=sys.stderr)
    # These bring numba, which --help and a wrong option need not wait for.
    from streamgate.cli.compiling import compile_notice
    from streamgate.live.service import Service

    with compile_notice():
        service = Service(config)
    with service:
        on_interrupt(service.stop)
        sys.setswitchinterval(SWITCH_INTERVAL)
        gc.freeze()  # a full collection of numba's objects would stall a frame
        print(
            f"Ready: results on {service.results_url}, control on {service.control_url}", flush=True
        )
        with commentary(lambda: status_lines(service.status, config.views)):
            service.run()
    for outlet in service.outlets:
        if outlet.state != "ok":
            raise InputError(f"{outlet.sink.name} {outlet.state}")
