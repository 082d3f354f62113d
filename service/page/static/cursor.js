// The cursor on a spectrum: it finds the peak, reads it, and marks its harmonics and sidebands.

import { nearest } from "./chart.js";
import { digits } from "./words.js";

const HARMONICS = 20;
const WATCHED_ORDERS = 0.14;
const SIDEBANDS = [-2, -1, 1, 2];

/** A figure's `read`. `spacing` is between sidebands, on the spectrum's own axis; 0 marks none. */
export function spectrumCursor(curve, { axis, speed_rpm, unit }, spacing) {
  return (x, reach) => {
    const at = highest(curve, x, reach);
    if (at < 0) return null;
    const peak = summit(curve, at);
    const shaftHz = speed_rpm / 60;
    const [hertz, order] = axis === "orders" ? [peak * shaftHz, peak] : [peak, shaftHz && peak / shaftHz];
    const watched = curve.baseline?.find((line) => Math.abs(line.order - order) < WATCHED_ORDERS);
    const text = [
      [`${hertz.toFixed(1)} Hz`, order && `${order.toFixed(2)}x`, height(curve.y[at], unit)]
        .filter(Boolean)
        .join(" · "),
      watched &&
        `${Math.round(watched.rise_db)} dB over the baseline, limit ${Math.round(watched.allowed_db)} dB`,
    ];
    const marks = [
      ...Array.from({ length: HARMONICS }, (_, index) => ({
        x: (index + 1) * peak,
        tint: "cursor",
        label: index > 0 && `×${index + 1}`,
      })),
      ...(spacing ? SIDEBANDS : []).map((side) => ({
        x: peak + side * spacing,
        tint: "cursor",
        dash: "dot",
      })),
    ];
    return { x: peak, text: text.filter(Boolean), marks };
  };
}

/** The reasons give a depth in dB. */
const height = (value, unit) =>
  unit === "depth"
    ? `depth ${digits(value)} (${Math.round(20 * Math.log10(value))} dB)`
    : `${digits(value)} ${unit}`;

function highest({ x: positions, y }, x, reach) {
  const isHigher = (index, best) => Math.abs(positions[index] - x) <= reach && y[index] > y[best];
  return positions.reduce((best, _, index) => (isHigher(index, best) ? index : best), nearest(positions, x));
}

/** A parabola through three bins' logarithms places a peak between them, so that high harmonics stay in step. */
function summit({ x, y }, at) {
  const [before, top, after] = [at - 1, at, at + 1].map((index) => Math.log(y[index]));
  const shift = (before - after) / (2 * (before - 2 * top + after));
  return top >= before && top >= after && Math.abs(shift) <= 0.5
    ? x[at] + (shift * (x[at + 1] - x[at - 1])) / 2
    : x[at];
}
