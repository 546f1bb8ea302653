// Choosing, the keyboard and the theme.

const detail = byId("detail");
const PAGE_ROWS = 10;
// Room for a few of the agent's steps.
const FOCUS_WIDTH = 60;

let latestPanel = null;

/** Makes the panel follow `view`. `place` is its scroll and its focused link, if it had them. */
async function showPanel(place) {
  const [name, index, panel] = [view.panel, view.chosen[view.panel], (latestPanel = {})];
  bringIntoSight(name === "events" ? index : placeOf(lives[index].marks[0][0]));
  changed();
  const [content, behind] = await DETAILS[name](index);
  if (panel !== latestPanel) return; // Something else was chosen while this was unpacked.
  const hadFocus = detail.contains(document.activeElement);
  const isAside = name !== view.list && view.chosen[view.list] !== null;
  view.cited = new Set(behind.map((event) => event.place));
  detail.replaceChildren(...[isAside && backLink(), ...content].filter(Boolean));
  const left = detail.querySelectorAll(".link")[place?.link];
  const focus = left ?? (hadFocus ? (detail.querySelector(".back") ?? list) : null);
  focus?.focus({ preventScroll: true });
  detail.scrollTop = place?.scroll ?? 0;
  changed();
}

/** Chooses a row of the list in sight. */
function choose(index, gesture = null) {
  view.chosen[(view.panel = view.list)] = index;
  remember(gesture);
  scrollToChosen();
  document.querySelector("main").scrollIntoView({ block: "nearest" });
  showPanel();
}

// Where the chosen row's panel was left for a link.
let departure = null;
const chosenKey = () => `${view.list} ${view.chosen[view.list]}`;

/** Shows something in the panel, and leaves the list and its chosen row as they are. */
function follow(name, index) {
  const link = [...detail.querySelectorAll(".link")].indexOf(document.activeElement);
  const place = { link, scroll: detail.scrollTop };
  if (view.panel === view.list) departure = { ...place, row: chosenKey() };
  notePlace(place);
  view.chosen[(view.panel = name)] = index;
  remember();
  scrollToChosen();
  showPanel();
}

function backLink() {
  const index = view.chosen[view.list];
  const name = view.list === "lives" ? lives[index].place : `#${events.seq[index]}`;
  return h("button.link.back", { onclick: goBack }, `← Back to ${name}`);
}

/** From a followed link to the chosen row's own panel, as it was left; else to the list. */
function goBack() {
  if (view.panel === view.list || view.chosen[view.list] === null) return list.focus();
  view.panel = view.list;
  remember();
  showPanel(departure?.row === chosenKey() ? departure : null);
}

function move(rows) {
  if (listed.length) choose(listed[clamp(chosenRow() + rows, 0, listed.length - 1)], "moving");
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
  Escape: goBack,
};

// In the panel's text, these keep their usual meaning.
const LIST_KEYS = {
  ArrowDown: () => move(1),
  ArrowUp: () => move(-1),
  PageDown: () => move(PAGE_ROWS),
  PageUp: () => move(-PAGE_ROWS),
  End: () => move(Infinity),
  Home: () => move(-Infinity),
  ArrowLeft: () => pan(-0.2),
  ArrowRight: () => pan(0.2),
};

async function leaveSearch() {
  list.focus();
  await typed;
  move(-Infinity);
}

const SEARCH_KEYS = { Enter: leaveSearch, ArrowDown: leaveSearch, Escape: () => list.focus() };

function keysFor(target) {
  if (target.matches("input")) return SEARCH_KEYS;
  if (target.matches("select")) return {};
  if (target.matches("button, a")) return { ...KEYS, ...LIST_KEYS };
  return detail.contains(target) ? KEYS : { ...KEYS, ...LIST_KEYS, Enter: () => detail.focus() };
}

document.onkeydown = (press) => {
  const action = keysFor(press.target)[press.key.length > 1 ? press.key : press.key.toLowerCase()];
  if (!action || press.ctrlKey || press.metaKey || press.altKey) return;
  press.preventDefault();
  action();
};

const DATE = { dateStyle: "medium", timeStyle: "short", hourCycle: "h23" };
byId("date").textContent = new Date(started * 1000).toLocaleString("en", DATE);
byId("date").append(` ${zone(started)}`);
document.querySelector(".zone").textContent = zone(started);
byId("theme").onclick = switchTheme;
byId("zoom-in").onclick = KEYS["+"];
byId("zoom-out").onclick = KEYS["-"];
byId("zoom-chosen").onclick = zoomToChosen;
byId("zoom-fit").onclick = KEYS[0];
matchMedia("(prefers-color-scheme: dark)").onchange = changed;
new ResizeObserver(changed).observe(list);
wireLanes(follow);
wireList(choose);

function arrive() {
  readAddress();
  filterList();
  showPanel(history.state);
}

window.onpopstate = arrive;
arrive();
