// The report's pictures: the gallery, and the frame of one moment beside its matches.

const layouts = new Map(data.layouts.map((layout, place) => [layout.name, { ...layout, place }]));
const layoutOf = (picture) => layouts.get(data.pictures[picture][0]);

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// `targets` are {name: pixel}. Each is drawn on the view in which it was marked.
function figureOf(picture, remark, targets = {}) {
  const [, frame, sheet, place] = data.pictures[picture];
  const [src, count] = data.sheets[sheet];
  const layout = layoutOf(picture);
  const image = element("img", { src, alt: `Frame ${frame}`, style: `height: ${100 * count}%; top: ${-100 * place}%` });
  const rings = Object.entries(targets).filter(([name]) => layout.targets?.includes(name)).map(([title, point]) => {
    const [top, left] = point.slice(-2).map((pixel, axis) => (100 * (pixel + 0.5)) / layout.shape[axis]);
    return element("span", { className: "target", title, style: `top: ${top}%; left: ${left}%` });
  });
  const caption = element("figcaption", {}, `frame ${frame}`, element("br", {}), remark);
  return element("figure", {}, element("div", { style: `aspect-ratio: ${layout.aspect}` }, image, ...rings), caption);
}

function showShot(shot, origin) {
  const named = (picture, remark, className) => {
    const { name, colour, place } = layoutOf(picture);
    const figure = Object.assign(figureOf(picture, remark, shot.targets), { className, place });
    figure.prepend(element("b", { style: `color: ${colour}` }, name));
    return figure;
  };
  const trusted = shot.status === "ok";
  const figures = shot.matches.map(([picture, distance, good]) =>
    named(picture, `${good ? "match" : "poor match"}, ${distance.toFixed(2)}`, good ? "" : "poor"),
  );
  figures.push(named(shot.picture, trusted ? "this moment" : "not trusted", trusted ? "own" : "own poor"));
  document.getElementById("moment").replaceChildren(...figures.sort((a, b) => a.place - b.place));
  document.getElementById("state").textContent = [
    `${(shot.time - origin).toFixed(2)} s`,
    `amplitude ${shot.amplitude?.toFixed(2) ?? "unknown"}`,
    `gate ${shot.open ? "open" : "closed"}`,
    trusted ? "trusted" : `not trusted: ${shot.status}`,
  ].join(" · ");
  cursor.data = { time: [shot.time - origin] };
}

for (const cell of document.querySelectorAll("[data-picture]")) {
  cell.replaceChildren(figureOf(cell.dataset.picture, cell.textContent));
}
document.getElementById("gallery").onpointermove = ({ target, offsetY, currentTarget }) => {
  if (target.matches("figure div")) {
    currentTarget.style.setProperty("--ruler", `${(100 * offsetY) / target.clientHeight}%`);
  }
};
