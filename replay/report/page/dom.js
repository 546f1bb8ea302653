// Making elements. Text from the tape only ever becomes a text node, never markup.

const byId = (id) => document.getElementById(id);

/** `h("b.place", {title: "…"}, "text", child)`. Children that are false or empty are left out. */
function h(name, properties = {}, ...children) {
  const [tag, ...classes] = name.split(".");
  const { data = {}, style = {}, ...rest } = properties;
  const element = Object.assign(document.createElement(tag), rest);
  element.classList.add(...classes);
  Object.assign(element.dataset, data);
  Object.assign(element.style, style);
  element.append(...children.flat().filter(Boolean));
  return element;
}

const badge = (verdict) => h("span.badge", { data: { verdict } }, verdict);

/** Prose in which `backticks` mark commands. */
const prose = (text) => text.split("`").map((part, n) => (n % 2 ? h("code", {}, part) : part));

/** The name of the reader's time zone at that moment. */
function zone(seconds) {
  const format = new Intl.DateTimeFormat("en", { timeZoneName: "short" });
  return format.formatToParts(seconds * 1000).find(({ type }) => type === "timeZoneName").value;
}

const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

const duration = (ms) =>
  ms < 999.5 ? `${ms.toFixed(ms < 10 ? 1 : 0)} ms` : `${(ms / 1000).toFixed(1)} s`;

function clock(seconds, withMilliseconds = true) {
  const date = new Date(Math.round(seconds * 1000));
  const fraction = `.${String(date.getMilliseconds()).padStart(3, "0")}`;
  return date.toTimeString().slice(0, 8) + (withMilliseconds ? fraction : "");
}
