import { element, number, utc, words } from "./elements.js";

const MARGIN = 6;

function scale(values, from, to) {
  const [low, high] = [Math.min(...values), Math.max(...values)];
  const place = (value) => (high > low ? from + ((value - low) / (high - low)) * (to - from) : (from + to) / 2);
  return Object.assign(place, { low, high, invert: (at) => low + ((at - from) / (to - from)) * (high - low) });
}

// The line breaks at each gap, so a fill is never mistaken for a measurement.
function readingMarks(readings, x, y, isJoined) {
  const marks = [];
  let [path, penDown] = ["", false];
  for (const { time, value, kind, low, high, method, fault } of readings) {
    const [cx, cy] = [x(Date.parse(time)), y(value)];
    const dot = (style, what) => element("circle", { class: style, cx, cy, r: 2.5 }, element("title", {}, `${number(value)} at ${utc(time)}: ${what}`));
    if (fault) marks.push(dot("flagged", words(fault)));
    else if (kind === "measured") path += penDown ? `L${cx},${cy}` : `M${cx},${cy}h0`;
    else marks.push(element("line", { class: "interval", x1: cx, x2: cx, y1: y(low), y2: y(high) }), dot("filled", `filled by ${method}`));
    penDown = isJoined && kind === "measured" && !fault;
  }
  return [element("path", { class: "measured", d: path }), ...marks];
}

function summaryMarks(summary, x, y) {
  const steps = summary.slice(1).map(({ time }, index) => Date.parse(time) - Date.parse(summary[index].time));
  const usual = steps.toSorted((a, b) => a - b)[steps.length >> 1];
  const places = summary.map(({ time }) => x(Date.parse(time)));
  const band = summary.map(({ low, high }, index) => `M${places[index]},${y(low)}V${y(high)}`);
  const means = summary.map(({ mean }, index) => `${steps[index - 1] < 3 * usual ? "L" : "M"}${places[index]},${y(mean)}h0`);
  return [element("path", { class: "band", d: band.join("") }), element("path", { class: "measured", d: means.join("") })];
}

function axes(x, y, width, height) {
  const shares = (parts) => Array.from({ length: parts + 1 }, (_, index) => index / parts);
  const levels = shares(4).flatMap((share) => {
    const value = y.low + share * (y.high - y.low);
    const rule = element("line", { class: "rule", x1: x(x.low), x2: width, y1: y(value), y2: y(value) });
    return [rule, element("text", { x: 0, y: y(value) + 4 }, number(value, 4))];
  });
  const [from, to] = x.high - x.low > 86_400_000 ? [5, 16] : [11, 19];
  const times = shares(width < 600 ? 2 : 5).map((share) => {
    const time = x.low + share * (x.high - x.low);
    const anchor = { 0: "start", 1: "end" }[share] ?? "middle";
    return element("text", { x: x(time), y: height - 4, "text-anchor": anchor }, new Date(time).toISOString().slice(from, to).replace("T", " "));
  });
  return [...levels, ...times];
}

// With `hasAxes`, it also has `timeAt`, from a place across it to milliseconds.
export function chart({ readings, summary = [] }, { width = 260, height = 72, hasAxes = false } = {}) {
  const points = [...readings, ...summary];
  const [left, bottom] = hasAxes ? [56, 26] : [MARGIN, 2 * MARGIN];
  const x = scale(points.map(({ time }) => Date.parse(time)), left, width - MARGIN);
  const y = scale([...readings.map(({ value }) => value), ...summary.flatMap(({ low, high }) => [low, high])], height - bottom, 2 * MARGIN);
  const frame = { class: "chart", viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": "Readings over time" };
  const marks = [hasAxes && points.length > 0 && axes(x, y, width, height), summaryMarks(summary, x, y), readingMarks(readings, x, y, !summary.length)];
  return Object.assign(element("svg", frame, ...marks), { timeAt: x.invert });
}

export const legend = () =>
  element("p", { class: "legend" }, ...[["measured", "measured"], ["filled", "filled, with its 90% interval"], ["flagged", "faulty"]].map(
    ([style, text]) => element("span", {}, element("i", { class: style }), text),
  ));
