// Choosing, the keyboard and the theme.

const detail = byId("detail");
const PAGE_ROWS = 10;
// Room for a few of the agent's steps.
const FOCUS_WIDTH = 60;

async function choose(name, index) {
  const chosen = (view.chosen = { list: name, index });
  scrollToChosen();
  bringIntoSight(name === "events" ? index : placeOf(lives[index].marks[0][0]));
  changed();
  const [content, behind] = await DETAILS[name](index, choose);
  if (view.chosen !== chosen) return; // Something else was chosen while this was unpacked.
  view.cited = new Set(behind.map((event) => event.place));
  detail.replaceChildren(...content.filter(Boolean));
  detail.scrollTop = 0;
  changed();
}

function move(rows) {
  if (listed.length) choose(view.list, listed[clamp(chosenRow() + rows, 0, listed.length - 1)]);
}

/** Around what is chosen, if that is in sight. */
function zoomBy(factor) {
  const shares = [...view.cited].map(across).filter((share) => share >= 0 && share <= 1);
  zoom(factor, shares[0]);
}

function zoomToChosen() {
  const spots = [...view.cited].map((place) => positions[place]);
  const [first, last] = [Math.min(...spots), Math.max(...spots)];
  const width = Math.min(Math.max(1.5 * (last - first), FOCUS_WIDTH), whole.width);
  if (spots.length) look((first + last - width) / 2, width);
}

function switchTheme() {
  const root = document.documentElement;
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  root.dataset.theme = (root.dataset.theme ?? system) === "dark" ? "light" : "dark";
  changed();
}

const KEYS = {
  j: () => move(1),
  k: () => move(-1),
  "+": () => zoomBy(2),
  "=": () => zoomBy(2),
  "-": () => zoomBy(0.5),
  0: () => zoom(0),
  z: zoomToChosen,
  "/": () => byId("search").select(),
  d: () => showList("lives"),
  e: () => showList("events"),
  t: switchTheme,
  Escape: () => list.focus(),
};

// In the panel, and on a button, these keep their usual meaning.
const LIST_KEYS = {
  ArrowDown: () => move(1),
  ArrowUp: () => move(-1),
  PageDown: () => move(PAGE_ROWS),
  PageUp: () => move(-PAGE_ROWS),
  End: () => move(Infinity),
  Home: () => move(-Infinity),
  ArrowLeft: () => pan(-0.2),
  ArrowRight: () => pan(0.2),
  Enter: () => detail.focus(),
};

function leaveSearch() {
  list.focus();
  move(-Infinity);
}

const SEARCH_KEYS = { Enter: leaveSearch, ArrowDown: leaveSearch, Escape: KEYS.Escape };

function keysFor(target) {
  if (target.matches("input")) return SEARCH_KEYS;
  if (target.matches("select")) return {};
  return target === list || target === document.body ? { ...KEYS, ...LIST_KEYS } : KEYS;
}

document.onkeydown = (press) => {
  const action = keysFor(press.target)[press.key.length > 1 ? press.key : press.key.toLowerCase()];
  if (!action || press.ctrlKey || press.metaKey || press.altKey) return;
  press.preventDefault();
  action();
};

const DATE = { dateStyle: "medium", timeStyle: "short", hourCycle: "h23" };
byId("date").textContent = new Date(started * 1000).toLocaleString("en", DATE);
byId("theme").onclick = switchTheme;
byId("zoom-in").onclick = KEYS["+"];
byId("zoom-out").onclick = KEYS["-"];
byId("zoom-chosen").onclick = zoomToChosen;
byId("zoom-fit").onclick = KEYS[0];
matchMedia("(prefers-color-scheme: dark)").onchange = changed;
new ResizeObserver(changed).observe(list);
wireLanes(choose);
wireList(choose);

// The page opens on what a reader most likely came for: an error that the agent never heard of.
const errors = [...lives.keys()].filter((index) => lives[index].severity === "Error");
const untold = errors.find((index) => lives[index].verdict !== "injected" && !lives[index].over);
showList(lives.length ? "lives" : "events");
choose(view.list, untold ?? errors[0] ?? 0);
