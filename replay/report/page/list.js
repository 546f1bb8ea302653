// The list below the lanes: diagnostics with their lives, or events. Only rows in sight exist.

// As shares of a track: no life is drawn finer, and no dots closer.
const GRAIN = 1 / 400;
const DOT_SPACING = 1 / 20;

const list = byId("list");
const groupButtons = document.querySelectorAll("[data-group]");
const longest = events.took.reduce((most, ms) => Math.max(most, ms), 1);
let listed = [];
let latestFilter = null;

const isFile = (index) => lives[index].severity === "File";
const groupOf = (index) => (isFile(index) ? "file-" : "") + lives[index].verdict;

const LISTS = {
  lives: {
    count: lives.length,
    everything: "Any severity",
    sortOf: (index) => lives[index].severity,
    nounOf: (index) => (isFile(index) ? "unchecked file" : "diagnostic"),
    passes: (index) => !view.groups.size || view.groups.has(groupOf(index)),
    search: searchLives,
    cells: (index) => lifeCells(lives[index]),
  },
  events: {
    count: eventCount,
    everything: "Any kind",
    sortOf: (place) => events.kind[place],
    nounOf: () => "event",
    passes: () => true,
    search: searchEvents,
    cells: (place) => [
      h("span.number", {}, `#${events.seq[place]}`),
      h("span.time", {}, clock(timeOf(place))),
      h("span.kind", {}, events.kind[place]),
      h("span.words", { title: events.summary[place] }, events.summary[place]),
      durationCell(events.took[place]),
    ],
  },
};

const rowHeight = () => parseFloat(getComputedStyle(list).getPropertyValue("--row-height"));

/** The bar grows with the square root, so that one very slow request does not flatten the rest. */
function durationCell(ms) {
  if (ms === null) return h("span.took");
  const style = { width: `${100 * Math.sqrt(ms / longest)}%` };
  return h("span.took", {}, h("span.gauge", {}, h("i", { style })), duration(ms));
}

function lifeCells(life) {
  const severity = h("i.severity", { data: { severity: life.severity }, title: life.severity });
  const place = h("b", {}, h("bdi", { dir: "ltr" }, life.place));
  const heading = h("div", {}, severity, place, badge(life.verdict));
  return [
    h("div.label", { title: life.subject }, heading, h("div.words", {}, life.subject)),
    h("div.track", {}, lifeLine(life)),
  ];
}

/** A stretch for each verdict, a dot for each delivery, and a tick once the server drops it. */
function lifeLine({ marks, over }) {
  const percent = (share) => `${100 * share}%`;
  const starts = marks.map(([number]) => across(placeOf(number)));
  const end = over ? starts.at(-1) : across(eventCount - 1);
  const parts = [];
  let [drawnTo, dottedTo] = [-Infinity, -Infinity];
  marks.forEach(([, verdict], n) => {
    const [left, right] = [starts[n], Math.min(starts[n + 1] ?? end, 1)];
    if (right < 0 || left > 1) return;
    const data = { verdict };
    if (right - Math.max(drawnTo, starts[0]) > GRAIN) {
      const from = Math.max(drawnTo, starts[0], 0);
      const style = { left: percent(from), width: percent(right - from) };
      parts.push(h("i.stretch", { data, style, title: verdict }));
      drawnTo = right;
    }
    const isLast = over && n === marks.length - 1;
    if (left >= 0 && (isLast || (verdict === "injected" && left - dottedTo > DOT_SPACING))) {
      const shape = verdict === "resolved" ? "i.dot.gone" : "i.dot";
      parts.push(h(shape, { data, style: { left: percent(left) }, title: verdict }));
      dottedTo = left;
    }
  });
  return parts;
}

/** Makes the controls and the rows follow `view`. */
async function filterList() {
  const { count, sortOf, passes, search, everything } = LISTS[view.list];
  const all = [...Array(count).keys()];
  if (list.dataset.list !== view.list) {
    const options = [...new Set(all.map(sortOf))].sort().map((sort) => new Option(sort));
    byId("sort-of").replaceChildren(new Option(everything, ""), ...options);
    [list.dataset.list, listed] = [view.list, []];
  }
  showControls();

  const filter = (latestFilter = {});
  const terms = view.search.toLowerCase().split(/\s+/).filter(Boolean);
  const isFound = terms.length ? await search(terms, () => filter === latestFilter) : () => true;
  if (filter !== latestFilter) return;
  listed = all.filter((n) => passes(n) && (!view.only || sortOf(n) === view.only) && isFound(n));
  if (view.list === "events" && view.slowestFirst) {
    listed.sort((a, b) => (events.took[b] ?? -1) - (events.took[a] ?? -1));
  }
  byId("count").textContent = countOf(all);
  sizeRows();
  list.scrollTop = 0;
  if (!view.slowestFirst) scrollToChosen();
  changed();
}

function showControls() {
  if (byId("search").value !== view.search) byId("search").value = view.search;
  byId("sort-of").value = view.only;
  if (byId("sort-of").selectedIndex < 0) byId("sort-of").value = view.only = "";
  byId("by-duration").ariaPressed = view.slowestFirst;
  byId("by-duration").hidden = view.list !== "events";
  byId("count").textContent = "Searching…";
  for (const name of Object.keys(LISTS)) byId(`show-${name}`).ariaPressed = name === view.list;
  for (const button of groupButtons) button.ariaPressed = view.groups.has(button.dataset.group);
}

/** Diagnostics and files are counted apart, as in the summary. */
function countOf(all) {
  const { nounOf } = LISTS[view.list];
  const shown = Map.groupBy(listed, nounOf);
  const parts = [...Map.groupBy(all, nounOf)].sort().map(([noun, rows]) => {
    const share = `${(shown.get(noun)?.length ?? 0).toLocaleString("en")} of `;
    return (listed.length < all.length ? share : "") + counted(rows.length, noun);
  });
  return parts.join(", ");
}

const chosenRow = () => listed.indexOf(view.chosen[view.list]);
const sizeRows = () => (byId("rows").style.height = `${listed.length * rowHeight()}px`);

function scrollToChosen() {
  const top = chosenRow() * rowHeight();
  if (top >= 0) list.scrollTop = clamp(list.scrollTop, top + rowHeight() - list.clientHeight, top);
}

function paintList() {
  const [{ cells }, height] = [LISTS[view.list], rowHeight()];
  sizeRows();
  const first = Math.floor(list.scrollTop / height);
  const inSight = listed.slice(first, first + Math.ceil(list.clientHeight / height) + 1);
  const chosen = chosenRow();
  const rows = inSight.map((index, n) => {
    const style = { top: `${(first + n) * height}px` };
    const ariaSelected = first + n === chosen;
    const row = { id: `row-${first + n}`, role: "option", ariaSelected, data: { index }, style };
    return h("div.row", row, cells(index));
  });
  byId("rows").replaceChildren(...(rows.length ? rows : [h("p.empty", {}, "Nothing to show.")]));
  list.setAttribute("aria-activedescendant", chosen < 0 ? "" : `row-${chosen}`);
}

function showList(name) {
  if (name !== view.list) Object.assign(view, { list: name, only: "" });
  return refilter();
}

/** After the reader changed what is listed. Typing is one `gesture`, however many keys it takes. */
function refilter(changes = {}, gesture = null) {
  Object.assign(view, changes);
  remember(gesture);
  return filterList();
}

let typed = Promise.resolve();

function wireList(choose) {
  list.onscroll = changed;
  list.onclick = ({ target }) => {
    const row = target.closest(".row");
    if (row) choose(Number(row.dataset.index));
  };
  byId("search").oninput = ({ target }) => (typed = refilter({ search: target.value }, "typing"));
  byId("sort-of").onchange = ({ target }) => refilter({ only: target.value });
  byId("by-duration").onclick = () => refilter({ slowestFirst: !view.slowestFirst });
  for (const name of Object.keys(LISTS)) byId(`show-${name}`).onclick = () => showList(name);
  for (const button of groupButtons) {
    button.onclick = () => {
      if (!view.groups.delete(button.dataset.group)) view.groups.add(button.dataset.group);
      showList("lives");
    };
  }
  painters.push(paintList);
}
