// What is chosen and what is in sight. Whoever changes `view` calls `changed()`.

// Time in which a request is open counts in full. But a check takes milliseconds and a model
// thinks for seconds, so a pause counts by its logarithm. Each event gets some room besides, and
// the agent's steps and their answers get the most.
const BUSY_MS = 40;
const PAUSE_MS = 40;
const ROOM = { edit: 3, turn: 3, query: 3, check: 3, checked: 1, offered: 2 };
const LEAST_ROOM = 0.1;
const MARGIN = 0.015;

const clamp = (value, low, high) => Math.max(low, Math.min(value, high));
const isRequest = (place) => events.kind[place] === "sent" && events.took[place] !== null;

const positions = new Float64Array(eventCount);
for (let place = 1, busyUntil = 0; place < eventCount; place++) {
  const [before, now] = [events.ms[place - 1], events.ms[place]];
  if (isRequest(place - 1)) busyUntil = Math.max(busyUntil, before + events.took[place - 1]);
  const busy = clamp(busyUntil - before, 0, now - before);
  const pause = Math.max(0, now - before - busy);
  const room = ROOM[events.kind[place]] ?? LEAST_ROOM;
  positions[place] = positions[place - 1] + room + busy / BUSY_MS + Math.log1p(pause / PAUSE_MS);
}
const extent = positions[eventCount - 1] || 1;
const whole = { from: -MARGIN * extent, width: (1 + 2 * MARGIN) * extent };

const view = {
  list: "lives",
  chosen: { lives: null, events: null }, // Each list keeps its place.
  panel: "lives", // The list whose chosen row the panel shows.
  search: "",
  only: "", // A severity, or a kind of event.
  groups: new Set(), // Those of the summary's counts that are pressed.
  slowestFirst: false,
  cited: new Set(), // The places of the events behind what is chosen.
  ...whole,
};

const painters = [];
let paintIsDue = false;

function changed() {
  if (paintIsDue) return;
  paintIsDue = true;
  requestAnimationFrame(() => {
    paintIsDue = false;
    for (const paint of painters) paint();
  });
}

/** From 0 at the left edge to 1 at the right. */
const across = (place) => (positions[place] - view.from) / view.width;
const placeAcross = (share) => bisect(positions, view.from + share * view.width);

/** Where a span ends. A request is as wide as it took, however many events came meanwhile. */
const acrossEnd = (place) =>
  isRequest(place)
    ? across(place) + events.took[place] / BUSY_MS / view.width
    : across(events.until[place] || place);

function look(from, width) {
  view.width = width;
  view.from = clamp(from, whole.from, whole.from + whole.width - width);
  changed();
}

function zoom(factor, share = 0.5) {
  const width = Math.min(Math.max(view.width / factor, 10), whole.width);
  look(view.from + share * (view.width - width), width);
}

const pan = (share) => look(view.from + share * view.width, view.width);

function bringIntoSight(place) {
  if (across(place) < 0 || across(place) > 1) pan(across(place) - 0.3);
}
