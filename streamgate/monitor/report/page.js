// Which view and which moment the report shows.

const ZOOM = 3; // of one press of a button
const byId = (id) => document.getElementById(id);
const numbers = (values) => Float64Array.from(values, (value) => value ?? NaN);
const rows = [...document.querySelectorAll("#views [data-index]")];
let course, shots, chosen;

// From `least` to `most` at least, but one wild frame must not flatten the rest.
function fit(range, values, [lowest, least], [most, highest]) {
  const known = values.filter(Number.isFinite);
  const start = Math.max(lowest, known.reduce((a, b) => Math.min(a, b), least));
  const end = Math.min(highest, known.reduce((a, b) => Math.max(a, b), most));
  range.setv({ start: start - 0.06 * (end - start), end: end + 0.06 * (end - start) });
}

function showCourse() {
  const [time, amplitude] = [numbers(course.time), numbers(course.amplitude)];
  samples.data = { time, amplitude, belt: numbers(course.belt ?? course.time.map(() => null)) };
  spans.open.data = course.open;
  spans.distrusted.data = course.distrusted;
  fit(trace.y_range, [...amplitude, ...samples.data.belt], [-1.5, -0.2], [1, 3]);
  const values = course.millimetres.map(([, line]) => numbers(line));
  distances.data = {
    values,
    times: values.map(() => time),
    name: course.millimetres.map(([name]) => name),
    colour: values.map((_, i) => data.colours.at(i - values.length)),
  };
  fit(millimetres.y_range, [...values.flatMap((line) => [...line]), ...data.margins], [-50, 0], [2, 100]);
  events.data = {
    name: course.events.map(([name]) => name),
    time: course.events.map(([, time]) => time),
    height: course.events.map((_, i) => trace.y_range.end - 0.13 * (i % 3)),
  };
  const end = Math.max(time.at(-1), 1);
  overview.x_range.setv({ start: 0, end });
  seconds.setv({ start: 0, end, bounds: [0, end] });
  millimetres.visible = values.length > 0;
  byId("thinned").hidden = !course.thinned;
  byId("pooled").hidden = course.views.length === 1;
  shots = data.views
    .filter(({ name }) => course.views.includes(name))
    .flatMap((view) => view.shots.map((row) => Object.fromEntries(data.shot.map((name, i) => [name, row[i]]))))
    .sort((a, b) => a.time - b.time);
  choose(Math.max(shots.findIndex((shot) => shot.open), 0));
}

function showView(index) {
  const view = data.views[index];
  const own = data.courses.find(({ views }) => views.includes(view.name));
  if (own !== course) {
    course = own;
    showCourse();
  }
  line.glyph.line_color = view.colour;
  strip.visible = Boolean(view.strip);
  if (view.strip) {
    film.data = Object.fromEntries(Object.entries(view.strip).map(([name, value]) => [name, [value]]));
    const [{ top, height }, { start, end }] = [view.strip, trace.y_range];
    strip.y_range.setv({ start: Math.max(top - height, start - 1), end: Math.min(top, end + 1) });
    const its = (_, i) => course.views[course.view[i]] === view.name;
    overlaid.data = { time: samples.data.time.filter(its), amplitude: samples.data.amplitude.filter(its) };
  }
  const faint = dots.length > 6 ? 0.15 : 0.55;
  dots.forEach((dot, i) => (dot.glyph.fill_alpha = data.embedding[i].view === view.name ? 0.8 : faint));
  document.querySelectorAll(".cards").forEach((cards, i) => (cards.hidden = i !== index));
  rows.forEach((row, i) => row.classList.toggle("chosen", i === index));
  byId("view").selectedIndex = index;
}

function choose(index) {
  if (shots[index]) showShot(shots[(chosen = index)], course.origin);
}

function chooseAt(time) {
  const away = (index) => Math.abs(shots[index].time - course.origin - time);
  choose(shots.reduce((best, _, index) => (away(index) < away(best) ? index : best), 0));
}

// Around the chosen moment if that is in sight, and otherwise around the middle.
function zoom(factor) {
  const [{ start, end }, whole, [moment]] = [seconds, overview.x_range.end, cursor.data.time];
  const width = Math.min(Math.max((end - start) * factor, seconds.min_interval), whole);
  const middle = start <= moment && moment <= end ? moment : (start + end) / 2;
  const left = Math.min(Math.max(middle - width / 2, 0), whole - width);
  seconds.setv({ start: left, end: left + width });
}

byId("view").onchange = ({ target }) => showView(target.selectedIndex);
rows.forEach((row, index) => (row.onclick = () => showView(index)));
byId("in").onclick = () => zoom(1 / ZOOM);
byId("out").onclick = () => zoom(ZOOM);
byId("all").onclick = () => zoom(Infinity);
byId("before").onclick = () => choose(chosen - 1);
byId("after").onclick = () => choose(chosen + 1);
const tapped = new Bokeh.CustomJS({ code: "chooseAt(cb_obj.x)" });
onbeforeprint = () => {
  for (const plot of document.querySelectorAll(".plot")) plot.style.setProperty("--drawn", plot.clientWidth);
};

showView(0);
const plots = new Bokeh.Column({ children: [trace, millimetres, strip, overview], sizing_mode: "stretch_width" });
Bokeh.Plotting.show(plots, "#trace").then(() => {
  for (const figure of [trace, millimetres, strip]) figure.js_event_callbacks = { tap: [tapped] };
});
Bokeh.Plotting.show(embedding, "#embedding");
