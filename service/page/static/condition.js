// What a bench's state comes to: what, where and how bad. What is not known never reads as healthy.

import { alarmName, duration, percent, words } from "./words.js";

const BLINDING = ["signal", "no_data"];
const BESIDE_THE_MOTOR = ["sensor", "storage", "output"];
const PATIENCE_WINDOWS = 4;

export const alarmsOf = (bench) => bench.status?.alarms ?? [];
export const keyOf = (alarm) => `${alarm.bench}/${alarm.name}`;
export const needsAcknowledging = (alarm) => ["unacknowledged", "returned"].includes(alarm.state);

/** "warning" or "danger" while an alarm calls for attention, else "". */
export const toneOf = (alarm) => (alarm.active && alarm.state !== "shelved" ? alarm.level : "");

/** The gravest first. Acknowledging changes nothing in the order, so rows stay under the pointer. */
export function byUrgency(alarms) {
  const rank = (alarm) => ["", "warning", "danger"].indexOf(toneOf(alarm));
  return [...alarms].sort(
    (a, b) => rank(b) - rank(a) || keyOf(a).localeCompare(keyOf(b), "en", { numeric: true }),
  );
}

/** A window's verdict as people see it. Only a baseline that someone vouched for can say "Healthy". */
export function verdictText({ verdict, severity }) {
  if (verdict !== "unknown") return words(verdict);
  return severity === "none" ? "No fault found" : severity ? "Unnamed sign" : "No verdict";
}

/** Of the sensors whose velocity is over its limit, the highest. That raises the severity with no rule. */
export const loudest = ({ sensors }) =>
  sensors
    .filter(({ zone }) => ["C", "D"].includes(zone))
    .sort((a, b) => b.velocity_mm_s - a.velocity_mm_s)[0];

/** A silent tach gives a speed of 0, though the machine may be running. */
export const knowsSpeed = ({ speed_rpm, state }) => speed_rpm > 0 || state === "stopped";

/**
 * `title`, `note`, `where`, `severity` and `unchecked` are for people. `look` is "healthy", "unvouched" or
 * "idle" where the title is no news. `blind` says that the motor's state cannot be seen.
 */
export function conditionOf(bench) {
  const alarms = byUrgency(alarmsOf(bench));
  let found = lastWindow(bench);
  const standing = alarms.find((alarm) => alarm.active && !BESIDE_THE_MOTOR.includes(alarm.kind));
  // One clean window is no all-clear while an alarm still waits for more.
  if (standing && ["healthy", "unvouched"].includes(found.look))
    found = {
      title: alarmName(standing),
      note: "The alarm stands, though the last window was clean",
      blind: BLINDING.includes(standing.kind),
    };
  return {
    look: "",
    unchecked: [],
    ...found,
    tone: found.blind ? "blind" : (alarms.map(toneOf).find(Boolean) ?? ""),
  };
}

function lastWindow({ status, diagnosis }) {
  if (!status) return { title: "Not known", note: "No connection", blind: true };
  if (!diagnosis) return { title: "No data", note: whyStale(status), blind: true };
  const { verdict, severity, quality, state, beliefs, unchecked, part, sensor, reasons } = diagnosis;
  if (state === "stopped") return { title: "Stopped", note: "Not diagnosed at rest", look: "idle" };
  if (!["ok", "degraded"].includes(quality))
    return { title: "No diagnosis", note: words(quality), blind: true };
  const title = verdictText(diagnosis);
  if (!severity) return { title, note: reasons[0], unchecked, blind: true };
  const loud = verdict === "unknown" && !sensor && loudest(diagnosis);
  const notes = [
    verdict !== "unknown" && `${percent(beliefs[verdict])} belief`,
    verdict === "unknown" && severity !== "none" && !loud && "Something shows that no rule names",
    quality === "degraded" && "A sensor is out",
  ];
  const clean = severity === "none" && { healthy: "healthy", unknown: "unvouched" }[verdict];
  return {
    title: loud ? "High vibration" : title,
    note: notes.filter(Boolean).join(". "),
    where: [part, (sensor || loud) && `sensor ${sensor || loud.name}`].filter(Boolean).join(", "),
    severity: severity === "none" ? null : severity,
    unchecked,
    look: clean || "",
  };
}

function whyStale({ source_state, data_age_s, queued }) {
  const source = { starting: "Starting", lost: "Source lost", ended: "Source ended" }[source_state];
  const age = data_age_s == null ? null : `Last seen ${duration(data_age_s)} ago`;
  return (
    [source, queued > 1 && "Workers are behind", age].filter(Boolean).join(". ") ||
    "Waiting for the first window"
  );
}

/**
 * Follows a bench's diagnoses, and gives the sensor to look at: the one that saw the fault, else one that has
 * failed. Several may show a fault about equally well, so it keeps to one that any recent window has named.
 */
export function sensorFollower() {
  let name, finding, sequence, misses;
  return (diagnosis) => {
    if (!diagnosis || diagnosis.sequence === sequence) return name;
    sequence = diagnosis.sequence;
    const failed = diagnosis.sensors.filter(({ status }) => status !== "ok").map((sensor) => sensor.name);
    const seen = diagnosis.sensor ?? loudest(diagnosis)?.name;
    if (seen) {
      if (seen === name || finding !== diagnosis.verdict || ++misses >= PATIENCE_WINDOWS)
        [name, finding, misses] = [seen, diagnosis.verdict, 0];
    } else if (failed.length && !failed.includes(name)) [name, finding] = [failed[0], null];
    return name;
  };
}
