// The daemon's names and numbers as people read them.

import { withQuery } from "./api.js";

const NAMES = new Map([
  ["bearing_inner", "Bearing, inner race"],
  ["bearing_outer", "Bearing, outer race"],
  ["bearing_ball", "Bearing, ball"],
  ["non_finite", "Invalid samples"],
  ["open", "Open circuit"],
  ["short", "Short circuit"],
  ["changing", "Changing speed"],
  ["ok", "OK"],
  ["nidaq", "NI DAQ"],
]);

const ALARMS = {
  departure: "Departure from baseline",
  unknown: "No verdict",
  signal: "No usable signal",
  velocity: "Velocity at",
  level: "Level of",
  sensor: "Sensor",
  no_data: "No data",
  storage: "Storage",
  output: "Output line",
};

const ADVICE = {
  flat: "The signal is constant or bare noise. Check the cable, the sensor's power and its mounting.",
  non_finite: "The samples are not numbers. Check the device, or the file and its scale.",
  clipped: "The signal is beyond the input's range. Use a wider range or a less sensitive sensor.",
  overload: "The device saw an overload. Use a wider range or a less sensitive sensor.",
  settling: "The offset is still drifting. If that lasts, check the sensor's power and cable.",
  open: "The input is an open circuit. Check the cable and its connectors.",
  short: "The input is shorted. Check the cable and the sensor.",
  noise: "The sensor gives only noise while the machine runs. Check that it is mounted, and its cable.",
  hum: "The sensor gives only mains hum. Check its cable, its shield and its power.",
  pulse_train: "This is a pulse train, not vibration. If it is the tach, name it as such in the bench file.",
  fell_quiet: "The level fell faster than any motor stops. The sensor may have come off.",
  dead: "This clamp shows no current, and the others do. Check that it is closed and connected.",
  reversed: "This clamp is the wrong way round. Turn it over.",
  swapped: "Two phases are swapped. Change their clamps, or their order in the bench file.",
  unequal_gain: "This clamp reads more or less than the others. Check its range and its scale.",
  no_current: "No clamp shows a current while the machine runs. Check the clamps.",
  speed_lost: "The machine vibrates, but its speed is not known. Check the speed's source, or its range.",
  tach_lost: "The machine vibrates, but the tach gives no pulses. Check its aim, its tape and its cable.",
};

export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);
export const words = (name) => NAMES.get(name) ?? capital(name.replaceAll("_", " "));

export function alarmName({ kind, name }) {
  if (kind === "fault") return words(name.replace(/^fault:/, ""));
  const channel = name.slice(kind.length + 1);
  return [ALARMS[kind] ?? words(kind), channel].filter(Boolean).join(" ");
}

/** An alarm's detail, with what to do where it is only a sensor's status. */
export function alarmDetail({ detail, active }) {
  const status = detail.replace(/^no diagnosis: /, "");
  if (!Object.hasOwn(ADVICE, status)) return detail;
  return active ? ADVICE[status] : `While it stood: ${ADVICE[status]}`;
}

export const digits = (value) =>
  value == null ? "–" : Math.abs(value) >= 100 ? value.toFixed(0) : value.toPrecision(3);
export const percent = (share) => `${Math.round(100 * share)} %`;
export const rpm = (speed) => `${Math.round(speed)} rpm`;
export const count = (number, one, many = `${one}s`) => `${number} ${number === 1 ? one : many}`;

export function duration(seconds) {
  if (seconds < 1) return `${Math.round(1000 * seconds)} ms`;
  if (seconds < 120) return `${Math.round(seconds)} s`;
  if (seconds < 7200 && Math.round(seconds) !== 3600) return `${Math.round(seconds / 60)} min`;
  return seconds < 172800 ? `${Math.round(seconds / 3600)} h` : `${Math.round(seconds / 86400)} days`;
}

const TIME = new Intl.DateTimeFormat(undefined, { timeStyle: "medium", hourCycle: "h23" });
const DATE = new Intl.DateTimeFormat(undefined, { dateStyle: "medium" });

/** A Unix time by the browser's time zone, with its date unless that is today's. */
export function moment(seconds) {
  const date = new Date(1000 * seconds);
  const today = date.toDateString() === new Date().toDateString();
  return today ? TIME.format(date) : `${DATE.format(date)} ${TIME.format(date)}`;
}

export const link = (view, query = {}) => withQuery(`#${view}`, query);
