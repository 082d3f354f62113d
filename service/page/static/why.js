// Why a window got its verdict: in short, and rule by rule.

import { loudest, verdictText } from "./condition.js";
import { h, table } from "./dom.js";
import { digits, percent, words } from "./words.js";

const DEPTH =
  "Depth is a line's height over the envelope's mean level: how strongly the signal pulses at that rate.";
const FUSION =
  "The rules are combined by evidential reasoning: those that agree raise a belief, and those that differ share it. " +
  "Belief is withheld from what is unfamiliar, and a steady sign builds up over a few seconds.";

export function reasons({ reasons, rules, sensors }) {
  const loud = loudest({ sensors });
  const velocity = loud
    ? [`velocity ${digits(loud.velocity_mm_s)} mm/s, zone ${loud.zone}, on ${loud.name}`]
    : [];
  const list = (items) =>
    items.length
      ? h(
          "ul",
          items.map((item) => h("li", item)),
        )
      : h("p.quiet", "None.");
  return [
    h("h3", "Evidence"),
    list([...reasons, ...velocity]),
    h("h3", "Rules that fired"),
    list(rules),
    h("p.quiet.small", /\b(depth|deep)\b/.test([...reasons, ...rules].join(" ")) && DEPTH),
  ];
}

const shares = (beliefs) =>
  Object.entries(beliefs)
    .filter(([, share]) => share >= 0.005)
    .map(([label, share]) => `${words(label)} ${percent(share)}`)
    .join("; ");

/** Each attribute of the rules that fired beside its limit, and what the rules came to. */
export function inFull({ rules, diagnosis, original }) {
  if (!original)
    return h(
      "p.quiet",
      "This window's model is no longer at hand, or is of a recipe that does not give its rules.",
    );
  if (!rules) return h("p.quiet", "This window was not judged.");
  const fired = rules.map(({ name, source, weight, then, premises }) => [
    h(
      "p",
      h("strong", name),
      h("span.quiet", ` (${source}, weight ${weight}) gives ${shares(then) || "no label"}`),
    ),
    table(
      ["Attribute", "Measured", "The rule asks for"],
      premises.map(({ attribute, phrase, unit, value, limit }) => [
        [phrase, " ", h("code", attribute)],
        value === null ? "not measured" : `${digits(value)} ${unit}`,
        limit,
      ]),
    ),
  ]);
  const outcome = shares({ ...diagnosis.beliefs, unassigned: diagnosis.unassigned });
  return [
    fired.length ? fired : h("p", "No rule fired."),
    h("p.quiet.small", FUSION),
    h("p", h("strong", `Verdict: ${verdictText(diagnosis)}. `), `Beliefs: ${outcome}`),
  ];
}
