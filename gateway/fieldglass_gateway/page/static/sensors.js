import { chart, legend } from "./chart.js";
import { badge, count, element, grid, heading, number, quiet, utc, words } from "./elements.js";
import { live } from "./live.js";

const PAGE = 24;
const HOUR = 3_600_000;
const SPANS = { "10 min": HOUR / 6, Hour: HOUR, Day: 24 * HOUR, Week: 168 * HOUR, Month: 744 * HOUR, All: Infinity };

function sensorCard({ id, name, state, value, time, readings }) {
  return element(
    "a",
    { class: "card", href: `#sensors/${id}` },
    element("h3", {}, name),
    element("p", { class: "value" }, number(value), state !== "ok" && badge(words(state), "warn")),
    chart({ readings }),
    quiet(utc(time)),
  );
}

export const sensorCards = (most) =>
  live(() => `sensors?limit=${most}`, ({ sensors }) => grid("cards", sensors.map(sensorCard), "No reading has arrived yet."));

export function sensorsView() {
  let offset = 0;
  const turnTo = (first) => () => {
    offset = first;
    cards.refresh();
  };
  const search = element("input", { id: "search", class: "end", type: "search", placeholder: "Find a sensor", "aria-label": "Find a sensor", oninput: turnTo(0) });
  const cards = live(
    () => `sensors?${new URLSearchParams({ q: search.value, offset, limit: PAGE })}`,
    ({ total, sensors }) => [
      grid("cards", sensors.map(sensorCard), search.value ? "No sensor has that name." : "No reading has arrived yet."),
      total > PAGE &&
        element(
          "p",
          { class: "heading quiet" },
          `${count(offset + 1)} to ${count(offset + sensors.length)} of ${count(total)}`,
          offset > 0 && element("button", { onclick: turnTo(offset - PAGE) }, "Previous"),
          offset + PAGE < total && element("button", { onclick: turnTo(offset + PAGE) }, "Next"),
        ),
    ],
  );
  return [heading("Sensors", legend(), search), cards];
}

function zoomable(picture, part, zoomTo) {
  const across = (event) => ((event.clientX - picture.getBoundingClientRect().left) / picture.clientWidth) * picture.viewBox.baseVal.width;
  const choice = element("rect", { class: "choice", y: 0, height: "100%" });
  let start;
  const edges = (event) => [start, across(event)].sort((a, b) => a - b);
  picture.onpointerdown = (event) => {
    [start, part.isHeld] = [across(event), true];
    picture.setPointerCapture(event.pointerId);
  };
  picture.onpointermove = (event) => {
    if (!part.isHeld) return;
    const [left, right] = edges(event);
    choice.setAttribute("x", left);
    choice.setAttribute("width", right - left);
    picture.append(choice);
  };
  picture.onpointerup = picture.onpointercancel = (event) => {
    const [left, right] = edges(event);
    part.isHeld = false;
    choice.remove();
    if (event.type === "pointerup" && right - left > 8) zoomTo(picture.timeAt(left), picture.timeAt(right));
  };
  return picture;
}

export function sensorView(id) {
  let span = {};
  const zoomTo = (from, to) => {
    const ends = Object.entries({ from, to }).filter(([, time]) => Number.isFinite(time));
    span = Object.fromEntries(ends.map(([end, time]) => [end, new Date(time).toISOString()]));
    part.refresh();
  };
  const part = live(
    () => `sensors/${id}?${new URLSearchParams(span)}`,
    (sensor) => {
      const buttons = Object.entries(SPANS).map(([name, length]) =>
        element("button", { onclick: () => zoomTo(Date.parse(sensor.time) - length) }, name),
      );
      const file = { class: "end", href: `api/sensors/${id}.csv?${new URLSearchParams({ ...span, details: 1 })}`, download: `${sensor.name}.csv` };
      const picture = chart(sensor, { width: Math.max(part.clientWidth - 26, 280), height: 340, hasAxes: true });
      const kind = sensor.summary.length ? "Means, with the lowest and highest." : `${count(sensor.readings.length)} readings.`;
      return [
        heading(sensor.name, legend()),
        element(
          "article",
          {},
          element("div", { class: "heading" }, buttons, element("a", file, "Save as CSV")),
          zoomable(picture, part, zoomTo),
          quiet(`${kind} Times are UTC. Drag across the chart to zoom in.`),
        ),
      ];
    },
  );
  return [part];
}
