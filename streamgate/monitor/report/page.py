"""Put the report together.

The page draws its plots with BokehJS itself: building them in Python would take longer than
analysing a short scan does.
"""

from collections.abc import Mapping
from datetime import datetime
from functools import cache
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from streamgate.analysis.findings import Findings
from streamgate.data import require
from streamgate.gating.rules import AmplitudeWindow, TargetWindow
from streamgate.monitor import style
from streamgate.monitor.order import in_space
from streamgate.monitor.report import plotted
from streamgate.monitor.report.film import Film, Shot
from streamgate.monitor.report.gallery import STATES, gallery

HERE = Path(__file__).parent
SCRIPTS = "plots.js", "frames.js", "page.js"


def render(findings: Findings, film: Film, title: str, options: Mapping[str, Any]) -> str:
    """`options` are listed among the settings."""
    reference, rule = findings.reference, findings.rule
    affines = {name: view.clip.affine for name, view in reference.views.items()}
    listed = in_space({*findings.traces, *findings.left_out, *reference.views}, affines)
    views = [view for view in listed if view in findings.traces]
    colours = {view: style.view_colour(number) for number, view in enumerate(listed)}
    courses = plotted.courses(findings, views)
    origins = {view: course.origin for course in courses for view in course.views}
    data = {
        "views": [_view(film, view, origins[view], colours[view]) for view in views],
        "courses": [plotted.plot_course(findings, course) for course in courses],
        "embedding": plotted.embedding(reference, colours),
        "window": [rule.low, rule.high] if isinstance(rule, AmplitudeWindow) else [],
        "margins": rule.margins if isinstance(rule, TargetWindow) else [],
        "layouts": [_layout(findings, view, colours[view]) for view in listed],
        "pictures": film.pictures,
        "sheets": film.sheets.finished(),
        "shot": Shot._fields,
        "colours": style.VIEWS,
        "font": style.FONT,
    }
    return _template().render(
        title=title,
        findings=findings,
        film=film,
        listed=listed,
        views=views,
        origins=origins,
        colours=colours,
        data=data,
        json=msgspec.json.encode(data, enc_hook=float).replace(b"<", b"\\u003c").decode(),
        settings=_settings(findings, options),
        states=STATES,
        gallery=gallery(film, reference, views),
        css=style.CSS + (HERE / "page.css").read_text("utf-8"),
        scripts=[p.read_text("utf-8") for p in [*_bokeh_scripts(), *map(HERE.joinpath, SCRIPTS)]],
    )


def _view(film: Film, name: str, origin: float, colour: str) -> dict[str, Any]:
    reel = film.reels[name]
    strip = reel.strip and reel.strip.plotted(origin)
    return {"name": name, "colour": colour, "shots": reel.shots, "strip": strip}


def _layout(findings: Findings, name: str, colour: str) -> dict[str, Any]:
    """What it takes to show a view's picture to scale, with its targets."""
    reference, layout = findings.reference, {"name": name, "colour": colour}
    if name not in reference.views:
        return {**layout, "aspect": 1}
    shape, spacing = (clip := reference.views[name].clip).frames.shape[-2:], clip.spacing
    height, width = np.multiply(shape, spacing[-2:] if spacing else 1)
    targets = [own for own, target in reference.targets.items() if target.view == name]
    return {**layout, "shape": shape, "aspect": width / height, "targets": targets}


def _settings(findings: Findings, options: Mapping[str, Any]) -> dict[str, str]:
    settings = {
        "analysed": f"{datetime.now().astimezone():%Y-%m-%d %H:%M %z}",
        "version": f"streamgate {version('streamgate')}",
        "reference": findings.reference.id,
        "method": findings.reference.method,
        "rule": findings.rule,
        "latency": f"{1000 * findings.latency:g} ms",
        **{name.replace("_", " "): value for name, value in options.items()},
    }
    for name, target in findings.reference.targets.items():
        pixel = ", ".join(f"{n:.1f}" for n in target.planned[-target.mask.ndim :])
        settings[f"target {name}"] = f"planned at pixel {pixel} of {target.view}"
    return {name: _in_words(value) for name, value in settings.items()}


def _in_words(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return "; ".join(value) if isinstance(value, list) else str(value)


def check_installed() -> None:
    """Name a missing library before the work, not after it."""
    _bokeh_scripts()
    _template()


@cache
def _template() -> Any:
    text = (HERE / "page.html").read_text("utf-8")
    return require("jinja2", "monitor").Template(text, autoescape=True)


def _bokeh_scripts() -> list[Path]:
    package = find_spec("bokeh") or require("bokeh", "monitor").__spec__
    folder = Path(str(package and package.origin)).parent / "server" / "static" / "js"
    return [folder / "bokeh.min.js", folder / "bokeh-api.min.js"]
