"""The live page's two plots. They start empty, and page.js fills their sources by name."""

import math
from typing import Any

from streamgate.data import require
from streamgate.monitor import style
from streamgate.monitor.live.columns import AHEAD
from streamgate.monitor.live.history import SPAN

_STATES = {"open": style.OPEN, "fault": style.FAULT, "lost": style.FAULT, "waiting": style.WAITING}


def plots() -> list[Any]:
    """What `Bokeh.embed.embed_item` takes."""
    json_item = require("bokeh.embed", "monitor").json_item
    return [json_item(_trace(), "trace"), json_item(_embedding(), "embedding")]


def trace_ranges(columns: dict[str, Any]) -> dict[str, tuple[float, float]]:
    """The amplitude axes widen in steps, so that they hold still in ordinary breathing."""
    lines = *columns["traces"]["y"], *columns["band"].values(), (-0.3, 1.3)
    values = [value for line in lines for value in line if value is not None and -3 < value < 6]
    edges = math.floor(2 * min(values) - 0.1) / 2, math.ceil(2 * max(values) + 0.1) / 2
    return {"amplitude": edges, "first": edges}


def embedding_ranges(embedding: dict[str, Any]) -> dict[str, tuple[float, float]]:
    reach = 1.35 * max(map(abs, embedding["y"]), default=0.0) or 0.1
    return {"second": (-reach, reach)}


def _source(name: str, *columns: str) -> Any:
    models = require("bokeh.models", "monitor")
    return models.ColumnDataSource({column: [] for column in columns}, name=name)


def _trace() -> Any:
    factor_cmap = require("bokeh.transform", "monitor").factor_cmap
    plot = _figure("seconds from now", "amplitude", x_range=(-SPAN, AHEAD), y_range=(-0.5, 1.5))
    plot.y_range.name = "amplitude"
    plot.extra_y_ranges = {"strip": type(plot.y_range)(0, 1)}

    states = _source("states", "start", "stop", "state")
    colour = factor_cmap("state", list(_STATES.values()), list(_STATES), nan_color="#0000")
    for top, alpha in ((1, 0.09), (0.035, 1)):
        plot.quad(
            "start", "stop", top, 0,
            source=states, y_range_name="strip", fill_color=colour, alpha=alpha, line_color=None,
        )  # fmt: skip
    window = _source("window", "start", "stop", "low", "high")
    plot.quad(
        "start", "stop", "high", "low",
        source=window, fill_color=style.OPEN, alpha=0.07, line_color=None,
    )  # fmt: skip
    for edge in ("low", "high"):
        plot.segment("start", edge, "stop", edge, source=window, color=style.OPEN, alpha=0.6)
    plot.vspan([0], line_color=style.MUTED)
    plot.line(
        "x", "y", source=_source("forecast", "x", "y"), color=style.FORECAST, line_dash=[3, 3],
        line_width=1.5,
    )  # fmt: skip
    traces = _source("traces", "x", "y", "colour")
    plot.multi_line("x", "y", source=traces, color="colour", line_width=2, line_join="round")
    plot.scatter("x", "y", source=_source("doubted", "x", "y"), color=style.FAULT, size=3)
    return plot


def _embedding() -> Any:
    plot = _figure("amplitude", "exhaling  ↔  inhaling", x_range=(-0.5, 1.5), y_range=(-0.1, 0.1))
    plot.x_range.name, plot.y_range.name = "first", "second"
    band = _source("band", "low", "high")
    plot.vstrip("low", "high", source=band, fill_color=style.OPEN, alpha=0.09, line_color=None)
    learned = _source("embedding", "x", "y", "colour")
    plot.scatter("x", "y", source=learned, color="colour", size=4, alpha=0.5, line_width=0)
    plot.line("x", "y", source=_source("tail", "x", "y"), color=style.TEXT, line_width=2, alpha=0.7)
    plot.scatter("x", "y", source=_source("point", "x", "y"), color=style.TEXT, size=13)
    return plot


def _figure(x_label: str, y_label: str, **options: Any) -> Any:
    figure = require("bokeh.plotting", "monitor").figure(
        x_axis_label=x_label,
        y_axis_label=y_label,
        background_fill_color=style.PANEL,
        border_fill_color=style.PANEL,
        outline_line_color=style.LINE,
        sizing_mode="stretch_both",
        toolbar_location=None,
        tools="",
        **options,
    )
    figure.grid.grid_line_color = style.LINE
    for axis in figure.axis:
        axis.update(
            axis_line_color=None,
            major_tick_line_color=None,
            minor_tick_line_color=None,
            major_label_text_color=style.MUTED,
            major_label_text_font=style.FONT,
            major_label_text_font_size="12px",
            axis_label_text_color=style.MUTED,
            axis_label_text_font=style.FONT,
            axis_label_text_font_style="normal",
        )
    return figure
