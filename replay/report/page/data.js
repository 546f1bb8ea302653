// The session. Lines are read at once; details stay compressed until they are asked for.
// An event's *place* is its index in the columns, which is not its number if some were lost.

const { started, lanes, events, lives, boxSize } = JSON.parse(byId("data").textContent);
const eventCount = events.seq.length;
const openBoxes = new Map();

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

async function unpack(shelf, index) {
  const id = `${shelf}-${Math.floor(index / boxSize)}`;
  if (!openBoxes.has(id)) {
    const bytes = Uint8Array.from(atob(byId(id).textContent), (byte) => byte.charCodeAt(0));
    const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
    openBoxes.set(id, new Response(stream).json());
  }
  return (await openBoxes.get(id))[index % boxSize];
}

async function eventAt(place) {
  return { place, seq: events.seq[place], related: [], ...(await unpack("event", place)) };
}

const eventsNumbered = (numbers) => Promise.all(numbers.map((number) => eventAt(placeOf(number))));
