// A trend's series as figures.

import { nearest } from "./chart.js";
import { h } from "./dom.js";
import { count, digits, moment, percent, words } from "./words.js";

const NOTABLE_BELIEF = 0.1;
const TINTS = 8;
const DASHES = ["solid", "dash", "dot"];
const FROM_ZERO = { rangemode: "tozero" };
const HEALTH = {
  levels: [
    { y: 0.5, tint: "warning" },
    { y: 1, tint: "danger" },
  ],
  y: { rangemode: "tozero", autorangeoptions: { include: [0, 1.08] } },
};
const DEPARTURE = { ...HEALTH, levels: [{ y: 1, tint: "warning" }] };
const OF_MOTOR = { speed_rpm: "Speed, rpm", load: "Load" };
const OF_SENSORS = {
  velocity_mm_s: "Velocity, mm/s RMS",
  rms_g: "Acceleration, g RMS",
  peak_g: "Peak acceleration, g",
  kurtosis: "Kurtosis",
  current: "Current, A RMS",
  torque: "Torque, N·m",
  temperature: "Temperature, °C",
};

/** A colour, and past the eighth a dash, that a position keeps whichever others are drawn. */
const look = (position) => ({
  tint: `trace-${position % TINTS}`,
  dash: DASHES[Math.floor(position / TINTS) % DASHES.length],
});

export const swatch = ({ tint, dash }) => h(`span.swatch.${tint}.${dash ?? ""}`);

/** `all` the figures in their order, and the `sensors`' looks. `only` names the one sensor to draw, if any. */
export function figures(trend, { windowS, labels, sensors: present }, only) {
  const under = (prefix) =>
    Object.keys(trend.series)
      .filter((key) => key.startsWith(`${prefix}:`))
      .map((key) => key.slice(prefix.length + 1));
  // Without these, the change to a sound motor would look like a recovery.
  const marks = trend.motors.map(({ started }) => ({ x: started, dash: "dot" }));
  const shades = trend.motors.map(({ started, ended, serial }) => ({
    from: started,
    to: ended ?? trend.end,
    label: serial,
  }));
  const figure = (title, wanted, more = {}) => {
    const lines = wanted.filter(({ key }) => trend.series[key]).map((each) => line(trend, windowS, each));
    const read = reader(trend, lines, more.format ?? digits);
    return {
      title,
      lines,
      read,
      marks,
      shades,
      labelRows: marks.length ? 1 : 0,
      time: true,
      extent: [trend.start, trend.end],
      finest: 0.05,
      y: FROM_ZERO,
      ...more,
    };
  };
  const faults = [...new Set([...labels, ...under("belief")])].filter((label) => label !== "healthy");
  const beliefs = [
    { key: "belief:healthy", name: "Healthy", tint: "healthy" },
    { key: "unassigned", name: "Unassigned", tint: "ink", dash: "dot" },
    ...faults.map((label, index) => ({
      key: `belief:${label}`,
      name: words(label),
      width: 2.5,
      ...look(index),
    })),
  ].filter(
    ({ key }) => key === "unassigned" || trend.series[key]?.max.some((value) => value >= NOTABLE_BELIEF),
  );
  const names = new Set([...present, ...Object.keys(OF_SENSORS).flatMap(under)]);
  const sensors = [...names].map((name, index) => ({ name, ...look(index) }));
  const drawn = sensors.filter(({ name }) => !only || name === only);
  const all = [
    figure(
      "Health index: warning at 0.5, danger at 1",
      [{ key: "health_index", tint: "text", width: 2 }],
      HEALTH,
    ),
    figure("Belief", beliefs, {
      legend: true,
      format: percent,
      y: { range: [-0.03, 1.03], tickformat: ".0%", dtick: 0.5 },
    }),
    ...Object.entries(OF_MOTOR).map(([key, title]) => figure(title, [{ key, tint: "text" }])),
    figure("Departure from baseline, limit 1", [{ key: "departure", tint: "text" }], DEPARTURE),
    ...Object.entries(OF_SENSORS).map(([level, title]) =>
      figure(
        title,
        drawn.map((sensor) => ({ ...sensor, key: `${level}:${sensor.name}` })),
        { bySensor: true, ...(level === "temperature" && { y: {} }) },
      ),
    ),
  ];
  return { all, sensors };
}

/** A series' mean, with each step's range behind it so that a short event shows in a long span. */
function line({ time, step_s, series }, windowS, { key, ...rest }) {
  const longestStepS = Math.max(1.5 * step_s, step_s + 2 * windowS);
  // A null between two steps breaks the line where nothing was recorded.
  const steps = time.flatMap((at, index) =>
    index && at - time[index - 1] > longestStepS ? [null, index] : [index],
  );
  const pick = (values) => steps.map((index) => (index === null ? null : values[index]));
  const x = steps.map((index, at) => time[index ?? steps[at - 1]] + step_s / 2);
  const { mean, min, max } = series[key];
  return { width: 1.5, ...rest, x, y: pick(mean), low: pick(min), high: pick(max), series: series[key] };
}

function reader({ time, step_s, windows, motors }, lines, format) {
  return (x, reach) => {
    const at = nearest(time, x - step_s / 2);
    if (at < 0 || Math.abs(time[at] - x) > step_s + 3 * reach) return null;
    const values = lines
      .filter(({ series }) => series.mean[at] !== null)
      .map((each) => {
        const [mean, min, max] = ["mean", "min", "max"].map((key) => format(each.series[key][at]));
        return [each.name && [swatch(each), `${each.name}: `], mean, min !== max && ` (${min} to ${max})`];
      });
    // A motor's name may not fit above its part of the chart.
    const serials = motors
      .filter(({ started, ended }) => started < time[at] + step_s && time[at] <= (ended ?? Infinity))
      .map(({ serial }) => serial);
    const when = [moment(time[at]), count(windows[at], "window"), ...serials.reverse()].join(", ");
    return { x: time[at] + step_s / 2, text: [when, ...(values.length ? values : ["Not known"])] };
  };
}
