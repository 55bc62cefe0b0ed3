// Everything is built from nodes and text, never from markup, so a sensor's name stays a name.

const SVG_TAGS = new Set(["svg", "path", "line", "circle", "title"]);

export function element(tag, attributes = {}, ...children) {
  const node = SVG_TAGS.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

export const number = (value) => value?.toLocaleString("en", { maximumSignificantDigits: 6 }) ?? "";
export const utc = (time) => `${time.slice(0, 10)} ${time.slice(11, 19)} UTC`;
