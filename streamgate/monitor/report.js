const data = JSON.parse(document.getElementById("data").textContent);
const colour = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`).trim();
const numbers = (values) => Float64Array.from(values, (value) => value ?? NaN);
const field = (name) => ({ field: name });

function plot(xLabel, yLabel, options) {
  const figure = Bokeh.Plotting.figure({
    x_axis_label: xLabel,
    y_axis_label: yLabel,
    sizing_mode: "stretch_width",
    background_fill_color: colour("panel"),
    border_fill_color: colour("panel"),
    outline_line_color: colour("line"),
    ...options,
  });
  figure.toolbar.logo = null;
  figure.toolbar.autohide = true;
  figure.grid.grid_line_color = colour("line");
  Object.assign(figure.axis, {
    axis_line_color: null,
    major_tick_line_color: null,
    minor_tick_line_color: null,
    major_label_text_color: colour("muted"),
    major_label_text_font: data.font,
    axis_label_text_color: colour("muted"),
    axis_label_text_font: data.font,
    axis_label_text_font_style: "normal",
  });
  return figure;
}

const source = (...columns) =>
  new Bokeh.ColumnDataSource({ data: Object.fromEntries(columns.map((name) => [name, []])) });
const samples = source("time", "amplitude", "belt");
const spans = { open: source("left", "right"), distrusted: source("left", "right") };

const trace = plot("Seconds from the view's first frame", "Amplitude (0 exhale, 1 inhale)", {
  height: 330,
  x_range: [0, 1],
  y_range: [0, 1],
  tools: "xbox_zoom,xpan,reset,save",
});
for (const [name, fill, fill_alpha] of [["open", "open", 0.17], ["distrusted", "fault", 0.35]]) {
  const look = { fill_color: colour(fill), fill_alpha, line_color: null };
  trace.vstrip({ x0: field("left"), x1: field("right"), source: spans[name], ...look });
}
for (const location of data.window ?? []) {
  const look = { line_color: colour("open"), line_dash: [4, 4], line_alpha: 0.8 };
  trace.add_layout(new Bokeh.Span({ location, dimension: "width", ...look }));
}
trace.line(field("time"), field("belt"), { source: samples, line_color: colour("waiting") });
const line = trace.line(field("time"), field("amplitude"), { source: samples, line_width: 1.8 });
const tooltips = [["time", "@time{0.00} s"], ["amplitude", "@amplitude{0.00}"]];
trace.add_tools(new Bokeh.HoverTool({ renderers: [line], mode: "vline", tooltips, visible: false }));

const embedding = plot("Amplitude", "Second coordinate", {
  height: 320,
  tools: "box_zoom,pan,reset,save",
});
const dots = data.embedding.map(({ x, y, colour }) =>
  embedding.scatter(x, y, { size: 4, fill_color: colour, line_color: null }),
);

const menu = document.getElementById("view");
const rows = [...document.querySelectorAll("#views tbody tr")];

function show(index) {
  const view = data.traces[index];
  const [time, amplitude] = [numbers(view.time), numbers(view.amplitude)];
  samples.data = { time, amplitude, belt: numbers(view.belt ?? view.time.map(() => null)) };
  spans.open.data = view.open;
  spans.distrusted.data = view.distrusted;
  line.glyph.line_color = view.colour;
  // One wild frame must not flatten the rest.
  const known = [...amplitude, ...samples.data.belt].filter(Number.isFinite);
  const low = Math.max(-1.5, Math.min(-0.2, ...known)) - 0.1;
  const high = Math.min(3, Math.max(1, ...known)) + 0.1;
  const end = Math.max(...time, 0.1);
  trace.x_range.setv({ start: 0, end, reset_start: 0, reset_end: end });
  trace.y_range.setv({ start: low, end: high, reset_start: low, reset_end: high });
  const faint = dots.length > 6 ? 0.15 : 0.55;
  dots.forEach((dot, i) => (dot.glyph.fill_alpha = data.embedding[i].view === view.view ? 0.8 : faint));
  document.querySelectorAll(".cards").forEach((cards, i) => (cards.hidden = i !== index));
  rows.forEach((row, i) => row.classList.toggle("chosen", i === index));
  document.getElementById("thinned").hidden = !view.thinned;
  menu.selectedIndex = index;
}

menu.onchange = () => show(menu.selectedIndex);
rows.forEach((row, index) => (row.onclick = () => show(index)));
document.getElementById("gallery").onmousemove = ({ target, offsetY, currentTarget }) => {
  if (target.tagName === "IMG") {
    currentTarget.style.setProperty("--ruler", `${(100 * offsetY) / target.height}%`);
  }
};
show(0);
Bokeh.Plotting.show(trace, "#trace");
Bokeh.Plotting.show(embedding, "#embedding");
