// What the baseline covers, accepting or resetting it, and how fast the motor leaves it.

import { act } from "./actions.js";
import { ask, h, table } from "./dom.js";
import { digits, duration, moment } from "./words.js";

const STATES = {
  none: "None holds for the last window, so a change in the motor cannot be seen there.",
  learning: "It is learning this operating point.",
  learned:
    "It was learned on this motor. It shows change, and gives “Healthy” only once a person accepts it.",
  held: "None holds at this speed and load, and none is learned while a fault shows or an alarm stands.",
  trained: "It is the model's, from recordings that a person vouched for.",
};

const between = (ends, format) => [...new Set(ends.map(format))].join(" to ");

export function baselineCard({ name, status, diagnosis }) {
  const { baseline, coverage = [] } = status;
  const learned = coverage.filter(({ seconds }) => seconds);
  const usableFirst = coverage.toSorted((a, b) => b.usable - a.usable);
  const speed = diagnosis?.speed_source === "stated" ? "Stated rpm" : "Speed, rpm";
  const rows = usableFirst.map(({ speed_rpm, load, seconds, usable, fixed }) => [
    between(speed_rpm, Math.round),
    load ? between(load, digits) : "any",
    seconds ? duration(seconds) : "–",
    fixed ? "Fixed" : usable ? "In use" : "Learning",
  ]);
  return [
    h(
      "div.row",
      h("h2", "Baseline", rows.length > 1 && h("span.quiet", ` · ${rows.length} points`)),
      learned.some(({ usable }) => usable) && h("button", { onclick: () => accept(name) }, "Accept"),
      learned.length > 0 && h("button", { onclick: () => reset(name) }, "Reset"),
    ),
    h("p.quiet", STATES[baseline?.state] ?? "Not known without fresh data."),
    rows.length > 0 && h("div.short", table([speed, "Load", "Signal", "State"], rows)),
  ];
}

async function accept(bench) {
  const text =
    "Accept it only if you know that this motor was sound while it was learned. It is saved as the bench's model.";
  if ((await ask("Accept the baseline", text, ["The motor is sound"])) !== null)
    await act("accept the baseline", "accept", { bench });
}

async function reset(bench) {
  const text =
    "What it has learned is forgotten, and the motor as it is now becomes the usual. Do this after a repair.";
  if ((await ask("Reset the baseline", text, ["Start afresh"])) !== null)
    await act("reset the baseline", "reset", { bench });
}

/** When the change began, how fast it grows, and the running time that is left while that holds. */
export function growthText({ since, for_s, per_hour, left_s }) {
  return [
    `The change began ${since ? moment(since) : `${duration(for_s)} of running ago`}.`,
    left_s && `Each hour adds ${digits(100 * per_hour)} % of the way to danger.`,
    left_s && `If that holds, danger comes in ${between(left_s, duration)} of running.`,
  ]
    .filter(Boolean)
    .join(" ");
}
