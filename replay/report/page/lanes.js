// The lanes: the agent, each server and the deliveries, drawn on a canvas.

const AXIS_HEIGHT = 24;
const LANE_HEIGHT = 28;
const TICK_SPACING = 130;
const REACH = 8;

const canvas = byId("lanes");
canvas.style.height = `${AXIS_HEIGHT + lanes.length * LANE_HEIGHT}px`;

// For each kind of event: the name of its colour in style.css, and its height.
const TROUBLE = ["failed", 16];
const LOOKS = {
  edit: ["edit", 16],
  turn: ["turn", 10],
  query: ["query", 10],
  check: ["query", 10],
  offered: ["injected", 16],
  checked: ["result", 16],
  server_started: ["muted", 16],
  abandoned: ["unconfirmed", 16],
  gap: TROUBLE,
  garbled: TROUBLE,
  unchecked: ["over-budget", 16],
  server_exited: TROUBLE,
};
const TRAFFIC = ["traffic", 8];
const SLOW = ["slow", 10];
const SLOW_MS = 500;

function lookOf(place) {
  if (unheard.has(events.seq[place])) return LOOKS.abandoned;
  return LOOKS[events.kind[place]] ?? (events.took[place] >= SLOW_MS ? SLOW : TRAFFIC);
}

// In each lane the tall marks come last, so that traffic never hides them.
const lanePlaces = lanes.map((lane) => {
  const own = [...events.lane.keys()].filter((place) => events.lane[place] === lane);
  return own.sort((a, b) => lookOf(a)[1] - lookOf(b)[1]);
});

function paintLanes() {
  const { clientWidth: width, clientHeight: height } = canvas;
  [canvas.width, canvas.height] = [width * devicePixelRatio, height * devicePixelRatio];
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);

  // A custom property holds both themes' colours; the canvas's own `color` resolves one.
  const colours = {};
  const use = (name) => {
    if (!colours[name]) {
      canvas.style.color = `var(--${name})`;
      colours[name] = getComputedStyle(canvas).color;
    }
    pen.fillStyle = colours[name];
  };

  paintAxis(pen, use, width, height);
  use("highlight");
  for (const place of view.cited) pen.fillRect(across(place) * width - 4, AXIS_HEIGHT, 10, height);

  lanePlaces.forEach((places, lane) => {
    const middle = AXIS_HEIGHT + (lane + 0.5) * LANE_HEIGHT;
    use("line");
    pen.fillRect(0, middle, width, 1);
    let painted = { colour: "", to: -Infinity };
    for (const place of places) {
      const from = Math.max(across(place) * width, -REACH);
      const to = Math.min(acrossEnd(place) * width, width);
      const [colour, size] = lookOf(place);
      const isCovered = colour === painted.colour && to < painted.to + 1 && from >= painted.from;
      if (to < 0 || from > width || isCovered) continue;
      painted = { colour, from, to };
      use(colour);
      pen.beginPath();
      pen.roundRect(Math.round(from) - 1, middle - size / 2, Math.max(to - from, 3), size, 2);
      pen.fill();
    }
  });
}

function paintAxis(pen, use, width, height) {
  const isLong = timeOf(placeAcross(1)) - timeOf(placeAcross(0)) > 30;
  pen.font = `11px ${getComputedStyle(canvas).fontFamily}`;
  for (let wanted = 0; wanted < width; ) {
    const place = placeAcross(wanted / width);
    const left = Math.round(across(place) * width);
    if (left < wanted - 1 || left > width - 70) break;
    use("line");
    pen.fillRect(left, 6, 1, height);
    use("muted");
    pen.fillText(clock(timeOf(place), !isLong), left + 5, 16);
    wanted = left + TICK_SPACING;
  }
}

/** The place of the event under the pointer, if there is one. A tall mark wins. */
function placeUnder({ offsetX, offsetY }) {
  const width = canvas.clientWidth;
  let [best, bestScore] = [null, Infinity];
  for (const place of lanePlaces[Math.floor((offsetY - AXIS_HEIGHT) / LANE_HEIGHT)] ?? []) {
    const [left, right] = [across(place) * width, acrossEnd(place) * width];
    const distance = Math.max(left - offsetX, offsetX - right, 0);
    const score = distance - lookOf(place)[1] / 4;
    if (distance < REACH && score < bestScore) [best, bestScore] = [place, score];
  }
  return best;
}

function wireLanes(follow) {
  let dragged = 0;
  canvas.onpointerdown = ({ pointerId }) => {
    dragged = 0;
    canvas.setPointerCapture(pointerId);
  };
  canvas.onpointermove = (pointer) => {
    if (pointer.buttons) {
      dragged += Math.abs(pointer.movementX);
      pan(-pointer.movementX / canvas.clientWidth);
      return;
    }
    const place = placeUnder(pointer);
    canvas.title = place === null ? "" : `#${events.seq[place]} ${events.summary[place]}`;
    canvas.style.cursor = place === null ? "grab" : "pointer";
  };
  canvas.onclick = (pointer) => {
    const place = placeUnder(pointer);
    if (dragged < 4 && place !== null) follow("events", place);
  };
  canvas.onwheel = (wheel) => {
    wheel.preventDefault();
    pan(wheel.deltaX / canvas.clientWidth);
    zoom(Math.exp(-wheel.deltaY / 300), wheel.offsetX / canvas.clientWidth);
  };
  painters.push(paintLanes);
}
