import { element, number, utc } from "./elements.js";

const [WIDTH, HEIGHT, MARGIN] = [260, 72, 4];

function scale(values, from, to) {
  const [low, high] = [Math.min(...values), Math.max(...values)];
  return (value) => (high > low ? from + ((value - low) / (high - low)) * (to - from) : (from + to) / 2);
}

// The line breaks at each gap, so a fill is never mistaken for a measurement.
export function chart(readings) {
  const byTime = scale(readings.map(({ time }) => Date.parse(time)), MARGIN, WIDTH - MARGIN);
  const y = scale(readings.map(({ value }) => value), HEIGHT - 3 * MARGIN, 3 * MARGIN);
  const marks = [];
  let [path, penDown] = ["", false];
  for (const { time, value, kind, low, high } of readings) {
    const x = byTime(Date.parse(time));
    if (kind === "measured") {
      path += penDown ? `L${x},${y(value)}` : `M${x},${y(value)}h0`;
    } else {
      const label = element("title", {}, `filled ${number(value)} at ${utc(time)}`);
      marks.push(element("line", { class: "interval", x1: x, x2: x, y1: y(low), y2: y(high) }));
      marks.push(element("circle", { class: "filled", cx: x, cy: y(value), r: 2 }, label));
    }
    penDown = kind === "measured";
  }
  const frame = { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": "Recent readings" };
  return element("svg", frame, element("path", { class: "measured", d: path }), ...marks);
}
