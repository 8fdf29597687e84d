"""What the live page is made of: its files, and the updates that it polls for."""

import math
import shlex
from importlib.resources import files
from typing import Any

from streamgate.data import InputError, Status, require
from streamgate.monitor import style
from streamgate.monitor.live.columns import line_of
from streamgate.monitor.live.cut import Cuts
from streamgate.monitor.live.history import TRUSTED
from streamgate.monitor.live.listener import TONES, Listener, follow
from streamgate.monitor.live.overlay import margin_of
from streamgate.monitor.live.pictures import Pictures
from streamgate.monitor.live.plots import embedding_ranges, plots, trace_ranges
from streamgate.protocols import wire

_NO_SERVICE: dict[str, Any] = {
    "views": {},
    "targets": {},
    "window": None,
    "latency": 0.0,
    "reference": None,
}


def assets() -> dict[str, tuple[str, str]]:
    """{path: (media type, text)}. Bokeh's script comes from the installed package."""
    bokeh = require("bokeh.resources", "monitor").Resources("inline", components=["bokeh"])
    html, css, script = (
        files(__package__).joinpath(name).read_text("utf-8")
        for name in ("page.html", "page.css", "page.js")
    )
    return {
        "": ("text/html", html),
        "page.css": ("text/css", style.CSS + css),
        "page.js": ("text/javascript", script),
        "bokeh.js": ("text/javascript", "\n".join(bokeh.js_raw)),
    }


class Page:
    """An update has `html` for elements by id, and `columns` and `ranges` for Bokeh by name."""

    def __init__(self, listener: Listener, pictures: Pictures, cuts: Cuts) -> None:
        self._listener, self._pictures, self._cuts = listener, pictures, cuts
        self.plots = {"plots": plots()}
        jinja2 = require("jinja2", "monitor")
        loader = jinja2.PackageLoader(__package__, ".")
        environment = jinja2.Environment(loader=loader, autoescape=True)
        environment.globals.update(tones=TONES, trusted=TRUSTED, url=listener.url, age=listener.age)
        environment.globals.update(margin_of=margin_of, length=math.hypot, command=self._command)
        self._panels = environment.get_template("panels.html").module
        self._figures = environment.get_template("figures.html").module

    def _command(self, *words: str) -> str:
        """What to type to command this service."""
        url = self._listener.url
        service = [] if url == wire.RESULTS_URL else ["--results", url]
        return shlex.join(["streamgate", "control", *words, *service])

    def state(self, wanted: str | None) -> dict[str, Any]:
        """The lamp and the readings. They come from listening, and never wait for the service."""
        status = self._listener.status or _NO_SERVICE
        view = follow(status, wanted)
        views = [view] if view and view == wanted else line_of(status, view)
        running = [name for name in views if status["views"][name]["state"] != Status.STOPPED]
        readings = self._panels.readings(self._listener.newest(running), status)
        gate = self._panels.gate(self._listener.gate(), status)
        return {"html": {"gate": gate, "readings": readings}}

    def trace(self, wanted: str | None) -> dict[str, Any]:
        status = self._listener.status or _NO_SERVICE
        colours = self._pictures.colours(status)
        columns = self._listener.columns(status, colours, follow(status, wanted))
        return {"columns": columns, "ranges": trace_ranges(columns)}

    def details(self, wanted: str | None) -> dict[str, Any]:
        """Settings and counters, which are easier to read when they change less often."""
        status, panels = self._listener.status or _NO_SERVICE, self._panels
        learned, colours = self._pictures.description["views"], self._pictures.colours(status)
        html = {
            name: getattr(panels, name)(status) for name in ("about", "legend", "alerts", "notes")
        }
        html["views"] = panels.views(status, colours, learned, follow(status, wanted))
        return {"html": html}

    def images(self, wanted: str | None, drawn: str | None) -> dict[str, Any]:
        """All that must be asked for. `drawn` is the reference whose embedding the page has."""
        status = self._listener.status or _NO_SERVICE
        images, guesses = self._figures.nothing("No frames"), ""
        try:
            if view := follow(status, wanted):
                pictures, result = self._pictures.fetch(status, view)
                images = self._figures.frames(
                    pictures, result, status, self._pictures.colours(status)
                )
                guesses = self._figures.guesses(pictures)
                if cut := self._cuts.newest(status):
                    images += self._figures.volume(cut, status)
        except (InputError, TimeoutError) as error:
            images = self._figures.nothing(f"No images: {error}")
        update = {"html": {"images": images, "guesses": guesses}}
        description = self._pictures.description
        reference = description["id"] if description["id"] == status["reference"] else None
        if reference != drawn:
            embedding = self._pictures.embedding(status if reference else _NO_SERVICE)
            plot = {"columns": {"embedding": embedding}, "ranges": embedding_ranges(embedding)}
            return {**update, **plot, "reference": reference}
        return update
