// A part of the page that follows an address of the API, and is redrawn only when the answer changes.

import { element } from "./elements.js";

export async function api(path) {
  const response = await fetch(`api/${path}`);
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

export function live(path, draw) {
  const node = element("div", { "data-live": "" });
  let shown;
  node.refresh = async () => {
    const asked = path();
    const answer = await api(asked);
    const state = asked + JSON.stringify(answer);
    if (state === shown || asked !== path() || node.isHeld) return;
    const content = element("div", {}, draw(answer));
    // The old pictures stay until the new ones are ready.
    await Promise.allSettled([...content.querySelectorAll("img")].map((picture) => picture.decode()));
    if (asked !== path()) return;
    shown = state;
    node.replaceChildren(content);
  };
  return node;
}
