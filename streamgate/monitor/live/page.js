// Polls the monitor process, and puts what it answers into the page.

const TRUST_MS = 500; // for how long after it was asked for the gate's state may be shown
const DRAW_MS = 250; // between two drawings of a plot or a picture, which cost the most
const asking = { view: "", reference: "" };
const shown = new Map();
let lease, fading;

// The gate's lamp is transparent by default, over one that says "no monitor". Only an animation
// that runs out by itself shows it. The time counts from the request, so an answer that was held
// up on its way is never taken for fresh.
function trust(asked) {
  const timing = { duration: TRUST_MS, easing: "step-end", fill: "forwards" };
  lease?.cancel();
  lease = document.getElementById("gate").animate({ opacity: [1, 0] }, timing);
  lease.startTime = asked;
  document.body.className = "heard";
  clearTimeout(fading);
  fading = setTimeout(() => (document.body.className = ""), 2 * TRUST_MS);
}

function model(name) {
  return Bokeh.documents.map((doc) => doc.get_model_by_name(name)).find(Boolean);
}

// Drawing is what the page costs, so only what is new is drawn.
function changed(kind, parts) {
  return Object.entries(parts).filter(([name, value]) => {
    const [key, text] = [`${kind} ${name}`, JSON.stringify(value)];
    return shown.get(key) !== text && shown.set(key, text);
  });
}

function show({ html = {}, columns = {}, ranges = {} }) {
  for (const [id, text] of changed("html", html)) document.getElementById(id).innerHTML = text;
  for (const [name, data] of changed("columns", columns)) model(name).data = data;
  for (const [name, [start, end]] of changed("ranges", ranges)) model(name).setv({ start, end });
}

async function ask(path) {
  const options = { signal: AbortSignal.timeout(10_000) };
  const response = await fetch(`${path}?${new URLSearchParams(asking)}`, options);
  return JSON.parse(await response.text(), (_, value) => value ?? NaN); // NaN breaks a line
}

async function poll(path, pause, take) {
  for (;;) {
    const asked = performance.now();
    await ask(path).then((update) => take(update, asked)).catch(console.debug);
    await new Promise((resume) => setTimeout(resume, pause));
  }
}

const { plots } = await (await fetch("plots")).json();
await Promise.all(plots.map((plot) => Bokeh.embed.embed_item(plot)));

// A touch that scrolls is cancelled, and never comes up. A click would be lost when the row is renewed.
document.getElementById("views").addEventListener("pointerup", ({ target }) => {
  const view = target.closest("[data-view]")?.dataset.view ?? "";
  asking.view = view === asking.view ? "" : view;
});
poll("state", 80, (update, asked) => {
  show(update);
  trust(asked);
});
poll("trace", DRAW_MS, show);
poll("details", 500, show);
poll("images", DRAW_MS, (update) => {
  show(update);
  if ("reference" in update) asking.reference = update.reference || "";
});
