// The panel: why, the changes that broke and mended, what the model saw, and the raw events.

const section = (title, parts) => h("section", {}, h("h3", {}, title), parts);

const MAX_LINKS = 20;
const CHANNELS = { edit: "with the edit", turn: "at a turn", query: "as the tool's answer" };
const EFFECTS = {
  broke: { sure: "broke", likely: "most likely broke", possible: "may have broken" },
  mended: { sure: "mended", likely: "most likely mended", possible: "may have mended" },
};
const effectOf = ([, effect, certainty]) => EFFECTS[effect][certainty];

/** Each returns the panel's content, and the events behind it. */
const DETAILS = {
  async lives(index) {
    const life = lives[index];
    const why = JSON.parse(await unpack("life", index));
    const changes = await eventsNumbered(why.causes.map(([seq]) => seq));
    const behind = inOrder([...changes, ...(await eventsNumbered(why.related))]);
    const causes = (effect) =>
      why.causes.map((c, n) => c[1] === effect && change(changes[n], `${effectOf(c)} it`));
    const repeats = life.marks.filter(([, verdict]) => verdict === "injected").slice(1);
    const omitted = `${counted(why.omitted, "more decision")}: \`lsptape why --all\` shows each.`;
    const content = [
      h("div.heading", {}, h("b", {}, life.place), badge(life.verdict)),
      h("h2.answer", {}, why.answer),
      h("p.subject", {}, `${life.severity === "File" ? "" : life.severity} ${life.subject}`),
      why.code.length > 0 && !isInADiff(why.code, changes) && codeRows(why.code),
      why.next_step && h("p.next", {}, prose(why.next_step)),
      ...causes("broke"),
      why.offer && answerText(await eventAt(placeOf(why.offer))),
      repeats.length > 0 && section("Told again", [links(repeats, ([seq]) => eventLink(seq))]),
      ...causes("mended"),
      section("Why", [
        h("ol.chain", {}, why.chain.map(chainStep)),
        why.omitted > 0 && h("p.note", {}, prose(omitted)),
      ]),
      section("Raw events", behind.map((event) => rawEvent(event, false))),
    ];
    return [content, behind];
  },

  async events(place) {
    const event = await eventAt(place);
    const behind = inOrder([event, ...(await eventsNumbered(event.related))]);
    const [at, took] = [timeOf(place), events.took[place]];
    const when = `#${event.seq} at ${clock(at)} ${zone(at)}`;
    const isCall = ["edit", "turn", "query"].includes(event.raw.kind);
    const content = [
      h("div.heading", {}, h("b", {}, when), badge(event.raw.verdict ?? event.raw.kind)),
      h("h2.answer", {}, events.summary[place]),
      took !== null && h("p.subject", {}, `It took ${duration(took)}.`),
      ...(isCall ? behind : [event]).map((each) => newText(each) || answerText(each)),
      section("Raw events", behind.map((each) => rawEvent(each, each.seq === event.seq))),
    ];
    return [content, behind];
  },
};

function inOrder(found) {
  const distinct = new Map(found.map((event) => [event.seq, event]));
  return [...distinct.values()].sort((a, b) => a.seq - b.seq);
}

function isInADiff(code, changes) {
  const [, line, text] = code.find(([mark]) => mark === ">") ?? [];
  return changes.some(({ diff }) => diff.some((row) => row[1] === line && row[2] === text));
}

const titled = (title, words, ...parts) => section([title, h("i", {}, words)], parts);

const change = ({ seq, raw, diff }, effect, ...more) =>
  titled(`This change ${effect}`, `#${seq} ${raw.path}`, codeRows(diff), ...more);

/** A file's new text, with all that it broke and mended; nothing for any other event. */
function newText(event) {
  if (event.raw.kind !== "seen") return null;
  if (!event.diff) return h("p.note", {}, `The tape shows no change of ${event.raw.path} here.`);
  const groups = [...Map.groupBy(event.effects, ([, cause]) => effectOf(cause))].sort();
  const effect = groups.map(([words, rows]) => `${words} ${rows.length}`).join(", ");
  const toLife = ([index]) => link(lives[index].place, () => follow("lives", index));
  const lists = groups.map(([words, rows]) => links(rows, toLife, `It ${words}: `));
  return change(event, effect || "broke and mended nothing that was found", ...lists);
}

/** The exact text of an answer for the model; nothing for any other event. */
function answerText({ seq, raw }) {
  const how = raw.kind === "offered" && raw.text && CHANNELS[raw.channel];
  const title = unheard.has(seq) ? "Offered, but never confirmed" : "What the model saw";
  return how && titled(title, `#${seq} ${how}`, h("pre.said", {}, raw.text));
}

const link = (words, onclick, title = "") => h("button.link", { onclick, title }, words);

function eventLink(seq) {
  const place = placeOf(seq);
  const title = `Open this event, from ${clock(timeOf(place))} ${zone(timeOf(place))}`;
  return link(`#${seq}`, () => follow("events", place), title);
}

function links(items, linkTo, opening = "") {
  const rest = items.length > MAX_LINKS && `and ${items.length - MAX_LINKS} more`;
  return h("p.links", {}, opening, items.slice(0, MAX_LINKS).map(linkTo), rest);
}

const chainStep = ([[seq], , label, text]) =>
  h("li", { data: { verdict: label } }, h("b", {}, label), h("span", {}, text), eventLink(seq));

function codeRows(rows) {
  const row = ([mark, number, text]) =>
    h("div", { data: { mark } }, h("i", {}, String(number ?? "")), h("i", {}, mark), text);
  return h("pre.code", {}, rows.map(row));
}

/** Its JSON is laid out only once it is opened, as it may hold a whole file. */
function rawEvent({ place, seq, raw }, open) {
  const summary = h("summary", {}, h("i", {}, `#${seq} ${raw.kind}`), events.summary[place]);
  const json = h("pre.raw");
  const ontoggle = () => (json.textContent ||= JSON.stringify(raw, null, 2));
  if (open) ontoggle();
  return h("details", { open, ontoggle }, summary, json);
}
