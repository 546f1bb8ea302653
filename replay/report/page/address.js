// The address holds what is chosen and listed, so that a link, a reload and Back bring it again.

// Browsers refuse to change the address many times a second, as a held key would.
const ADDRESS_DELAY_MS = 100;

let latestGesture = null;
let unwritten = null;

function address() {
  const { list, chosen, panel, search, only, groups, slowestFirst } = view;
  const parts = {
    list: list === "events" ? "events" : "diagnostics",
    diagnostic: chosen.lives !== null && chosen.lives + 1,
    event: chosen.events !== null && events.seq[chosen.events],
    open: panel !== list && (panel === "events" ? "event" : "diagnostic"),
    search,
    only,
    verdicts: [...groups].join(" "),
    sort: slowestFirst && "duration",
  };
  return `#${new URLSearchParams(Object.entries(parts).filter(([, value]) => value))}`;
}

/** Makes `view` follow the address. What that lacks, or has wrong, is as when the page opens. */
function readAddress() {
  [latestGesture, unwritten] = [null, null];
  const given = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  const [life, place] = [Number(given.diagnostic) - 1, placeOf(Number(given.event))];
  const chosen = {
    lives: lives[life] ? life : null,
    events: events.seq[place] === Number(given.event) ? place : null,
  };
  const list = given.list === "events" || !lives.length ? "events" : "lives";
  const panel = { event: "events", diagnostic: lives.length && "lives" }[given.open] || list;
  chosen[panel] ??= panel === "lives" ? mostTelling() : 0;
  const groups = new Set(given.verdicts?.split(" "));
  const [search, only, slowestFirst] = [given.search ?? "", given.only ?? "", "sort" in given];
  Object.assign(view, { list, chosen, panel, search, only, groups, slowestFirst });
}

/** What a reader most likely came for: an error that the agent never heard of. */
function mostTelling() {
  const errors = [...lives.keys()].filter((index) => lives[index].severity === "Error");
  const untold = errors.find((index) => lives[index].verdict !== "injected" && !lives[index].over);
  return untold ?? errors[0] ?? 0;
}

/** Adds `view` to the browser's history. All steps of one `gesture` make one entry. */
function remember(gesture = null) {
  if (gesture && gesture === latestGesture) {
    if (unwritten === null) setTimeout(writeAddress, ADDRESS_DELAY_MS);
    unwritten = address();
    return;
  }
  writeAddress();
  latestGesture = gesture;
  if (address() !== location.hash) history.pushState(null, "", address());
}

function writeAddress() {
  if (unwritten !== null) history.replaceState(null, "", unwritten);
  unwritten = null;
}

/** Keeps the panel's scroll and focus with the current entry, for when Back returns to it. */
function notePlace(place) {
  writeAddress();
  history.replaceState(place, "");
}
