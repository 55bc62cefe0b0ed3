import { chart } from "./chart.js";
import { badge, count, element, facts, grid, heading, number, quiet, utc } from "./elements.js";
import { live } from "./live.js";

const THIN_MARGIN_DB = 5;
const unit = (value, name) => (value === undefined || value === null ? undefined : `${number(value, 3)} ${name}`);

function nodeCard({ node, messages, last_hour, health }, radio) {
  const last = messages.at(-1);
  const onAir = messages.filter(({ snr_db }) => snr_db !== null);
  const margin = radio && onAir.length ? onAir.at(-1).snr_db - radio.least_snr_db : undefined;
  const way = last ? badge({ lora: "LoRa", wifi: "Wi-Fi" }[last.way], "good") : badge("never heard", "warn");
  return element(
    "article",
    {},
    element("div", { class: "heading" }, element("h3", {}, node), way, margin < THIN_MARGIN_DB && badge("thin margin", "warn"), health.camera_ok === 0 && badge("camera down", "bad")),
    facts([
      ["RSSI", unit(onAir.at(-1)?.rssi_dbm, "dBm")],
      ["margin", unit(margin, "dB")],
      ["messages, last hour", count(last_hour.messages)],
      ["airtime, last hour", onAir.length && radio ? `${number(last_hour.airtime_s, 3)} of ${count(3600 * radio.duty_cycle)} s` : undefined],
      ["waiting at the node", count(health.spooled)],
      ["dropped there", count(health.dropped)],
      ["processor", unit(health.cpu_c, "°C")],
    ]),
    onAir.length > 1 && [chart({ readings: onAir.map(({ time, snr_db }) => ({ time, value: snr_db, kind: "measured" })) }, { width: 520 }), quiet("SNR of the latest messages")],
    last && quiet(`Last heard ${utc(last.time)}`),
  );
}

export const linksView = () => [
  heading("Links"),
  live(
    () => "links",
    ({ radio, nodes }) => [
      radio && quiet(`${radio.region}: ${radio.frequency_mhz} MHz, SF${radio.spreading_factor}, ${radio.bandwidth_khz} kHz`),
      grid("wide", nodes.map((node) => nodeCard(node, radio)), "This gateway has no nodes."),
    ],
  ),
];
