import { cameraCards, cameraView } from "./cameras.js";
import { element, heading } from "./elements.js";
import { healthView, tiles } from "./health.js";
import { linksView } from "./links.js";
import { api } from "./live.js";
import { resultsView } from "./results.js";
import { sensorCards, sensorsView, sensorView } from "./sensors.js";

const REFRESH_MS = 1500;
const byId = (id) => document.getElementById(id);
const more = (view) => element("a", { href: `#${view}`, class: "quiet end" }, "See all");

const VIEWS = {
  overview: () => [tiles(), heading("Cameras", more("cameras")), cameraCards(2), heading("Sensors", more("sensors")), sensorCards(8)],
  cameras: (name) => (name ? cameraView(name) : [heading("Cameras"), cameraCards()]),
  sensors: (id) => (id ? sensorView(id) : sensorsView()),
  results: resultsView,
  links: linksView,
  health: healthView,
};

function showStatus(text, isAlarm) {
  byId("status").textContent = text;
  byId("status").classList.toggle("alarm", isAlarm);
}

function showSite({ site, note, ok, problems, notices }) {
  byId("site").textContent = site;
  Object.assign(byId("note"), { textContent: note, hidden: !note });
  showStatus(ok ? "Running" : "Needs attention", !ok);
  byId("attention").replaceChildren(
    ...problems.map((text) => element("li", { class: "alarm" }, text)),
    ...notices.map((text) => element("li", {}, text)),
  );
}

async function refresh() {
  const parts = [...document.querySelectorAll("[data-live]")].map((part) => part.refresh());
  const [site] = await Promise.allSettled([api("site").then(showSite), ...parts]);
  if (site.status === "rejected") showStatus("The gateway does not answer", true);
}

function route() {
  const [asked, subject] = location.hash.slice(1).split("/");
  const name = Object.hasOwn(VIEWS, asked) ? asked : "overview";
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.hash === `#${name}` ? "page" : null;
  byId("view").replaceChildren(...VIEWS[name](subject?.replace(/[^\w-]/g, "")));
  return refresh();
}

async function keepUp() {
  if (!document.hidden) await refresh();
  setTimeout(keepUp, REFRESH_MS);
}

addEventListener("hashchange", route);
route().then(() => setTimeout(keepUp, REFRESH_MS));
