// A chart keeps its figure, its zoom and its cursor. plotly only paints them, so no redraw can lose one.

import { h, show } from "./dom.js";
import { margins, plotted } from "./figure.js";
import { gestures } from "./gestures.js";

const REACH_PX = 8;
let loading;

/** plotly's script is large, so it is loaded with the first chart. */
function loadPlotly() {
  loading ??= new Promise((resolve, reject) => {
    const onerror = () => {
      loading = undefined;
      reject(new Error("The chart library did not load"));
    };
    document.head.append(h("script", { src: "plotly.min.js", onload: resolve, onerror }));
  });
  return loading;
}

/** A span of the x axis that any number of charts may share. A `range` of null is the whole figure. */
export class Zoom extends EventTarget {
  constructor(range = null) {
    super();
    this.range = range;
  }

  set(range) {
    this.range = range;
    this.dispatchEvent(new Event("change"));
  }
}

/**
 * A titled chart that lasts until `signal` aborts. It draws a figure (see figure.js), which may also have
 * `read(x, reach, height)`, giving the cursor's `x`, its `text` as lines, and any `marks` to add once it is set.
 */
export function chart(title, signal, { zoom = new Zoom(), size = "" } = {}) {
  const [heading, plot, notice] = [h("h3", title), h("div.plot"), h("p.notice")];
  const [hair, readout, selection] = ["hair", "readout", "selection"].map((name) =>
    h(`div.${name}`, { hidden: true }),
  );
  const whole = h("button.small", { onclick: () => zoom.set(null), hidden: true }, "Zoom out");
  const area = h(`div.chart.${size}`, plot, hair, selection);
  let figure, pinned, hovered;
  let inView = false;
  let stale = false;

  const range = () => zoom.range ?? figure.extent;

  /** The x of each pixel, and back. */
  function scale() {
    const [{ l, r }, [from, to]] = [margins(figure), range()];
    const step = (to - from) / (area.clientWidth - l - r);
    const x = (pixel) => Math.min(Math.max(from + (pixel - l) * step, from), to);
    return { x, pixel: (value) => l + (value - from) / step, reach: REACH_PX * step };
  }

  function spot(left, top) {
    const { t, b } = margins(figure);
    return [scale().x(left), scale().reach, 1 - (top - t) / (area.clientHeight - t - b)];
  }

  const reading = (at) => (at && figure?.read?.(...at)) || null;

  function showCursor() {
    const found = reading(hovered ?? pinned);
    hair.hidden = readout.hidden = !found || found.x < range()[0] || found.x > range()[1];
    if (hair.hidden) return;
    const left = scale().pixel(found.x);
    Object.assign(hair.style, { left: `${left}px`, top: `${margins(figure).t}px` });
    readout.style.top = `${area.offsetTop + margins(figure).t}px`;
    readout.classList.toggle("left", left > area.clientWidth / 2);
    show(
      readout,
      found.text.map((line) => h("div", line)),
    );
  }

  /** Charts that nobody sees wait until they are scrolled to. */
  async function paint() {
    whole.hidden = !zoom.range;
    stale = true;
    if (!inView || !figure) return;
    await loadPlotly();
    if (signal.aborted || !figure || !stale || !area.clientWidth) return;
    stale = false;
    const marks = figure.marks && [...figure.marks, ...(reading(pinned)?.marks ?? [])];
    const box = { width: area.clientWidth, height: area.clientHeight };
    await Plotly.react(plot, {
      ...plotted({ ...figure, marks }, range(), box),
      config: { staticPlot: true },
    });
    showCursor();
  }

  const ifDrawn =
    (act) =>
    (...pixels) =>
      figure && act(...pixels);
  gestures(area, {
    hover: ifDrawn((...pixels) => ((hovered = spot(...pixels)), showCursor())),
    leave: () => ((hovered = null), showCursor()),
    tap: ifDrawn((...pixels) => {
      const at = spot(...pixels);
      pinned = pinned && Math.abs(pinned[0] - at[0]) < at[1] ? null : at;
      paint();
    }),
    drag(span) {
      selection.hidden = !span;
      if (span) Object.assign(selection.style, { left: `${span[0]}px`, width: `${span[1] - span[0]}px` });
    },
    select: ifDrawn((span) => {
      const [from, to] = span.map(scale().x);
      if (to - from > (figure.finest ?? 0)) zoom.set([from, to]);
    }),
    reset: () => zoom.set(null),
  });

  const watchers = [
    new ResizeObserver(paint),
    new IntersectionObserver((entries) => {
      inView = entries.at(-1).isIntersecting;
      if (stale) paint();
    }),
  ];
  for (const watcher of watchers) watcher.observe(area);
  zoom.addEventListener("change", paint, { signal });
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", paint, { signal });
  signal.addEventListener("abort", () => {
    for (const watcher of watchers) watcher.disconnect();
    window.Plotly?.purge(plot);
  });

  return {
    element: h("div.chart-box", h("div.row.chart-head", heading, whole), area, readout, notice),
    zoom,
    rename: (text) => show(heading, text),
    draw(next) {
      figure = next;
      show(notice);
      return paint();
    },
    /** Put a message in the place of the figure, which could otherwise pass for what was asked for. */
    say(text) {
      figure = null;
      window.Plotly?.purge(plot);
      showCursor();
      show(notice, text);
    },
  };
}

/** The position of the value nearest to `x`, or -1 if there is none. */
export function nearest(values, x) {
  const distance = (index) => Math.abs(values[index] - x);
  return values.reduce((best, _, index) => (best < 0 || distance(index) < distance(best) ? index : best), -1);
}
