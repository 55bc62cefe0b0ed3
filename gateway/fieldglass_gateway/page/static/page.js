import { chart } from "./chart.js";
import { element, number, utc } from "./elements.js";

const REFRESH_MS = 1500;
const COUNTS = ["received", "stored", "duplicate", "ignored", "rejected"];
const byId = (id) => document.getElementById(id);

async function api(path) {
  const response = await fetch(`api/${path}`);
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

function showStatus(text, isAlarm) {
  byId("status").textContent = text;
  byId("status").classList.toggle("alarm", isAlarm);
}

function showSite({ site, note, ok, problems, notices, figures, set_aside }) {
  byId("site").textContent = site;
  Object.assign(byId("note"), { textContent: note, hidden: !note });
  showStatus(ok ? "Running" : "Needs attention", !ok);
  byId("attention").replaceChildren(
    ...problems.map((text) => element("li", { class: "alarm" }, text)),
    ...notices.map((text) => element("li", {}, text)),
  );
  byId("counts").replaceChildren(
    ...COUNTS.map((name) => element("div", {}, element("dt", {}, name), element("dd", {}, figures[name].toLocaleString("en")))),
  );
  byId("rejects").hidden = !set_aside.length;
  byId("rejects").lastElementChild.replaceChildren(
    ...set_aside.map(({ time, source, reason }) => element("li", {}, `${utc(time)}, ${source}: ${reason}`)),
  );
}

async function cameraCard({ frame, camera, time, bytes, airtime_s, restored_by }) {
  const figure = async (which, caption) => {
    const picture = element("img", { class: which, src: `api/frames/${frame}/${which}`, alt: `${camera}, ${which}` });
    await picture.decode().catch(() => {}); // so the old picture stays until the new one is ready
    const size = `${picture.naturalWidth} × ${picture.naturalHeight}`;
    return element("figure", {}, picture, element("figcaption", {}, `${caption}, ${size}`));
  };
  const cost = `${number(bytes)} bytes${airtime_s ? `, ${airtime_s.toFixed(2)} s on air` : ""}`;
  const pair = await Promise.all([figure("received", "Received"), figure("restored", `Restored by ${restored_by}`)]);
  return element(
    "article",
    {},
    element("h3", {}, camera),
    element("p", { class: "quiet" }, `${utc(time)} · ${cost}`),
    element("div", { class: "pair" }, ...pair),
  );
}

let framesShown;
async function showCameras({ cameras }) {
  const frames = cameras.map(({ frame }) => frame).join();
  if (frames === framesShown) return;
  framesShown = frames;
  const cards = await Promise.all(cameras.map(cameraCard));
  byId("cameras").replaceChildren(...(cards.length ? cards : [element("p", { class: "quiet" }, "No frame has arrived yet.")]));
}

function sensorCard({ id, name, value, time, readings }) {
  const download = element("a", { href: `api/sensors/${id}.csv`, download: `${name}.csv` }, "CSV");
  return element(
    "article",
    {},
    element("h3", {}, name),
    element("p", { class: "value" }, number(value)),
    chart(readings),
    element("p", { class: "quiet footer" }, utc(time), download),
  );
}

async function refreshSensors() {
  const search = byId("search").value;
  const { total, sensors } = await api(`sensors?${new URLSearchParams({ q: search })}`);
  if (search !== byId("search").value) return;
  byId("sensors").replaceChildren(...sensors.map(sensorCard));
  const rest = total - sensors.length;
  const none = search ? "No sensor has that name." : "No reading has arrived yet.";
  byId("more").textContent = rest ? `And ${number(rest)} more; search to find them.` : total ? "" : none;
}

function modelVerdict({ model, model_uniform, model_confidence, model_simulated, model_refusal }) {
  if (!model) return "";
  const name = model_simulated ? `${model}, trained on simulated films,` : model;
  if (model_refusal) return `${name} gives no verdict: ${model_refusal}`;
  return `${name} says ${model_uniform ? "" : "not "}uniform (${Math.round(100 * model_confidence)}%)`;
}

function waferCard(grade) {
  const { id, wafer, probe, time, uniform, nonuniformity_percent, limit_percent, has_contour } = grade;
  const contour = { class: "contour", src: `api/wafers/${id}/contour`, alt: `Contour map of ${wafer}` };
  return element(
    "article",
    {},
    element("h3", {}, `${wafer} at ${probe}`),
    element("p", { class: uniform ? "value" : "value alarm" }, uniform ? "Uniform" : "Not uniform"),
    element("p", {}, `${nonuniformity_percent.toFixed(2)}% against a limit of ${limit_percent}%`),
    element("p", {}, modelVerdict(grade)),
    has_contour ? element("img", contour) : "",
    element("p", { class: "quiet" }, utc(time)),
  );
}

let lastWaferShown;
function showWafers({ wafers }) {
  if (wafers[0]?.id === lastWaferShown) return;
  lastWaferShown = wafers[0]?.id;
  byId("wafers").hidden = !wafers.length;
  byId("wafers").lastElementChild.replaceChildren(...wafers.map(waferCard));
}

async function refresh() {
  try {
    await Promise.all([
      api("site").then(showSite),
      api("cameras").then(showCameras),
      api("wafers").then(showWafers),
      refreshSensors(),
    ]);
  } catch {
    showStatus("The gateway does not answer", true);
  }
  setTimeout(refresh, REFRESH_MS);
}

byId("search").addEventListener("input", refreshSensors);
refresh();
