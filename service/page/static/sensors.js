// Each sensor's status and levels.

import { h, table } from "./dom.js";
import { digits, words } from "./words.js";

const ZONE_TONES = { C: "warning", D: "danger" };

const named = ({ name, status }) => [name, " ", status !== "ok" && h("span.badge.warning", words(status))];

export function sensorTables({ sensors }) {
  const others = sensors.filter(({ quantity = "vibration" }) => quantity !== "vibration");
  const zoned = (cell) => (sensors.some(({ zone }) => zone) ? [cell] : []);
  const levels = sensors
    .filter((sensor) => !others.includes(sensor))
    .map(({ zone, velocity_mm_s, rms_g, peak_g, kurtosis, ...sensor }) => [
      named(sensor),
      digits(velocity_mm_s),
      ...zoned(ZONE_TONES[zone] ? h(`span.badge.${ZONE_TONES[zone]}`, zone) : (zone ?? "–")),
      ...[rms_g, peak_g, kurtosis].map(digits),
    ]);
  const values = others.map((sensor) => [
    named(sensor),
    words(sensor.quantity),
    `${digits(sensor.value)} ${sensor.unit}`,
  ]);
  return [
    levels.length > 0 && table(["Sensor", "mm/s", ...zoned("Zone"), "RMS g", "Peak g", "Kurtosis"], levels),
    values.length > 0 && table(["Channel", "Measures", "Value"], values),
  ];
}
