"""The colours and plot pieces that the live page and the report share."""

from typing import Any

from streamgate.extras import require

PAGE, PANEL, LINE = "#0d1117", "#161c25", "#2a3341"
TEXT, MUTED = "#e6edf3", "#8d9aab"
OPEN, FAULT, WAITING = "#2fd27a", "#ff5d5d", "#f5b83d"
TRACE, FORECAST = "#e6edf3", "#f5b83d"
# Views avoid green, red and amber, which have a meaning.
VIEWS = ("#58a6ff", "#e48bf0", "#4fd6e0", "#a99bff", "#ffa98f", "#c3cbd6")
FONT = "Inter, Segoe UI, Helvetica Neue, Arial, sans-serif"

CSS = f""":root {{
  color-scheme: dark; font-family: {FONT}; color: {TEXT}; background: {PAGE};
  --page: {PAGE}; --panel: {PANEL}; --line: {LINE}; --text: {TEXT}; --muted: {MUTED};
  --open: {OPEN}; --fault: {FAULT}; --waiting: {WAITING}; --forecast: {FORECAST};
}}"""


def view_colour(number: int) -> str:
    return VIEWS[number % len(VIEWS)]


def plot(x_label: str, y_label: str, **options: Any) -> Any:
    """An empty Bokeh figure in these colours. `options` go to `bokeh.plotting.figure`."""
    figure = require("bokeh.plotting", "monitor").figure(
        x_axis_label=x_label,
        y_axis_label=y_label,
        background_fill_color=PANEL,
        border_fill_color=PANEL,
        outline_line_color=LINE,
        **options,
    )
    figure.toolbar.logo = None
    figure.grid.grid_line_color = LINE
    for axis in figure.axis:
        axis.update(
            axis_line_color=None,
            major_tick_line_color=None,
            minor_tick_line_color=None,
            major_label_text_color=MUTED,
            major_label_text_font=FONT,
            major_label_text_font_size="12px",
            axis_label_text_color=MUTED,
            axis_label_text_font=FONT,
            axis_label_text_font_style="normal",
        )
    return figure
