// The list below the lanes: diagnostics with their lives, or events. Only rows in sight exist.

// As shares of a track: no life is drawn finer, and no dots closer.
const GRAIN = 1 / 400;
const DOT_SPACING = 1 / 20;

const list = byId("list");
const chosenVerdicts = new Set();
let listed = [];

const LISTS = {
  lives: {
    count: lives.length,
    rowHeight: 46,
    everything: "Any severity",
    sortOf: (index) => lives[index].severity,
    passes: (index) => !chosenVerdicts.size || chosenVerdicts.has(lives[index].verdict),
    words: (index) => {
      const { place, severity, subject, marks } = lives[index];
      return [place, severity, subject, ...new Set(marks.map(([, verdict]) => verdict))].join(" ");
    },
    cells: (index) => lifeCells(lives[index]),
  },
  events: {
    count: eventCount,
    rowHeight: 26,
    everything: "Any kind",
    sortOf: (place) => events.kind[place],
    passes: () => true,
    words: (place) => `#${events.seq[place]} ${events.kind[place]} ${events.summary[place]}`,
    cells: (place) => [
      h("span.number", {}, `#${events.seq[place]}`),
      h("span.time", {}, clock(timeOf(place))),
      h("span.kind", {}, events.kind[place]),
      h("span.words", {}, events.summary[place]),
    ],
  },
};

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

function showList(name) {
  view.list = list.dataset.list = name;
  const { count, sortOf, everything } = LISTS[name];
  const sorts = new Set(Array.from({ length: count }, (_, index) => sortOf(index)));
  const options = [...sorts].sort().map((sort) => new Option(sort));
  byId("sort-of").replaceChildren(new Option(everything, ""), ...options);
  for (const each of Object.keys(LISTS)) byId(`show-${each}`).ariaPressed = each === name;
  filterList();
}

function filterList() {
  const { count, sortOf, passes, words, rowHeight } = LISTS[view.list];
  const sort = byId("sort-of").value;
  const terms = byId("search").value.toLowerCase().split(/\s+/).filter(Boolean);
  const says = (text) => terms.every((term) => text.includes(term));
  listed = [...Array(count).keys()].filter(
    (index) =>
      passes(index) &&
      (!sort || sortOf(index) === sort) &&
      (!terms.length || says(words(index).toLowerCase())),
  );
  const share = listed.length < count ? `${listed.length.toLocaleString("en")} of ` : "";
  byId("count").textContent = share + count.toLocaleString("en");
  byId("rows").style.height = `${listed.length * rowHeight}px`;
  list.scrollTop = 0;
  changed();
}

const chosenRow = () => (view.chosen?.list === view.list ? listed.indexOf(view.chosen.index) : -1);

function scrollToChosen() {
  const { rowHeight } = LISTS[view.list];
  const top = chosenRow() * rowHeight;
  if (top >= 0) list.scrollTop = clamp(list.scrollTop, top + rowHeight - list.clientHeight, top);
}

function paintList() {
  const { rowHeight, cells } = LISTS[view.list];
  const first = Math.floor(list.scrollTop / rowHeight);
  const inSight = listed.slice(first, first + Math.ceil(list.clientHeight / rowHeight) + 1);
  const chosen = chosenRow();
  const rows = inSight.map((index, n) => {
    const style = { top: `${(first + n) * rowHeight}px`, height: `${rowHeight}px` };
    const ariaSelected = first + n === chosen;
    const row = { id: `row-${first + n}`, role: "option", ariaSelected, data: { index }, style };
    return h("div.row", row, cells(index));
  });
  byId("rows").replaceChildren(...(rows.length ? rows : [h("p.empty", {}, "Nothing to show.")]));
  list.setAttribute("aria-activedescendant", chosen < 0 ? "" : `row-${chosen}`);
}

function wireList(choose) {
  list.onscroll = changed;
  list.onclick = ({ target }) => {
    const row = target.closest(".row");
    if (row) choose(view.list, Number(row.dataset.index));
  };
  byId("search").oninput = byId("sort-of").onchange = filterList;
  for (const name of Object.keys(LISTS)) byId(`show-${name}`).onclick = () => showList(name);
  for (const button of byId("outcomes").querySelectorAll("button")) {
    button.onclick = () => {
      const { verdict } = button.dataset;
      if (!chosenVerdicts.delete(verdict)) chosenVerdicts.add(verdict);
      button.ariaPressed = chosenVerdicts.has(verdict);
      if (view.list === "lives") filterList();
      else showList("lives");
    };
  }
  painters.push(paintList);
}
