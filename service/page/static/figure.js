// A figure is plain data, which this turns into plotly's traces and layout in the present theme.
//
//   extent   the whole x range; `time` makes it Unix seconds
//   lines    each {x, y, tint, dash, width}; `low` and `high` add a band, and may stand without `y`
//   heat     {x, y, z}, with a row of z for each y
//   marks    each {x, label, tint, dash, faint, onTop}, as upright lines; `levels` are {y, tint}, as level ones
//            the name of a `leading` mark is bold, and no other can take its place
//   labelRows  how many rows above the plot hold the names of marks and shades
//   shades   each {from, to, label, filled}
//   y        settings of plotly's y axis

const DOTS_APART_PX = 8;
const TIME_AXIS = {
  type: "date",
  tickformatstops: [
    { dtickrange: [null, 999], value: "%M:%S.%L" },
    { dtickrange: [1000, 59999], value: "%H:%M:%S" },
    { dtickrange: [60000, 21599999], value: "%H:%M" },
    { dtickrange: [21600000, 86399999], value: "%e %b %H:%M" },
    { dtickrange: [86400000, 2419199999], value: "%e %b" },
    { dtickrange: [2419200000, null], value: "%b %Y" },
  ],
};

const style = () => getComputedStyle(document.documentElement);
const colour = (name) => style().getPropertyValue(`--${name}`).trim();

/** The page's type size in pixels. It grows on a wall screen. */
const rem = () => parseFloat(style().fontSize);

/** Text made safe for plotly, which reads tags, entities and %{templates} in it. */
const plain = (text) => text.replace(/[&<>%]/g, (character) => `&#${character.charCodeAt(0)};`);

/** Fixed, so that charts of one span line up, and a pixel's place on the axis is known. */
export function margins({ labelRows = 0 }) {
  return { l: 3.4 * rem(), r: 0.9 * rem(), t: Math.max(0.9 * labelRows + 0.2, 0.5) * rem(), b: 1.5 * rem() };
}

export function plotted(figure, [from, to], { width, height }) {
  const { lines = [], heat, marks = [], levels = [], shades = [], labelRows = 0, time, y } = figure;
  const place = time ? (x) => (x === null ? null : new Date(1000 * x)) : (x) => x;
  const margin = margins(figure);
  const pixels = (span) => (span / (to - from)) * (width - margin.l - margin.r);
  const axis = {
    gridcolor: `${colour("ink")}24`, // It lies over the marks, which must show through.
    zeroline: false,
    ticks: "",
    exponentformat: "none",
    ticklabelstandoff: 3,
  };
  const inView = marks.filter(({ x }) => from <= x && x <= to);
  const data = [
    ...(heat ? [heatmap(heat, place)] : []),
    ...lines.flatMap((line) => traces(within(line, from, to), place, pixels)),
  ];
  const layout = {
    width,
    height,
    margin,
    paper_bgcolor: "rgba(0,0,0,0)",
    plot_bgcolor: "rgba(0,0,0,0)",
    font: { family: "system-ui, sans-serif", size: 0.78 * rem(), color: colour("quiet") },
    showlegend: false,
    xaxis: {
      ...axis,
      ...(time && TIME_AXIS),
      range: [from, to].map(place),
      nticks: Math.round(width / 75),
      tickangle: 0,
    },
    yaxis: { ...axis, tickformat: ".4~r", ...structuredClone(y) },
    shapes: [
      ...shades.filter(({ filled }) => filled).map((shade) => rectangle(shade, place)),
      ...inView.map((mark) => upright(mark, place)),
      ...levels.map(level),
    ],
    annotations: labels(inView, shades, [from, to], pixels, labelRows).map((label) => ({
      ...label,
      x: place(label.x),
    })),
  };
  return { data, layout };
}

/** The points in view and their two neighbours, so that the y axis fits what is seen. */
function within(line, from, to) {
  const first = Math.max(line.x.findIndex((x) => x >= from) - 1, 0);
  const last = line.x.findLastIndex((x) => x <= to) + 2;
  const part = (key) => line[key]?.slice(first, last);
  return { ...line, x: part("x"), y: part("y"), low: part("low"), high: part("high") };
}

function traces({ x, y, low, high, tint = "text", dash = "solid", width = 1 }, place, pixels) {
  const color = colour(tint);
  // Closer dots would run together, and hide a line's dash.
  const sparse = pixels(x.at(-1) - x[0]) >= DOTS_APART_PX * (x.length - 1);
  const alone = (index) => y[index - 1] == null && y[index + 1] == null;
  const curve = y && {
    x: x.map(place),
    y,
    mode: sparse || y.includes(null) ? "lines+markers" : "lines",
    line: { color, dash, width },
    marker: {
      size: y.map((_, index) => (sparse || alone(index) ? 4 : 0)),
      line: { width: 0 },
    },
  };
  const pale = y ? `${color}30` : color;
  const band = low && {
    ...outline(x.map(place), low, high),
    mode: "lines",
    fill: "toself",
    fillcolor: pale,
    line: { color: pale, width: 1 },
  };
  return [band, curve].filter(Boolean);
}

/** One closed shape for each unbroken run of a band. */
function outline(x, low, high) {
  const runs = [[]];
  x.forEach((_, index) => (low[index] === null ? runs.push([]) : runs.at(-1).push(index)));
  const around = (there, back) =>
    runs.flatMap((run) => [...run.map((at) => there[at]), ...run.map((at) => back[at]).reverse(), null]);
  return { x: around(x, x), y: around(high, low) };
}

function heatmap({ x, y, z, range }, place) {
  const colorscale = [
    [0, colour("card")],
    [0.4, colour("heat-low")],
    [0.75, colour("heat-high")],
    [1, colour("text")],
  ];
  // With no gap at all, plotly would set an inline style, which the page's security policy forbids.
  return {
    type: "heatmap",
    ygap: 0.001,
    x: x.map(place),
    y,
    z,
    zmin: range[0],
    zmax: range[1],
    colorscale,
    showscale: false,
  };
}

function upright({ x, tint = "ink", dash = "solid", faint, onTop }, place) {
  const line = { color: colour(tint) + (faint ? "77" : ""), dash, width: onTop ? 2 : 1 };
  return {
    type: "line",
    x0: place(x),
    x1: place(x),
    yref: "paper",
    y0: 0,
    y1: 1,
    line,
    layer: onTop ? "above" : "below",
  };
}

function level({ y, tint }) {
  const line = { color: colour(tint), dash: "dash", width: 1 };
  return { type: "line", xref: "paper", x0: 0, x1: 1, y0: y, y1: y, line };
}

function rectangle({ from, to }, place) {
  const look = { fillcolor: `${colour("ink")}33`, line: { width: 0 }, layer: "below" };
  return { type: "rect", x0: place(from), x1: place(to), yref: "paper", y0: 0, y1: 1, ...look };
}

/** Names above the plot. One that fits on no row waits for a closer zoom. */
function labels(marks, shades, [from, to], pixels, rows) {
  const halfWidth = (label) => 0.26 * rem() * (label.length + 1);
  const spans = shades
    .map((shade) => ({ ...shade, from: Math.max(shade.from, from), to: Math.min(shade.to, to) }))
    .filter((shade) => shade.label && pixels(shade.to - shade.from) > 2 * halfWidth(shade.label))
    .map((shade) => ({ label: shade.label, x: (shade.from + shade.to) / 2 }));
  const named = [...marks.filter(({ label }) => label), ...spans];
  named.sort((a, b) => !a.leading - !b.leading || a.x - b.x);
  const placed = Array.from({ length: rows }, () => []);
  return named.flatMap(({ x, label, leading }) => {
    const isClear = (other) => pixels(Math.abs(x - other.x)) > halfWidth(label) + halfWidth(other.label);
    const row = placed.findIndex((others) => others.every(isClear));
    if (row < 0) return [];
    placed[row].push({ x, label });
    const font = leading ? { color: colour("text"), weight: 700 } : {};
    const above = { y: 1, yref: "paper", yanchor: "bottom", yshift: 0.9 * rem() * row, borderpad: 0 };
    return { x, text: plain(label), font, showarrow: false, ...above };
  });
}
