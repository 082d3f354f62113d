// The signal around an alarm.

import { get, repeat, withQuery } from "./api.js";
import { chart } from "./chart.js";
import { verdictText } from "./condition.js";
import { waveformFigure, windowCharts } from "./curves.js";
import { choices, h, show } from "./dom.js";
import { labelForm, seconds, slider } from "./labelling.js";
import { place, remember } from "./place.js";
import { alarmDetail, alarmName, link, moment, rpm, words } from "./words.js";

const REST_MS = 1500;

export function captureView(signal) {
  const { name, alarm, channel, window } = place().query;
  const about = h("section.card.stack", { id: "about" }, h("h1", "Capture"));
  const whole = chart("Signal", signal, { size: "tall" });
  const charts = windowCharts(signal, () => reload());
  const [channels, windowHeading] = [h("div.row.channels"), h("h2")];
  const chosen = { channel, window };
  let capture;
  let wanted = true;

  const reload = (changes) => {
    remember(Object.assign(chosen, changes));
    wanted = true;
    hurry();
  };
  const form = labelForm(name, () => drawWhole(), reload);
  const position = slider("Window", () => reload({ window: position.value() }));
  const cards = [
    h(
      "section.card.stack",
      { id: "whole" },
      h("h2", "Captured signal"),
      channels,
      whole.element,
      form.element,
    ),
    h(
      "section.card.stack",
      { id: "signal" },
      windowHeading,
      h("div.sliders", position.element),
      charts.elements,
    ),
  ];
  for (const card of cards) card.hidden = true;
  whole.zoom.addEventListener("change", () => reload());

  const hurry = repeat(
    signal,
    () => REST_MS,
    async () => {
      if (!wanted) return;
      wanted = false;
      const [whole_from_s, whole_to_s] = whole.zoom.range ?? [];
      try {
        capture = await get("capture", {
          capture: name,
          alarm,
          ...chosen,
          ...charts.query(),
          whole_from_s,
          whole_to_s,
        });
        wanted ||= capture.growing;
        if (chosen.channel === undefined && capture.suspect) return reload({ channel: capture.suspect });
        chosen.channel ??= 0;
        await draw();
      } catch (failure) {
        wanted = true;
        show(about, h("h1", "Capture"), h("p", failure.message));
        for (const each of [whole, charts]) each.say(failure.message);
      }
    },
  );

  async function draw() {
    const { bench, alarm, complete, growing, windows } = capture;
    const shown = windows[capture.window];
    for (const card of cards) card.hidden = false;
    const unfinished = growing
      ? "The signal after the alarm is not in this capture yet."
      : "This capture was cut short: the daemon stopped before it saved the signal after the alarm.";
    show(
      about,
      h(
        "div.row",
        h(
          "h1",
          h("a", { href: link("bench", { name: bench }) }, bench),
          alarm.serial && h("span.serial", ` · ${alarm.serial}`),
          ` · ${alarmName(alarm)} · ${moment(alarm.time)}`,
        ),
        h("a.button", { href: withQuery("api/download", { capture: name }), download: name }, "Download"),
      ),
      h("p", `${words(alarm.level)}: ${alarmDetail(alarm)}`),
      h("p.quiet", !complete && unfinished),
    );
    const choose = (channel) => reload({ channel });
    show(channels, capture.channels.length > 1 && choices(capture.channels, Number(chosen.channel), choose));
    const speed = capture.signal.speed_rpm;
    show(
      windowHeading,
      [speed ? `One window at ${rpm(speed)}` : "One window", outcome(shown)].filter(Boolean).join(" · "),
    );
    position.set(windows.length, chosen.window ?? capture.window, seconds(shown.end_s));
    form.update(capture);
    await drawWhole();
    await charts.draw(capture.signal);
  }

  function drawWhole() {
    const { windows, alarm, signal } = capture;
    const [first, last] = form.span();
    const runs = runsOf(windows);
    whole.rename(`Waveform, ${signal.unit} against seconds from the alarm`);
    return whole.draw({
      ...waveformFigure(capture.whole, signal.unit),
      shades: [{ from: windows[first].start_s, to: windows[last].end_s, filled: true }, ...runs],
      labelRows: 2,
      marks: [
        ...runs.slice(1).map((run) => ({ x: run.from, dash: "dot" })),
        { x: 0, label: "Alarm", tint: alarm.level, onTop: true },
      ],
    });
  }

  return { elements: [about, ...cards], update() {} };
}

/** What the daemon made of a window, or "" if the history no longer knows. */
function outcome({ state, quality, verdict, severity }) {
  if (!verdict) return "";
  if (!["ok", "degraded"].includes(quality)) return words(quality);
  return state === "stopped" ? words(state) : verdictText({ verdict, severity });
}

function runsOf(windows) {
  const runs = [];
  for (const each of windows) {
    if (runs.at(-1)?.label === outcome(each)) runs.at(-1).to = each.end_s;
    else runs.push({ from: each.start_s, to: each.end_s, label: outcome(each) });
  }
  return runs;
}
