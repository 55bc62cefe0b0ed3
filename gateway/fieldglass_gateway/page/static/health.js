import { count, element, facts, heading, quiet, utc, words } from "./elements.js";
import { live } from "./live.js";

const OUTCOMES = ["received", "stored", "duplicate", "ignored", "rejected"];
const TILES = { series: "sensors", readings: "readings stored", frames_restored: "frames restored", undelivered: "waiting for InfluxDB", disk_mb: "MB on disk" };

const panel = (pairs) => element("article", {}, facts(pairs));

export const tiles = () =>
  live(() => "site", ({ figures }) => panel(Object.entries(TILES).map(([name, label]) => [label, count(figures[name])])));

function report({ figures, set_aside }) {
  const named = (names) => panel(names.map((name) => [words(name), count(figures[name])]));
  const rejects = set_aside.map(({ time, source, reason }) => element("li", {}, `${utc(time)}, ${source}: ${reason}`));
  return [
    heading("Messages"),
    named(OUTCOMES),
    heading("Gateway"),
    named(Object.keys(figures).filter((name) => !OUTCOMES.includes(name))),
    heading("Set aside"),
    rejects.length ? element("ul", { id: "rejects" }, rejects) : quiet("Nothing has been set aside."),
  ];
}

export const healthView = () => [live(() => "site", report)];
