"""streamgate probe"""

from collections import Counter
from contextlib import suppress
from pathlib import Path
from time import monotonic
from typing import Annotated

import typer

from streamgate.data import Frame, InputError, limits
from streamgate.live.config import load_config
from streamgate.live.network.sockets import Sockets
from streamgate.live.sources.sources import Sources
from streamgate.live.sources.survey import Survey

MAX_PROBLEMS = 10  # different ones that are shown


def command(
    source: Annotated[
        str, typer.Argument(help="A URL as for --frames, or a config file with its sources.")
    ],
    seconds: Annotated[
        float, typer.Option(min=0, max=3600, help="How long to wait, and then to watch.")
    ] = 5.0,
) -> None:
    """List what a source sends: views, sizes, rates, gaps and the health of its clock."""
    if "://" in source:
        config = load_config(source=[{"url": source}])
    elif Path(source).is_file():
        config = load_config(Path(source))
    else:
        raise InputError(f"{source!r} is neither a URL, such as igtl://HOST:18944, nor a file")
    surveys: dict[str, Survey] = {}
    states: dict[str, str] = {}
    problems: Counter[str] = Counter()
    with (
        Sockets(config.security.key, insecure=config.security.insecure) as sockets,
        Sources(config.sources, config.views, sockets) as sources,
        suppress(KeyboardInterrupt),
    ):
        deadline = monotonic() + seconds
        while monotonic() < deadline:
            for item in sources.receive(0.1):
                if not isinstance(item, Frame):
                    known = item.detail in problems or len(problems) < MAX_PROBLEMS
                    problems[item.detail if known else "other problems"] += 1
                elif item.view in surveys:
                    surveys[item.view].add(item)
                elif len(surveys) < limits.MAX_VIEWS:
                    deadline = deadline if surveys else monotonic() + seconds
                    surveys[item.view] = Survey(item)
                else:
                    problems[f"there are over {limits.MAX_VIEWS} views"] += 1
            for url, state in sources.states.items():
                if state == "starting":  # loading a bridge's libraries is not waiting
                    deadline = monotonic() + seconds
                elif state != states.get(url):
                    states[url] = state
                    typer.echo(f"{url}: {state}", err=True)
    for view, survey in surveys.items():
        typer.echo(f"view {view}")
        for name, fact in survey.describe().items():
            typer.echo(f"  {name:8} {fact}")
    for detail, count in problems.most_common():
        typer.echo(f"refused {count}: {detail}")
    if not surveys:
        raise InputError("no frame arrived")
