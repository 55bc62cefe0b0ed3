import { badge, count, element, grid, heading, percent, quiet, utc, words } from "./elements.js";
import { live } from "./live.js";
import { screeningVerdict } from "./results.js";

const HISTORY = 12;

function boxes({ width, height, results }) {
  const marks = (results.masks ?? []).map(({ box: [left, top, right, bottom], label, confidence }) =>
    element(
      "rect",
      { class: label, x: left, y: top, width: right - left, height: bottom - top },
      element("title", {}, `${words(label)}, ${percent(confidence)}`),
    ),
  );
  return element("svg", { viewBox: `0 0 ${width} ${height}` }, marks);
}

function findings({ masks, retina }) {
  const labels = [...new Set(masks?.map(({ label }) => label))];
  const faces = labels.map((label) => badge(`${masks.filter((face) => face.label === label).length} ${words(label)}`, label));
  return [masks && (faces.length ? faces : badge("no faces")), retina && screeningVerdict(retina)].flat();
}

const picture = ({ frame, camera }, which) =>
  element("img", { class: which, src: `api/frames/${frame}/${which}`, alt: `${camera}, ${which}` });

function cameraCard(frame) {
  const { camera, time, width, height, bytes, airtime_s, restored_by, results, last_hour } = frame;
  const figure = (caption, ...content) =>
    element("figure", {}, element("div", { class: "frame" }, content), element("figcaption", {}, caption));
  const airtime = (seconds) => (seconds ? `, ${seconds.toFixed(seconds < 10 ? 2 : 0)} s on air` : "");
  return element(
    "article",
    {},
    element("div", { class: "heading" }, element("h3", {}, element("a", { href: `#cameras/${camera}` }, camera)), findings(results)),
    element(
      "div",
      { class: "pair" },
      figure(`Received: ${count(bytes)} bytes${airtime(airtime_s)}`, picture(frame, "received")),
      figure(`${width} × ${height}, by ${restored_by}`, picture(frame, "restored"), boxes(frame)),
    ),
    quiet(utc(time), last_hour && ` · last hour: ${count(last_hour.frames)} sent${airtime(last_hour.airtime_s)}`),
    results.retina && quiet(results.retina.notice),
  );
}

export const cameraCards = (most) =>
  live(
    () => "cameras",
    ({ cameras }) => grid("wide", cameras.slice(0, most).map(cameraCard), "No frame has arrived yet."),
  );

export function cameraView(name) {
  let before;
  const goTo = (frame) => () => {
    before = frame;
    history.refresh();
  };
  const thumbnail = (frame) =>
    element(
      "button",
      { class: "thumbnail", onclick: goTo(frame.frame + 1) },
      element("div", { class: "frame" }, picture(frame, "received"), boxes(frame)),
      frame.time.slice(5, 19).replace("T", " "),
    );
  const history = live(
    () => `cameras/${name}?limit=${HISTORY + 1}${before ? `&before=${before}` : ""}`,
    ({ frames: [shown, ...older] }) => [
      shown ? element("div", { class: "whole" }, cameraCard(shown)) : quiet("This camera has no frames."),
      older.length > 0 && [heading("Before that"), element("div", { class: "strip" }, older.map(thumbnail))],
    ].flat(),
  );
  return [heading(name, element("button", { class: "end", onclick: goTo(undefined) }, "Latest")), history];
}
