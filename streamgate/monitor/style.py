"""The colours that the live page and the report share."""

PAGE, PANEL, LINE = "#0d1117", "#161c25", "#2a3341"
TEXT, MUTED = "#e6edf3", "#8d9aab"
OPEN, FAULT, WAITING = "#2fd27a", "#ff5d5d", "#f5b83d"
FORECAST = "#f5b83d"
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
