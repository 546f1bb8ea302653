// Searching. Each function takes lower-case terms, and gives a test of whether a row has them all.

const verdictNames = new Set(lives.map((life) => life.verdict));

/** A verdict's name finds the rows that the summary counts under it, and no others. */
function searchLives(terms) {
  return (index) => {
    const { place, severity, subject, verdict } = lives[index];
    const words = `${place} ${severity} ${subject} ${verdict}`.toLowerCase();
    const has = (term) => (verdictNames.has(term) ? term === verdict : words.includes(term));
    return terms.every(has);
  };
}

/** Each item of a section in lower case, for as long as it is wanted. No chunk is kept open. */
async function scan(section, isWanted, visit) {
  for (let number = 0; byId(`${section}-${number}`) && isWanted(); number++) {
    const lines = (await readChunk(byId(`${section}-${number}`))).toLowerCase().split("\n");
    lines.forEach((line, n) => visit(line, number * chunkSize + n));
  }
}

/** Covers an event's line and all of its JSON, in which a term may stand escaped. */
async function searchEvents(terms, isWanted) {
  const spellings = terms.map((term) => [...new Set([term, JSON.stringify(term).slice(1, -1)])]);
  const termsIn = (text) => spellings.map((each) => each.some((term) => text.includes(term)));
  const inTexts = [];
  await scan("text", isWanted, (text) => inTexts.push(termsIn(text)));

  const found = new Set();
  await scan("raw", isWanted, (json, place) => {
    const parts = [];
    const rest = json.replace(SHARED_TEXT, (_, index) => parts.push(inTexts[index]) && "");
    parts.push(termsIn(`#${events.seq[place]} ${events.summary[place].toLowerCase()} ${rest}`));
    if (terms.every((_, n) => parts.some((has) => has[n]))) found.add(place);
  });
  return (place) => found.has(place);
}
