// One window's waveform and spectra, with the lines where faults show.

import { chart, nearest } from "./chart.js";
import { spectrumCursor } from "./cursor.js";
import { choices, h, show } from "./dom.js";
import { inFull } from "./why.js";
import { digits, rpm } from "./words.js";

const BAR_ORDERS = 0.12;
const MARKS = {
  shaft: { dash: "dot" },
  LF: { dash: "dash", words: "the line frequency" },
  "2xLF": { dash: "dash", words: "twice the line frequency" },
  BPFO: { dash: "dash", words: "outer race", ofBearing: true, verdict: "bearing_outer" },
  BPFI: { dash: "solid", words: "inner race", ofBearing: true, verdict: "bearing_inner" },
  "2xBSF": { dash: "dashdot", words: "ball", ofBearing: true, verdict: "bearing_ball" },
  FTF: { dash: "dot", words: "cage", ofBearing: true },
};

/** A line's name may start with its bearing's. */
const markOf = ({ name }) => MARKS[name.split(" ").at(-1)] ?? { dash: "dash" };
const shortName = ({ name }) => (name === "shaft" ? "1x" : name);

/** Whether a line is that of the defect, and of the bearing, that a diagnosis names. */
function isNamed(line, { verdict, part }) {
  const ofPart = !part || part.split(" or ").some((bearing) => line.name.startsWith(`${bearing} `));
  return markOf(line).verdict === verdict && ofPart;
}

/**
 * A thinned waveform comes as the low and the high of each stretch. It is drawn as a band, since a line
 * through those points would be a sawtooth that the signal does not have.
 */
export function waveformFigure({ x, y, thinned, extent, rate_hz }, unit) {
  const every = (values, first) => values.filter((_, index) => index % 2 === first);
  const line = thinned ? { x: every(x, 0), low: every(y, 0), high: every(y, 1) } : { x, y };
  function read(time) {
    const at = nearest(line.x, time);
    if (at < 0) return null;
    const value = thinned ? `${digits(line.low[at])} to ${digits(line.high[at])}` : digits(y[at]);
    return { x: line.x[at], text: [`${line.x[at].toFixed(5)} s · ${value} ${unit}`] };
  }
  return { extent, lines: [line], finest: 4 / rate_hz, read };
}

/** Bars up to the baseline's level, and a tick at each limit. */
function baselineLines(baseline) {
  const lines = baseline.toSorted((a, b) => a.order - b.order);
  const x = lines.flatMap(({ order }) => [order - BAR_ORDERS, order + BAR_ORDERS, order + BAR_ORDERS]);
  const level = (height) => lines.flatMap((line) => [height(line), height(line), null]);
  const limit = level(({ usual, allowed_db }) => usual * 10 ** (allowed_db / 20));
  return [
    { x, low: level(({ usual }) => usual / 1e4), high: level(({ usual }) => usual), tint: "baseline" },
    { x, low: limit, high: limit, tint: "warning" },
  ];
}

/** What the spectra are, and what their marks mean. */
function caption({ lines, turns, original, speed_rpm, spectrum, quantity }) {
  const explained = lines.filter((line) => line.harmonic === 1 && markOf(line).words);
  const unmarked = speed_rpm > 0 && quantity === "vibration" && !lines.some((line) => markOf(line).ofBearing);
  return [
    turns &&
      `As the ${original ? "diagnosis" : "expert rules"} read them: ${turns} turns at ${rpm(speed_rpm)}. `,
    spectrum.baseline?.length > 0 &&
      "Green bars are the baseline at the lines that it watches, and amber ticks their limits. ",
    explained.map((line) => `${line.name}: ${markOf(line).words}, ${line.order.toFixed(2)}x. `),
    !speed_rpm && "The shaft stands, or its speed is not known.",
    unmarked && "Set a bearing in the bench file to mark its defect lines.",
  ];
}

/** The charts of one window. `changed` is called when `query()` asks for other curves. */
export function windowCharts(signal, changed) {
  const charts = ["Waveform", "Order spectrum", "Envelope spectrum"].map((title, index) =>
    chart(title, signal, { size: index ? "tall" : "" }),
  );
  const [waveform, spectrum, envelope] = charts;
  const [tools, key, rules] = [h("div.row.small"), h("p.quiet.small"), h("div.stack.rules")];
  let curves, sidebands, band, logarithmic;
  waveform.zoom.addEventListener("change", changed);

  const isLogarithmic = () => logarithmic ?? curves.quantity === "current";

  function spectrumFigure(curve, lines, spacing, unit) {
    const { x, y, baseline = [] } = curve;
    const perOrder = curves.axis === "orders" ? 1 : curves.speed_rpm / 60;
    const several = lines.filter(({ name, harmonic }) => harmonic === 1 && name.endsWith("BPFO")).length > 1;
    const marks = lines.map((line) => ({
      x: line.order * perOrder,
      label: line.harmonic === 1 && (several ? line.name : shortName(line).split(" ").at(-1)),
      dash: markOf(line).dash,
      faint: line.harmonic > 1,
      leading: curves.diagnosis && isNamed(line, curves.diagnosis),
    }));
    const top = Math.log10(Math.max(...y) || 1);
    return {
      extent: [0, x.at(-1)],
      lines: [...baselineLines(baseline), { x, y }],
      marks,
      labelRows: 3,
      y: isLogarithmic() ? { type: "log", range: [top - 4, top + 0.3], dtick: 1 } : { rangemode: "tozero" },
      read: spectrumCursor(curve, { ...curves, unit }, spacing * perOrder),
    };
  }

  function showTools(spacings, spacing) {
    const bands = curves.bands?.map((name) => name.replace("Hz", " Hz"));
    const chooseSidebands = (index) => ((sidebands = spacings[index].name), draw(curves));
    const chooseBand = (index) => ((band = band === index ? undefined : index), changed());
    const rescale = () => ((logarithmic = !isLogarithmic()), draw(curves));
    show(
      tools,
      h("span.quiet", "Click a peak to mark its harmonics", spacing && ", and sidebands at"),
      choices(spacings.map(shortName), spacings.indexOf(spacing), chooseSidebands),
      h("button", { "aria-pressed": String(isLogarithmic()), onclick: rescale }, "Log scale"),
      bands && h("span.row.last", h("span.quiet", "Envelope of"), choices(bands, curves.band, chooseBand)),
    );
  }

  async function draw(next) {
    if (curves && next.axis !== curves.axis) for (const each of [spectrum, envelope]) each.zoom.set(null);
    curves = next;
    const { axis, lines, unit } = curves;
    const spacings = lines.filter(({ name, harmonic }) => harmonic === 1 && /^(shaft|2xLF)$|FTF$/.test(name));
    const spacing = spacings.find(({ name }) => name === sidebands) ?? spacings[0];
    showTools(spacings, spacing);
    show(key, caption(curves));
    show(rules, inFull(curves));
    const envelopeUnit = axis === "orders" ? "depth" : unit;
    waveform.rename(`Waveform, ${unit} against seconds`);
    spectrum.rename(`${axis === "orders" ? "Order spectrum" : "Spectrum"}, ${unit} against ${axis}`);
    envelope.rename(`Envelope spectrum, ${envelopeUnit} against ${axis}`);
    const ofBearing = lines.filter((line) => markOf(line).ofBearing);
    const parts = [
      [spectrum, curves.spectrum, lines.filter((line) => !ofBearing.includes(line)), unit],
      [envelope, curves.envelope, ofBearing, envelopeUnit],
    ];
    for (const [view, curve] of parts) view.element.hidden = !curve;
    await Promise.all([
      waveform.draw(waveformFigure(curves.waveform, unit)),
      ...parts.map(
        ([view, curve, marked, height]) =>
          curve && view.draw(spectrumFigure(curve, marked, spacing?.order ?? 0, height)),
      ),
    ]);
  }

  return {
    elements: [
      waveform.element,
      h("div.halves", spectrum.element, envelope.element),
      tools,
      key,
      h("details", h("summary", "Why, in full"), rules),
    ],
    query: () => ({ band, from_s: waveform.zoom.range?.[0], to_s: waveform.zoom.range?.[1] }),
    say(text) {
      for (const each of charts) each.say(text);
      for (const each of [tools, key, rules]) show(each);
    },
    draw,
  };
}
