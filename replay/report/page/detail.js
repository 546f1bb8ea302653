// The panel: why, the edit's diff, the exact text that the model saw, and the raw messages.

const section = (title, parts) => h("section", {}, h("h3", {}, title), parts);

/** Each returns the panel's content, and the events behind it. */
const DETAILS = {
  async lives(index, choose) {
    const life = lives[index];
    const why = await unpack("life", index);
    const behind = await withChanges(await eventsNumbered(why.related));
    const omitted = `${why.omitted} more decisions: \`lsptape why --all\` shows them.`;
    const content = [
      h("div.heading", {}, h("b", {}, life.place), badge(life.verdict)),
      h("h2.answer", {}, why.answer),
      h("p.subject", {}, `${life.severity === "File" ? "" : life.severity} ${life.subject}`),
      why.code.length > 0 && !isInADiff(why.code, behind) && codeRows(why.code),
      why.next_step && h("p.next", {}, prose(why.next_step)),
      ...diffsAndAnswers(behind),
      section("Why", [
        h("ol.chain", {}, why.chain.map((step) => chainStep(step, choose))),
        why.omitted > 0 && h("p.note", {}, prose(omitted)),
      ]),
      section("Raw events", behind.map((event) => rawEvent(event, false))),
    ];
    return [content, behind];
  },

  async events(place) {
    const event = await eventAt(place);
    const behind = await withChanges([event, ...(await eventsNumbered(event.related))]);
    const when = `#${event.seq} at ${clock(timeOf(place))}`;
    const content = [
      h("div.heading", {}, h("b", {}, when), badge(event.raw.verdict ?? event.raw.kind)),
      h("h2.answer", {}, events.summary[place]),
      ...diffsAndAnswers(behind),
      section("Raw events", behind.map((each) => rawEvent(each, each.seq === event.seq))),
    ];
    return [content, behind];
  },
};

/** An edit brings the changes on disk that it reported. */
async function withChanges(found) {
  const edits = found.filter((event) => event.raw.kind === "edit");
  const related = await eventsNumbered(edits.flatMap((edit) => edit.related));
  const all = [...found, ...related.filter((event) => event.raw.kind === "seen")];
  const distinct = new Map(all.map((event) => [event.seq, event]));
  return [...distinct.values()].sort((a, b) => a.seq - b.seq);
}

function isInADiff(code, behind) {
  const [, line, text] = code.find(([mark]) => mark === ">") ?? [];
  return behind.some((event) => event.diff?.some((row) => row[1] === line && row[2] === text));
}

/** In the order in which they happened: the edit, what the model saw, the edit that mended it. */
function diffsAndAnswers(behind) {
  return behind.map(({ seq, raw, diff }) => {
    const titled = (title, words, part) => section([title, h("i", {}, `#${seq} ${words}`)], [part]);
    if (raw.kind === "seen") {
      const isFirst = h("p.note", {}, "This is its first text on the tape, so there is no diff.");
      return titled("The change", raw.path ?? "", diff ? codeRows(diff) : isFirst);
    }
    const how = raw.kind === "offered" && raw.text && CHANNELS[raw.channel];
    return how && titled("What the model saw", how, h("pre.said", {}, raw.text));
  });
}

const CHANNELS = { edit: "with the edit", turn: "at a turn", query: "as the tool's answer" };

function chainStep([numbers, at, label, text], choose) {
  const onclick = () => choose("events", placeOf(numbers[0]));
  return h(
    "li",
    { data: { verdict: label } },
    h("b", {}, label),
    h("span", {}, text),
    h("button.link", { onclick, title: `Open this event, from ${clock(at)}` }, `#${numbers[0]}`),
  );
}

function codeRows(rows) {
  const row = ([mark, number, text]) =>
    h("div", { data: { mark } }, h("i", {}, String(number ?? "")), h("i", {}, mark), text);
  return h("pre.code", {}, rows.map(row));
}

function rawEvent({ place, seq, raw }, open) {
  const summary = h("summary", {}, h("i", {}, `#${seq} ${raw.kind}`), events.summary[place]);
  return h("details", { open }, summary, h("pre", {}, JSON.stringify(raw, null, 2)));
}
