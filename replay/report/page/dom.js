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

function clock(seconds, withMilliseconds = true) {
  const date = new Date(Math.round(seconds * 1000));
  const fraction = `.${String(date.getMilliseconds()).padStart(3, "0")}`;
  return date.toTimeString().slice(0, 8) + (withMilliseconds ? fraction : "");
}
