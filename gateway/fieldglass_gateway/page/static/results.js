import { badge, element, grid, heading, percent, quiet, utc } from "./elements.js";
import { live } from "./live.js";

const GRADES = ["no retinopathy", "mild", "moderate", "severe", "proliferative"];

export function screeningVerdict({ gradable, grade, reason }) {
  return gradable ? badge(`grade ${grade}: ${GRADES[grade]}`, grade >= 2 ? "bad" : "good") : badge(`not gradable: ${reason}`, "warn");
}

function screeningCard({ frame, camera, time, results: { retina } }) {
  return element(
    "article",
    {},
    element("div", { class: "heading" }, element("h3", {}, `${camera}, frame ${frame}`), screeningVerdict(retina)),
    element("div", { class: "frame" }, element("img", { src: `api/frames/${frame}/received`, alt: `Fundus photo ${frame}` })),
    element("p", {}, retina.gradable ? `Any ${percent(retina.p_dr)} · referable ${percent(retina.p_referable)}` : "Take another, or refer."),
    quiet(retina.notice),
    quiet(utc(time)),
  );
}

function modelVerdict({ model, model_uniform, model_confidence, model_simulated, model_refusal }) {
  const name = model_simulated ? `${model}, trained on simulated films,` : model;
  if (model_refusal) return `${name} gives no verdict: ${model_refusal}`;
  return `${name} says ${model_uniform ? "" : "not "}uniform (${percent(model_confidence)})`;
}

function waferCard(grade) {
  const { id, wafer, probe, time, uniform, nonuniformity_percent, limit_percent, has_contour } = grade;
  const verdict = uniform ? badge("Uniform", "good") : badge("Not uniform", "bad");
  return element(
    "article",
    {},
    element("div", { class: "heading" }, element("h3", {}, `${wafer} at ${probe}`), verdict),
    has_contour && element("img", { class: "contour", src: `api/wafers/${id}/contour`, alt: `Contour map of ${wafer}` }),
    element("p", {}, `${nonuniformity_percent.toFixed(2)}% against a limit of ${limit_percent}%`),
    grade.model && element("p", {}, modelVerdict(grade)),
    quiet(utc(time)),
  );
}

export const resultsView = () => [
  heading("Retina"),
  live(() => "retina?limit=8", ({ frames }) => grid("cards", frames.map(screeningCard), "No fundus photo has arrived yet.")),
  heading("Wafers"),
  live(() => "wafers", ({ wafers }) => grid("cards", wafers.map(waferCard), "No wafer map has arrived yet.")),
];
