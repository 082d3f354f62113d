// The log of past alarms, and the view of all benches' alarms.

import { about, captureLink, changeText, standingRows, standingWord } from "./alarms.js";
import { get } from "./api.js";
import { choices, h, show } from "./dom.js";
import { place, remember } from "./place.js";

const FILTERS = { All: undefined, Motor: "motor", "Sensors and data": "monitoring" };

/** A card of the alarm events of one bench or, with none, of all. */
export function alarmLog(rowsAPage, bench) {
  const element = h("section.card.stack", { id: "log" });
  let lastId, asked;
  let several = false;

  async function load() {
    const { log, pages } = place().query;
    const starts = pages?.split(",") ?? [];
    const go = (filter, starts) => (remember({ log: filter, pages: starts.join() || null }), load());
    const query = (asked = { bench, about: log, before_id: starts.at(-1), limit: rowsAPage + 1 });
    try {
      const events = await get("events", query);
      if (query !== asked) return;
      const rows = events.slice(0, rowsAPage);
      const filters = Object.values(FILTERS);
      const paging = [
        h("button", { disabled: !starts.length, onclick: () => go(log, starts.slice(0, -1)) }, "Newer"),
        h(
          "button",
          { disabled: events.length <= rowsAPage, onclick: () => go(log, [...starts, rows.at(-1).id]) },
          "Older",
        ),
      ];
      show(
        element,
        h(
          "div.row",
          h("h2", "Alarm log"),
          choices(Object.keys(FILTERS), filters.indexOf(log), (index) => go(filters[index], [])),
        ),
        rows.length ? rows.map(row) : h("p.quiet", log ? "No such alarm so far." : "No alarm so far."),
        (starts.length > 0 || events.length > rowsAPage) && h("div.row.last", paging),
      );
    } catch (failure) {
      lastId = undefined;
      show(element, h("h2", "Alarm log"), h("p.quiet", failure.message));
    }
  }

  function row(event) {
    return h(
      "div.alarm.past",
      h("span.badge", standingWord(event)),
      about(event, [changeText(event), event.serial].filter(Boolean).join(" · "), several),
      h("div.row", captureLink(event)),
    );
  }

  return {
    element,
    update({ benches }) {
      const newest = benches[0]?.status?.last_alarm_id ?? null;
      several = !bench && benches.length > 1;
      if (newest === lastId) return;
      lastId = newest;
      load();
    },
  };
}

export function alarmsView() {
  const standing = h("section.card.stack", { id: "standing" });
  const log = alarmLog(50);
  return {
    elements: [standing, log.element],
    update(state) {
      const rows = standingRows(state.benches);
      const none = state.connected ? "No standing alarm." : "Not known while there is no connection.";
      show(standing, h("h1", "Standing alarms"), rows.length ? rows : h("p.quiet", none));
      log.update(state);
    },
  };
}
