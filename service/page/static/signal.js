// The latest window of a bench, or one that is held.

import { get, repeat } from "./api.js";
import { sensorFollower } from "./condition.js";
import { windowCharts } from "./curves.js";
import { choices, h, show } from "./dom.js";
import { place, remember } from "./place.js";
import { moment } from "./words.js";

const REST_MS = 1500;

export function liveSignal(bench, signal) {
  const charts = windowCharts(signal, () => hurry());
  const [heading, sensors] = [h("div.row", h("h2", "Signal")), h("div.row.channels")];
  const element = h("section.card.stack", { id: "signal" }, heading, sensors, charts.elements);
  const follow = sensorFollower();
  let chosen = place().query.channel;
  let names, suspect, held, latest, drawn, shown;
  let fresh = false;

  const channel = () => Math.max(names.indexOf(chosen ?? suspect), 0);
  const hurry = repeat(
    signal,
    () => REST_MS,
    async () => {
      if (document.hidden || !names) return;
      const query = { bench, channel: channel(), window: held, ...charts.query() };
      if (held && JSON.stringify(query) === drawn) return;
      drawn = null;
      try {
        latest = await get("signal", query);
        if (latest) await charts.draw(latest);
        else charts.say("No window yet.");
        drawn = JSON.stringify(query);
      } catch (failure) {
        if (failure.status === 404) held = null;
        charts.say(failure.message);
      }
      shown = query.channel;
      showHeading();
    },
  );

  function showHeading() {
    const act = (change) => (value) => (change(value), showHeading(), hurry());
    const choose = (index) => remember({ channel: (chosen = names[index]) });
    const hold = () => (held = held ? null : latest.window);
    element.classList.toggle("old", !fresh && !held);
    if (!latest) return;
    show(
      heading,
      h("h2", `Signal at ${moment(latest.time)}${held ? ", held" : fresh ? "" : ", not current"}`),
      h("button", { "aria-pressed": String(Boolean(held)), onclick: act(hold) }, "Hold"),
    );
    show(sensors, names.length > 1 && choices(names, shown, act(choose)));
  }

  return {
    element,
    update({ status, diagnosis }) {
      fresh = Boolean(diagnosis);
      names = status?.channels ?? names;
      if (!held) suspect = follow(diagnosis);
      showHeading();
      if (names && channel() !== shown) hurry();
    },
  };
}
