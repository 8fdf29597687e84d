// The report's plots, empty. page.js fills their sources.

const ON_GREY = "#ff7a1a"; // stands out on black and on white
const data = JSON.parse(document.getElementById("data").textContent);
const colour = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`).trim();
const field = (name) => ({ field: name });
const source = (...columns) =>
  new Bokeh.ColumnDataSource({ data: Object.fromEntries(columns.map((name) => [name, []])) });

// They have no background of their own, so that they suit the dark page and white paper.
function plot(options) {
  const figure = Bokeh.Plotting.figure({
    sizing_mode: "stretch_width",
    background_fill_color: null,
    border_fill_color: null,
    outline_line_color: null,
    min_border_left: 60,
    min_border_right: 16,
    toolbar_location: null,
    tools: [],
    ...options,
  });
  Object.assign(figure.grid, { grid_line_color: colour("muted"), grid_line_alpha: 0.2 });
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

const seconds = new Bokeh.Range1d({ start: 0, end: 1, min_interval: 0.5 });
const samples = source("time", "amplitude", "belt");
const spans = { open: source("left", "right"), distrusted: source("left", "right") };
const events = source("time", "name", "height");
const overlaid = source("time", "amplitude"); // of the one view that the strip shows
const cursor = source("time");
const distances = source("times", "values", "colour", "name");
const film = source("uri", "left", "top", "width", "height");

// A plot against time, which moves with the others.
function timePlot(y_axis_label, height) {
  const figure = plot({ y_axis_label, height, x_range: seconds, y_range: [0, 1] });
  const wheel = new Bokeh.WheelZoomTool({ dimensions: "width", modifiers: { ctrl: true } });
  figure.add_tools(new Bokeh.PanTool({ dimensions: "width" }), wheel);
  figure.toolbar.active_scroll = wheel;
  return figure;
}

function drawGate(figure, edges) {
  const [x0, x1] = [field("left"), field("right")];
  figure.vstrip({ x0, x1, source: spans.open, fill_color: colour("open"), fill_alpha: 0.2, line_color: null });
  // Its outline keeps one bad frame in sight in a long scan.
  figure.vstrip({ x0, x1, source: spans.distrusted, color: colour("fault"), alpha: 0.35 });
  figure.hspan(field("y"), { source: new Bokeh.ColumnDataSource({ data: { y: edges } }), line_color: colour("open"), line_dash: "dashed" });
  figure.vspan(field("time"), { source: events, line_color: colour("muted"), line_dash: "dotted", line_width: 2 });
}

const drawTrace = (figure, look) => figure.line(field("time"), field("amplitude"), { source: samples, ...look });

const trace = timePlot("Amplitude (0 exhale, 1 inhale)", 240);
drawGate(trace, data.window);
trace.line(field("time"), field("belt"), { source: samples, line_color: colour("waiting") });
const line = drawTrace(trace, { line_width: 1.6 });
trace.text(field("time"), field("height"), field("name"), {
  source: events, x_offset: 4, text_color: colour("muted"), text_font_size: "12px", text_baseline: "top",
});

const millimetres = timePlot("Offset in mm", 170);
drawGate(millimetres, data.margins);
const lines = millimetres.multi_line(field("times"), field("values"), {
  source: distances, line_color: field("colour"), line_width: 1.5,
});
millimetres.add_layout(new Bokeh.Legend({
  items: [new Bokeh.LegendItem({ label: field("name"), renderers: [lines] })],
  orientation: "horizontal", label_text_color: colour("muted"), label_text_font: data.font,
  background_fill_color: null, border_line_color: null, margin: 0, padding: 2, spacing: 16,
}), "above");

const strip = timePlot("Image through time", 200);
strip.image_url({ url: field("uri"), x: field("left"), y: field("top"), w: field("width"), h: field("height"), source: film });
drawTrace(strip, { source: overlaid, line_color: ON_GREY, line_width: 1.5 });
strip.grid.visible = false;
strip.xaxis.axis_label = "Seconds from the first frame";

const overview = plot({ height: 70, x_range: [0, 1], y_range: trace.y_range });
drawGate(overview, []);
drawTrace(overview, { line_color: colour("muted") });
overview.yaxis.visible = overview.grid.visible = false;
const box = new Bokeh.RangeTool({ x_range: seconds, start_gesture: "pan" });
box.overlay.setv({ fill_color: colour("text"), fill_alpha: 0.15, line_color: colour("text") });
overview.add_tools(box);

for (const figure of [trace, millimetres, strip]) {
  figure.vspan(field("time"), { source: cursor, line_color: colour("text") });
}

const embedding = plot({ x_axis_label: "Amplitude", y_axis_label: "Exhaling ↔ inhaling", height: 280 });
const dots = data.embedding.map(({ x, y, colour }) =>
  embedding.scatter(x, y, { size: 4, fill_color: colour, line_color: null }),
);
