"""What the live page is made of: its files, and the updates that it polls for."""

from importlib.resources import files
from typing import Any

from streamgate.data import InputError, Status, require
from streamgate.monitor import style
from streamgate.monitor.listener import TONES, Listener, colours, follow
from streamgate.monitor.pictures import Pictures
from streamgate.monitor.plots import embedding_ranges, plots, trace_ranges

_NO_SERVICE: dict[str, Any] = {"views": {}, "window": None, "latency": 0.0, "reference": None}


def assets() -> dict[str, tuple[str, str]]:
    """{path: (media type, text)}. Bokeh's script comes from the installed package."""
    bokeh = require("bokeh.resources", "monitor").Resources("inline", components=["bokeh"])
    html, css, script = (
        files(__package__).joinpath("live", name).read_text("utf-8")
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

    def __init__(self, listener: Listener, pictures: Pictures) -> None:
        self._listener, self._pictures = listener, pictures
        self.plots = {"plots": plots()}
        jinja2 = require("jinja2", "monitor")
        loader = jinja2.PackageLoader(__package__, "live")
        environment = jinja2.Environment(loader=loader, autoescape=True)
        environment.globals.update(tones=TONES, url=listener.url)
        self._panels = environment.get_template("panels.html").module

    def state(self, wanted: str | None) -> dict[str, Any]:
        """What moves with the breath. It comes from listening, and never waits for the service."""
        status = self._listener.status or _NO_SERVICE
        view = follow(status, wanted)
        running = view and status["views"][view]["state"] != Status.STOPPED
        columns = self._listener.columns(status, view)
        html = {
            "gate": self._panels.gate(self._listener.gate()),
            "readings": self._panels.readings(self._listener.result(view) if running else None),
        }
        return {"html": html, "columns": columns, "ranges": trace_ranges(columns)}

    def details(self, wanted: str | None) -> dict[str, Any]:
        """Settings and counters, which are easier to read when they change less often."""
        status, panels = self._listener.status or _NO_SERVICE, self._panels
        learned = self._pictures.description["views"]
        html = {name: getattr(panels, name)(status) for name in ("about", "legend", "notes")}
        html["views"] = panels.views(status, colours(status), learned, follow(status, wanted))
        return {"html": html}

    def images(self, wanted: str | None, drawn: str | None) -> dict[str, Any]:
        """All that must be asked for. `drawn` is the reference whose embedding the page has."""
        status = self._listener.status or _NO_SERVICE
        view, pictures, note = follow(status, wanted), [], "No frames"
        try:
            if view:
                pictures = self._pictures.fetch(status, view)
        except (InputError, TimeoutError) as error:
            note = f"No images: {error}"
        update = {"html": {"images": self._panels.images(pictures, status, colours(status), note)}}
        description = self._pictures.description
        reference = description["id"] if description["id"] == status["reference"] else None
        if reference != drawn:
            embedding = self._pictures.embedding(status if reference else _NO_SERVICE)
            plot = {"columns": {"embedding": embedding}, "ranges": embedding_ranges(embedding)}
            return {**update, **plot, "reference": reference}
        return update
