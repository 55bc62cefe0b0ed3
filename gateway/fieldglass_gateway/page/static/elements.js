// Everything is built from nodes and text, never from markup, so a sensor's name stays a name.

const SVG_TAGS = new Set(["svg", "path", "line", "circle", "rect", "text", "title"]);

export function element(tag, attributes = {}, ...children) {
  const node = SVG_TAGS.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node[name] = value;
    else node.setAttribute(name, value);
  }
  node.append(...children.flat().filter((child) => child || child === 0));
  return node;
}

export const quiet = (...children) => element("p", { class: "quiet" }, ...children);
export const heading = (title, ...tools) => element("div", { class: "heading" }, element("h2", {}, title), ...tools);
export const badge = (text, tone = "") => element("span", { class: `badge ${tone}` }, text);
export const grid = (kind, cards, none) => (cards.length ? element("div", { class: kind }, cards) : quiet(none));

export function facts(pairs) {
  const known = pairs.filter(([, value]) => value !== undefined && value !== null);
  return element("dl", {}, known.map(([name, value]) => element("div", {}, element("dt", {}, name), element("dd", {}, value))));
}

export const number = (value, digits = 6) => value?.toLocaleString("en", { maximumSignificantDigits: digits });
export const count = (value) => value?.toLocaleString("en", { maximumFractionDigits: 0 });
export const percent = (share) => `${Math.round(100 * share)}%`;
export const words = (name) => name.replace(/[-_]/g, " ");
export const utc = (time) => `${time.slice(0, 10)} ${time.slice(11, 19)} UTC`;
