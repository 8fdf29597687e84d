"""One HTML file that shows an analysis, offline. It holds patient images.

The page draws its plots with BokehJS itself: building them in Python would take longer than
analysing a short scan does.
"""

from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from streamgate.analysis.findings import Findings
from streamgate.data import require
from streamgate.gating.rules import AmplitudeWindow
from streamgate.monitor import report_data, report_pictures, style

HERE = Path(__file__).parent


def render(findings: Findings, title: str) -> str:
    views = dict.fromkeys([*findings.traces, *findings.reference.views])
    colours = {view: style.view_colour(number) for number, view in enumerate(views)}
    rule = findings.rule
    data = {
        "traces": report_data.traces(findings, colours),
        "embedding": report_data.embedding(findings.reference, colours),
        "window": [rule.low, rule.high] if isinstance(rule, AmplitudeWindow) else None,
        "font": style.FONT,
    }
    return _template().render(
        title=title,
        findings=findings,
        colours=colours,
        data=data,
        gallery=report_pictures.gallery(findings.reference),
        css=style.CSS + (HERE / "report.css").read_text("utf-8"),
        scripts=[path.read_text("utf-8") for path in [*_bokeh_scripts(), HERE / "report.js"]],
    )


def check_installed() -> None:
    """Name a missing library before the work, not after it."""
    _bokeh_scripts()
    _template()


@cache
def _template() -> Any:
    text = (HERE / "report.html").read_text("utf-8")
    return require("jinja2", "monitor").Template(text, autoescape=True)


def _bokeh_scripts() -> list[Path]:
    package = find_spec("bokeh") or require("bokeh", "monitor").__spec__
    folder = Path(str(package and package.origin)).parent / "server" / "static" / "js"
    return [folder / "bokeh.min.js", folder / "bokeh-api.min.js"]
