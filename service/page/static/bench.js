// One bench: its verdict and why, its alarms, its signal and its past.

import { alarmLog } from "./alarmlog.js";
import { standingRows } from "./alarms.js";
import { baselineCard, growthText } from "./baseline.js";
import { alarmsOf, conditionOf, toneOf } from "./condition.js";
import { facts, h, show } from "./dom.js";
import { motorTools } from "./motors.js";
import { sensorTables } from "./sensors.js";
import { liveSignal } from "./signal.js";
import { trends } from "./trends.js";
import { speedText, stateText, verdictLines } from "./verdict.js";
import { waterfall } from "./waterfall.js";
import { reasons } from "./why.js";
import { digits, duration, link, percent, words } from "./words.js";

const SPEED_SOURCES = {
  tach: "tach",
  stated: "no tach",
  channel: "speed channel",
  controller: "from the controller",
  signal: "tracked",
};

export function benchView(name, signal) {
  const headline = h("section", { id: "headline" });
  const [standing, beliefs, why, sensors, baseline, flow] = [
    "standing",
    "beliefs",
    "why",
    "sensors",
    "baseline",
    "flow",
  ].map((id) => h("section.card.stack", { id }));
  const past = trends(name, signal);
  const panels = [past, liveSignal(name, signal), waterfall(name, past, signal)];
  const tools = h("div.row.last", { id: "tools" });
  const log = alarmLog(15, name);
  // These change with each window. They only grow, so that the buttons and charts below them hold still.
  const growing = [headline, why];
  addEventListener("resize", () => growing.forEach((each) => (each.style.minHeight = "")), { signal });
  const now = h("div.halves", beliefs, why, sensors, h("div.stack.pair", baseline, flow));
  return {
    elements: [headline, tools, standing, now, ...panels.map((panel) => panel.element), log.element],
    update(state) {
      const bench = state.benches.find((each) => each.name === name) ?? { name };
      const condition = conditionOf(bench);
      const { diagnosis, status } = bench;
      if (state.connected && !status) condition.note = "The daemon has no bench of this name";
      const absent = () => h("p.quiet", "Not known without fresh data.");
      show(headline, headlineCard(bench, condition));
      show(standing, standingRows([bench]));
      show(beliefs, h("h2", "Beliefs"), diagnosis ? beliefBars(bench) : absent());
      show(why, h("h2", "Why"), diagnosis ? reasons(diagnosis) : absent());
      for (const each of growing) each.style.minHeight = `${each.offsetHeight}px`;
      show(sensors, h("h2", "Sensors"), diagnosis ? sensorTables(diagnosis) : absent());
      const training = h("a.button", { href: link("training", { name }) }, "Training");
      show(tools, status && [motorTools(bench), training]);
      show(baseline, status ? baselineCard(bench) : [h("h2", "Baseline"), absent()]);
      show(flow, h("h2", "Data flow"), status ? counters(status) : absent());
      for (const panel of panels) panel.update(bench);
      log.update(state);
    },
  };
}

function headlineCard({ name, status, diagnosis }, condition) {
  const source = diagnosis?.speed_source;
  return h(
    `div.card.headline.${condition.tone}`,
    h(
      "div",
      h("h1", name, status?.serial && h("span.serial", ` · ${status.serial}`)),
      verdictLines(
        condition,
        condition.note,
        diagnosis?.growth && growthText(diagnosis.growth),
        status?.problem,
      ),
    ),
    facts({
      State: diagnosis && stateText(diagnosis),
      [`Speed, ${SPEED_SOURCES[source] ?? source}`]: diagnosis && speedText(diagnosis),
      Load: diagnosis?.load == null ? null : digits(diagnosis.load),
      "Health index, danger at 1": diagnosis?.health_index?.toFixed(2),
      Source: status && words(status.source),
    }),
  );
}

function beliefBars(bench) {
  const { beliefs, unassigned, verdict, severity, checked, baseline } = bench.diagnosis;
  if (!severity) return h("p.quiet", "The last window was not judged.");
  const bar = (classes, name, share) =>
    h(
      `div.${classes}`,
      h("span", name),
      h("progress", { value: share, "aria-label": name }),
      h("span.share", percent(share)),
    );
  // A belief of 0 in what could not be looked for says nothing.
  const unchecked = (label) =>
    !beliefs[label] &&
    (label === "healthy" ? baseline && baseline.state !== "trained" : !checked.includes(label));
  const blank = (label) =>
    h(
      "div.quiet",
      h("span", words(label)),
      h("span.small", label === "healthy" ? "Needs an accepted baseline" : "Not checked"),
      h("span"),
    );
  const tone = (label) =>
    alarmsOf(bench)
      .filter((alarm) => alarm.kind === "fault" && alarm.name === label)
      .map(toneOf);
  const bars = h(
    "div.beliefs",
    Object.entries(beliefs).map(([label, share]) =>
      unchecked(label)
        ? blank(label)
        : bar(label === verdict ? `leading.${tone(label)}` : "quiet", words(label), share),
    ),
    bar(`unassigned.${verdict === "unknown" ? "leading" : "quiet"}`, "Unassigned", unassigned),
  );
  return [bars, h("p.quiet.small", "Unassigned is the belief that no evidence gives to any of the others.")];
}

function counters({ output, diagnosed, dropped, queued, gaps, latency_s, rate_hz, model }) {
  return facts({
    Windows: diagnosed,
    Dropped: dropped ? h("span.badge.warning", dropped) : 0,
    Gaps: gaps ? h("span.badge.warning", gaps) : 0,
    Queued: queued,
    Latency: latency_s == null ? null : duration(latency_s),
    Rate: rate_hz && `${Number((rate_hz / 1000).toFixed(3))} kHz`,
    "Output line":
      output && (output.high ? "High: may run" : h("span.badge.warning", output.reason ?? "Not driven")),
    Model: model.slice(0, 8) || null,
  });
}
