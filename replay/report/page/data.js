// The session. Lines are read at once; details stay compressed until they are asked for.
// An event's *place* is its index in the columns, which is not its number if some were lost.

const session = JSON.parse(byId("data").textContent);
const { started, lanes, lives, chunkSize } = session;
const events = JSON.parse(await readChunk(byId("columns-0")));
// The numbers of the answers that no client confirmed.
const unheard = new Set(session.unheard);
const eventCount = events.seq.length;
const openChunks = new Map();

/** The first index whose value is at least `value`, or the last index. */
function bisect(sorted, value) {
  let [low, high] = [0, sorted.length - 1];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (sorted[middle] < value) low = middle + 1;
    else high = middle;
  }
  return low;
}

const placeOf = (number) => bisect(events.seq, number);
const timeOf = (place) => started + events.ms[place] / 1000;

/** A chunk's items, as JSON with one on each line. */
function readChunk(chunk) {
  const encoded = atob(chunk.textContent);
  const bytes = new Uint8Array(encoded.length);
  for (let n = 0; n < bytes.length; n++) bytes[n] = encoded.charCodeAt(n);
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Response(stream).text();
}

async function unpack(section, index) {
  const id = `${section}-${Math.floor(index / chunkSize)}`;
  if (!openChunks.has(id)) openChunks.set(id, readChunk(byId(id)).then((text) => text.split("\n")));
  return (await openChunks.get(id))[index % chunkSize];
}

// In a raw event, this stands for a long string that is in the section of texts.
const SHARED_TEXT = /\{"\\u0000":(\d+)\}/g;

async function rawEventAt(place) {
  const line = await unpack("raw", place);
  const indexes = [...line.matchAll(SHARED_TEXT)].map(([, index]) => Number(index));
  const texts = await Promise.all(indexes.map((index) => unpack("text", index)));
  return JSON.parse(line.replace(SHARED_TEXT, () => texts.shift()));
}

async function eventAt(place) {
  const [raw, detail] = await Promise.all([rawEventAt(place), unpack("event", place)]);
  return { place, seq: events.seq[place], raw, related: [], ...JSON.parse(detail) };
}

const eventsNumbered = (numbers) => Promise.all(numbers.map((number) => eventAt(placeOf(number))));
