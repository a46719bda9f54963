// Dragging on the large picture, and the bars of a sentence's strength in each class.

/** `onDrag` gets the left, top, right and bottom, in percent of the picture. */
export function watchDrags(parent, snapped, onDrag) {
  let start = null;
  const boxTo = (event) => {
    const canvas = parent.querySelector("#canvas").getBoundingClientRect();
    const within = (share) => 100 * Math.min(Math.max(share, 0), 1);
    const x = within((event.clientX - canvas.left) / canvas.width);
    const y = within((event.clientY - canvas.top) / canvas.height);
    start ??= [x, y];
    const [x0, y0] = start;
    return [Math.min(x0, x), Math.min(y0, y), Math.max(x0, x), Math.max(y0, y)];
  };
  const draw = (event) => {
    const [left, top, right, bottom] = snapped(boxTo(event));
    const dragged = parent.querySelector("#dragged");
    dragged.hidden = false;
    dragged.style.inset = `${top}% ${100 - right}% ${100 - bottom}% ${left}%`;
  };
  const stop = () => {
    start = null;
    parent.querySelector("#dragged")?.setAttribute("hidden", "");
  };
  parent.addEventListener("pointerdown", (event) => {
    if (event.button || !event.target.closest("#canvas")) return;
    parent.setPointerCapture(event.pointerId);
    draw(event);
  });
  parent.addEventListener("pointermove", (event) => start && draw(event));
  parent.addEventListener("pointercancel", stop);
  parent.addEventListener("pointerup", (event) => {
    if (start) onDrag(boxTo(event));
    stop();
  });
  addEventListener("keydown", (event) => event.key === "Escape" && stop());
}

/** The first and the last region of a grid's side that a stretch touches. */
export function regionsOf(lines, from, to) {
  const region = (at) => lines.slice(1, -1).filter((line) => line <= at).length;
  return [region(from), region(to)];
}

export function drawStrength(parent, classes, values) {
  parent.replaceChildren();
  if (!values) return;
  const most = Math.max(...values) || 1;
  const add = (into, tag, textContent) =>
    into.appendChild(Object.assign(document.createElement(tag), { textContent }));
  add(parent, "h4", "Its strength in each class");
  classes.forEach((name, index) => {
    const row = add(parent, "div", "");
    add(row, "bdi", name);
    const bar = add(row, "span", "");
    bar.className = "bar";
    bar.style.width = `${(100 * values[index]) / most}%`;
    add(row, "span", values[index].toPrecision(2));
  });
}
