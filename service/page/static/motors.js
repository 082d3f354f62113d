// The motor that is on a bench, and those that were.

import { act } from "./actions.js";
import { get, withQuery } from "./api.js";
import { ask, h, show } from "./dom.js";
import { place, remember } from "./place.js";
import { capital, duration, link, moment, words } from "./words.js";

const ROWS = 25;
const RESULT_TONES = { pass: "pass", fail: "danger", not_judged: "blind" };

const resultBadge = (result) =>
  h(`span.badge.${RESULT_TONES[result] ?? ""}`, result ? words(result) : "In test");

/** The buttons and the last result, for a bench's own view. */
export function motorTools({ name, status }) {
  const { serial, last_motor } = status;
  return [
    last_motor && h("span", `Last motor: ${last_motor.serial} `, resultBadge(last_motor.result)),
    h("button", { onclick: () => start(name, serial) }, "Start a motor"),
    serial && h("button", { onclick: () => end(name, serial) }, "End this motor"),
    h("a.button", { href: link("motors", { name }) }, "Past motors"),
  ];
}

async function start(bench, present) {
  const input = h("input", { type: "text", maxlength: 100, autocomplete: "off" });
  const text = [
    present ? `This ends ${present}. ` : "",
    "Alarms and the self-learned baseline start afresh.",
    h("label.row", "Serial number", input),
  ];
  if ((await ask("Start a motor", text, ["Start"])) !== null)
    await act("start the motor", "start_motor", { bench, serial: input.value });
}

async function end(bench, serial) {
  if ((await ask(`End ${serial}`, "It gets its result. Its alarms move to its record.", ["End"])) !== null)
    await act("end the motor", "end_motor", { bench });
}

export function motorsView(bench) {
  const list = h("div.stack", { id: "motors" });
  const search = h("input", {
    type: "text",
    value: place().query.serial,
    "aria-label": "Serial number",
    placeholder: "Serial number",
  });
  const go = (choices) => (remember(choices), load());
  const onsubmit = (event) => (
    event.preventDefault(),
    go({ serial: search.value.trim() || null, before: null })
  );
  let seen;

  async function load() {
    const { serial, before } = place().query;
    try {
      const found = await get("motors", { bench, serial, before_id: before, limit: ROWS + 1 });
      const rows = found.slice(0, ROWS);
      const paging = [
        before && h("button", { onclick: () => go({ before: null }) }, "Newest"),
        found.length > ROWS && h("button", { onclick: () => go({ before: rows.at(-1).id }) }, "Older"),
      ];
      show(list, rows.length ? rows.map(row) : h("p.quiet", "No motor to show."), h("div.row.last", paging));
    } catch (failure) {
      seen = undefined;
      show(list, h("p.quiet", failure.message));
    }
  }

  function row({ id, serial, started, ended, result, reasons }) {
    const when = `${moment(started)}${ended ? `, for ${duration(ended - started)}` : ""}`;
    return h(
      "div.alarm",
      resultBadge(result),
      h(
        "div",
        h("p", h("strong", serial), h("span.quiet", ` · ${when}`)),
        reasons.map((reason) => h("p.quiet.small", capital(reason))),
      ),
      h(
        "div.row",
        h(
          "a.button",
          { href: link("bench", { name: bench, from: started, to: ended ?? Date.now() / 1000 }) },
          "Trends",
        ),
        h("a.button", { href: withQuery("api/report", { motor: id }), target: "_blank" }, "Report"),
      ),
    );
  }

  const title = h("h1", h("a", { href: link("bench", { name: bench }) }, bench), " · Motors");
  return {
    elements: [
      h("section.card.stack", h("form.row", { onsubmit }, title, search, h("button", "Find")), list),
    ],
    update({ benches }) {
      const status = benches.find(({ name }) => name === bench)?.status;
      const now = JSON.stringify([status?.serial, status?.last_motor]);
      if (now !== seen) load();
      seen = now;
    },
  };
}
