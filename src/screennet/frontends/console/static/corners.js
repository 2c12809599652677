// Four dots to put on a page's corners. The form's number fields hold their places, in the leak's
// own pixels, and work without this too.

const photo = document.querySelector(".photo");
const form = photo.closest("form");
const [width, height] = [Number(photo.dataset.width), Number(photo.dataset.height)];
// An arrow key moves a dot by this share of the photo's longer side.
const STEP = 0.002;
const LONG_STEP = 0.02;
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

const corners = [...photo.querySelectorAll(".corner")].map((dot, index) => ({
  dot,
  x: form.elements[`x${index + 1}`],
  y: form.elements[`y${index + 1}`],
}));

function placeOf(corner) {
  return [Number(corner.x.value), Number(corner.y.value)];
}

// A dot stays within the stage, where it can be reached.
function withinStage([x, y]) {
  const [stage, box] = [photo.parentElement, photo].map((one) => one.getBoundingClientRect());
  const scale = width / box.width;
  const between = (value, least, most) => Math.min(Math.max(value, least * scale), most * scale);
  return [
    between(x, stage.left - box.left, stage.right - box.left),
    between(y, stage.top - box.top, stage.bottom - box.top),
  ];
}

// The dots may be in any order, so they are joined as they lie around their middle.
function outline() {
  const places = corners.map(placeOf);
  const middle = [0, 1].map((axis) => places.reduce((sum, place) => sum + place[axis], 0) / 4);
  const angle = ([x, y]) => Math.atan2(y - middle[1], x - middle[0]);
  return places.sort((one, other) => angle(one) - angle(other));
}

function isConvex(places) {
  return places.every(([x, y], index) => {
    const [next, last] = [places[(index + 1) % 4], places[(index + 3) % 4]];
    return (next[0] - x) * (last[1] - y) > (next[1] - y) * (last[0] - x);
  });
}

function draw() {
  for (const corner of corners) {
    const [x, y] = withinStage(placeOf(corner));
    corner.dot.style.left = `${(100 * x) / width}%`;
    corner.dot.style.top = `${(100 * y) / height}%`;
    corner.dot.hidden = false;
  }
  for (const polygon of photo.querySelectorAll("polygon")) {
    polygon.setAttribute("points", outline().join(" "));
  }
}

function move(corner, place) {
  [corner.x.value, corner.y.value] = withinStage(place).map(Math.round);
  draw();
}

for (const corner of corners) {
  const { dot } = corner;
  let grip;
  // The dot keeps its distance from the pointer, so that a finger need not hide it.
  dot.addEventListener("pointerdown", (event) => {
    dot.setPointerCapture(event.pointerId);
    grip = { x: event.pageX, y: event.pageY, place: withinStage(placeOf(corner)) };
  });
  dot.addEventListener("pointermove", (event) => {
    if (!dot.hasPointerCapture(event.pointerId)) return;
    const scale = width / photo.getBoundingClientRect().width;
    const [x, y] = grip.place;
    move(corner, [x + (event.pageX - grip.x) * scale, y + (event.pageY - grip.y) * scale]);
  });
  dot.addEventListener("keydown", (event) => {
    if (!(event.key in ARROWS) || event.altKey || event.metaKey) return;
    event.preventDefault();
    const step = Math.ceil(Math.max(width, height) * (event.shiftKey ? LONG_STEP : STEP));
    move(corner, placeOf(corner).map((value, axis) => value + step * ARROWS[event.key][axis]));
    form.querySelector("[role=status]").textContent = `${corner.x.value} across, ${corner.y.value} down`;
  });
}

form.addEventListener("input", draw);
form.addEventListener("invalid", () => (form.querySelector("details").open = true), true);
form.addEventListener("submit", (event) => {
  if (isConvex(outline())) return;
  event.preventDefault();
  form.querySelector(".problem").textContent =
    "Those four dots do not outline a page. Put one on each of its corners.";
});
new ResizeObserver(draw).observe(photo);
