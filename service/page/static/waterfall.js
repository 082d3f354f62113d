// Stored order spectra side by side: against time, in step with the trends, and against speed.

import { get, repeat } from "./api.js";
import { chart, nearest } from "./chart.js";
import { sensorFollower } from "./condition.js";
import { choices, h, show } from "./dom.js";
import { moment, rpm } from "./words.js";

const REST_MS = 10000;
const TOP_ORDERS = [12, 40];
const LONGEST_REST_S = 90;

/** `trends` gives the span and the zoom. */
export function waterfall(bench, trends, signal) {
  const byTime = chart("Orders against time", signal, { zoom: trends.zoom, size: "tall" });
  const bySpeed = chart("Orders against speed, rpm", signal, { size: "tall" });
  const [heading, sensors, key] = [
    h("div.row", h("h2", "Waterfall")),
    h("div.row.channels"),
    h("p.quiet.small"),
  ];
  const chosen = { envelope: false, top: TOP_ORDERS[0] };
  const follow = sensorFollower();
  let suspect;

  const hurry = repeat(
    signal,
    () => REST_MS,
    async () => {
      if (document.hidden || !trends.span().seconds) return;
      const { envelope, channel } = chosen;
      try {
        await draw(
          await get("waterfall", { bench, ...trends.span(), envelope, channel: channel ?? suspect }),
        );
      } catch (failure) {
        for (const each of [byTime, bySpeed]) each.say(failure.message);
      }
    },
  );
  trends.zoom.addEventListener("change", hurry);

  async function draw(found) {
    if (!found) return [byTime, bySpeed].forEach((each) => each.say("No spectrum was stored in this span."));
    const { time, speed_rpm, channels } = found;
    const choose = (name, values) => (index) => ((chosen[name] = values[index]), hurry());
    show(
      heading,
      h("h2", "Waterfall"),
      choices(["Spectrum", "Envelope"], Number(chosen.envelope), choose("envelope", [false, true])),
      choices(
        TOP_ORDERS.map((top) => `To ${top}x`),
        TOP_ORDERS.indexOf(chosen.top),
        choose("top", TOP_ORDERS),
      ),
    );
    show(
      sensors,
      channels.length > 1 && choices(channels, channels.indexOf(found.channel), choose("channel", channels)),
    );
    show(key, "Colour runs in dB from the noise, through blue and orange, to the highest line.");
    const rows = time.map((_, row) => row);
    // Older spectra are kept further apart, so only a step that is long beside its neighbours is a stop.
    const step = (row) => time[row] - time[row - 1] || Infinity;
    const stop = (row) => step(row) > Math.max(LONGEST_REST_S, 5 * Math.min(step(row - 1), step(row + 1)));
    await byTime.draw({
      ...figure(found, rows, time, stop, 1),
      time: true,
      extent: [found.start, found.end],
    });
    // Of the spectra within 1 % of one speed, the latest.
    const latest = new Map(rows.map((row) => [Math.round(100 * Math.log(speed_rpm[row])), row]));
    const ranked = [...latest.values()].sort((a, b) => speed_rpm[a] - speed_rpm[b]);
    const speeds = ranked.map((row) => speed_rpm[row]);
    const skipped = (at) => speeds[at] > 1.15 * speeds[at - 1];
    bySpeed.element.hidden = speeds.at(-1) < 1.1 * speeds[0];
    const margin = 0.01 * speeds.at(-1);
    await bySpeed.draw({
      ...figure(found, ranked, speeds, skipped, margin),
      extent: [speeds[0] - margin, speeds.at(-1) + margin],
    });
  }

  /** Each spectrum reaches halfway to its neighbours, or `margin` into a gap. */
  function figure({ orders: all, db, time, speed_rpm }, rows, places, gapBefore, margin) {
    const orders = all.filter((order) => order <= chosen.top);
    const [edges, columns] = [[places[0] - margin], [rows[0]]];
    for (let at = 1; at < rows.length; at++) {
      const gap = gapBefore(at);
      edges.push(
        ...(gap ? [places[at - 1] + margin, places[at] - margin] : [(places[at - 1] + places[at]) / 2]),
      );
      columns.push(...(gap ? [null] : []), rows[at]);
    }
    edges.push(places.at(-1) + margin);
    const z = orders.map((_, order) => columns.map((row) => db[row]?.[order] ?? null));
    const heights = Int16Array.from(z.flat().filter((height) => height !== null)).sort();
    const range = [heights[heights.length >> 2], heights.at(-1)];
    function read(x, _, height) {
      const row = columns[edges.findLastIndex((edge) => edge <= x)];
      if (row == null) return null;
      const at = nearest(orders, height * chosen.top);
      const line = `${orders[at].toFixed(1)}x · ${((orders[at] * speed_rpm[row]) / 60).toFixed(0)} Hz`;
      return {
        x,
        text: [
          `${moment(time[row])}, ${rpm(speed_rpm[row])}`,
          `${line} · ${(10 ** (db[row][at] / 20)).toPrecision(2)}`,
        ],
      };
    }
    return { heat: { x: edges, y: orders, z, range }, y: { range: [0, chosen.top] }, read };
  }

  const charts = h("div.columns", byTime.element, bySpeed.element);
  bySpeed.element.hidden = true;
  return {
    element: h("section.card.stack", { id: "waterfall" }, heading, sensors, charts, key),
    update({ diagnosis }) {
      const before = suspect;
      suspect = follow(diagnosis) ?? null;
      if (suspect !== before) hurry();
    },
  };
}
