// All that history keeps, from single windows to a year. The charts zoom together, and a zoom fetches anew.

import { get, repeat, withQuery } from "./api.js";
import { chart, Zoom } from "./chart.js";
import { choices, h, show } from "./dom.js";
import { place, remember } from "./place.js";
import { figures, swatch } from "./series.js";
import { moment } from "./words.js";

const SPANS = {
  "2 min": 120,
  "15 min": 900,
  "2 h": 7200,
  Day: 86400,
  Week: 604800,
  Month: 2592000,
  Year: 31536000,
};
const POINTS = 240;
const SHORTEST_REST_MS = 2000;

/** `zoom` and `span()` let other charts of time follow these. */
export function trends(bench, signal) {
  const { query } = place();
  const zoom = new Zoom(
    Number(query.from) < Number(query.to) ? [Number(query.from), Number(query.to)] : null,
  );
  const charts = new Map();
  const [heading, problem, key] = [
    h("div.row.spans"),
    h("p.quiet", { role: "status" }),
    h("div.row.key.channels"),
  ];
  const [ofMotor, ofSensors] = [h("div.halves"), h("div.halves")];
  let seconds = Object.values(SPANS).find((span) => span === Number(query.span));
  let trend, only;
  let failed = false;
  let latest = { windowS: 1, labels: [], sensors: [] };

  const span = () =>
    zoom.range ? { seconds: zoom.range[1] - zoom.range[0], end: zoom.range[1] } : { seconds };
  const restMs = () =>
    failed
      ? SHORTEST_REST_MS
      : Math.min(60000, Math.max(SHORTEST_REST_MS, (1000 * span().seconds) / POINTS || 0));
  const hurry = repeat(signal, restMs, async () => {
    if (!seconds || document.hidden) return;
    try {
      trend = await get("trend", { bench, ...span(), points: POINTS });
      failed = false;
    } catch (failure) {
      failed = true;
      show(problem, failure.message);
      for (const { view } of charts.values()) view.say(failure.message);
      return;
    }
    await draw();
  });

  zoom.addEventListener("change", () => {
    const [from, to] = zoom.range?.map((time) => time.toFixed(3)) ?? [];
    remember({ from, to });
    showHeading();
    hurry();
  });

  function showHeading() {
    const choose = (index) => {
      seconds = Object.values(SPANS)[index];
      remember({ span: seconds });
      zoom.set(null);
    };
    const title = zoom.range ? `Trends, ${zoom.range.map(moment).join(" to ")}` : "Trends";
    const chosen = zoom.range ? -1 : Object.values(SPANS).indexOf(seconds);
    show(
      heading,
      h("h2", title),
      choices(Object.keys(SPANS), chosen, choose),
      h("a.button", { href: withQuery("api/report", { bench, ...span() }), target: "_blank" }, "Report"),
    );
  }

  function open(title, bySensor) {
    const [view, legend] = [chart(title, signal, { zoom }), h("div.row.key")];
    const element = h("div", view.element, legend);
    (bySensor ? ofSensors : ofMotor).append(element);
    return charts.set(title, { view, legend, element }).get(title);
  }

  async function draw() {
    const { all, sensors } = figures(trend, latest, only);
    show(problem, !trend.time.length && "Nothing was recorded in this span.");
    const isolate = (name) => () => ((only = only === name ? null : name), draw());
    show(
      key,
      sensors.length > 1 &&
        sensors.map((line) =>
          h(
            "button.small",
            { "aria-pressed": String(line.name === only), onclick: isolate(line.name) },
            swatch(line),
            line.name,
          ),
        ),
    );
    for (const { title, bySensor, legend: named, ...figure } of all) {
      const { view, legend, element } = charts.get(title) ?? open(title, bySensor);
      // A chart that has shown something keeps its place, so that a zoom into a gap can be undone.
      element.hidden = !figure.lines.length && !element.dataset.used;
      if (figure.lines.length) element.dataset.used = true;
      show(legend, named && figure.lines.map((line) => h("span", swatch(line), line.name)));
      await view.draw(figure);
    }
  }

  const element = h("section.card.stack", { id: "trends" }, heading, problem, ofMotor, key, ofSensors);
  return {
    element,
    zoom,
    span,
    update({ status, diagnosis }) {
      element.classList.toggle("old", !status);
      if (diagnosis) {
        const { samples, rate_hz, beliefs, sensors } = diagnosis;
        latest = {
          windowS: samples / rate_hz,
          labels: Object.keys(beliefs),
          sensors: sensors.map(({ name }) => name),
        };
      }
      if (heading.hasChildNodes()) return;
      // At first, the shortest of the three short spans that holds this run.
      const runS = latest.windowS * (status?.produced ?? 0);
      seconds ??=
        Object.values(SPANS)
          .slice(0, 2)
          .find((limit) => runS <= limit) ?? SPANS["2 h"];
      showHeading();
      hurry();
    },
  };
}
