"""A report's figures: the trends, the order spectra against the baseline, and the waterfall."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

import numpy as np
import plotly.graph_objects as go

from ...configs.machine import Bearing
from ...processing.signals import Floats, Indices
from ...processing.spectra import defect_lines
from ..monitor.series import SEVERITIES
from ..monitor.waterfall import Waterfall
from ..offline.charts import COLOURS, Part, new_figure, plain
from .contents import Report

MAX_CHANNELS = len(COLOURS)
_TRENDS = {
    "health_index": ("Health index: 0.5 is warning, and 1 danger", ""),
    "velocity_mm_s": ("Vibration velocity", "mm/s RMS"),
    "rms_g": ("Acceleration", "g RMS"),
    "current": ("Current", "A RMS"),
    "torque": ("Torque", "N·m"),
    "temperature": ("Temperature", "°C"),
    "speed_rpm": ("Speed", "rpm"),
    "load": ("Load", "own unit"),
}
_DEFECTS = {"BPFO": "outer race", "BPFI": "inner race", "2xBSF": "ball", "FTF": "cage"}
_AVERAGED_ROWS = 4
_LIKE_SPEED = 0.04
_TOP_ORDER = 20
_RANGE_DB = 45


def trends(report: Report) -> list[Part]:
    """The severity at its worst in each step, and the mean of each level."""
    figures = []
    if report.values("severity"):
        figures.append(_over_time(report, "Severity", "", 135))
        _add_series(figures[0], report, "severity", "max", line_shape="hv")
        figures[0].update_yaxes(tickvals=list(range(4)), ticktext=SEVERITIES, range=[-0.3, 3.3])
    for kind, (title, unit) in _TRENDS.items():
        names = [name for name in report.trend["series"] if name.partition(":")[0] == kind]
        names.sort(key=lambda name: -max(value for _, value in report.values(name)))
        if not names or (kind in ("speed_rpm", "load") and _is_steady(report, kind)):
            continue
        highest = f", the {MAX_CHANNELS} highest channels" * (len(names) > MAX_CHANNELS)
        figures.append(_over_time(report, title + highest, unit, 155))
        figures[-1].update_yaxes(rangemode="tozero")
        for name in sorted(names[:MAX_CHANNELS]):
            _add_series(figures[-1], report, name, "mean")
    return [*figures] or ["No window was diagnosed."]


def spectra(report: Report, bearings: Sequence[Bearing]) -> tuple[list[Part], list[Part]]:
    """The order spectra at the worst moment, and the waterfall, of the channel that shows most."""
    fall = report.waterfall
    if fall is None:
        return ["No spectrum was taken of a turning shaft."], []
    now, before = _rows(report, fall)
    channel = _channel(report, fall, now, before)
    top = max([_TOP_ORDER, *(1.1 * line.order for line in defect_lines(bearings) if line.harmonic <= 3)])
    orders = fall.orders[fall.orders <= top]
    when = f"{'at ' * report.by_clock}{report.moment(fall.time[now[-1]])}"
    text = f"Channel {fall.channels[channel]} at {fall.speed_rpm[now[-1]]:.0f} rpm, {when}. "
    baseline, rows, source = fall, before, "the earliest running at this speed in which nothing was found"
    if report.reference and (report.settings.get("model") or not before.size):
        words, other = report.reference
        alike = _at_speed(other, fall.speed_rpm[now[-1]])[:_AVERAGED_ROWS]
        if alike.size and len(other.channels) == len(fall.channels):
            baseline, rows, source = other, alike, words
    text += (
        f"The baseline is {source}."
        if rows.size
        else "There is no healthy running at this speed to compare with."
    )
    lines: list[Part] = [f"{text} An order is a multiple of the shaft's speed."]
    falls: list[Part] = []
    for title, kind in {"Spectrum": "amplitude", "Envelope spectrum (impacts)": "envelope"}.items():
        shown, usual = (getattr(each, kind)[:, channel, : len(orders)] for each in (fall, baseline))
        figure = _figure(title, "Order", "Peak amplitude", 220)
        for name, levels, colour in (
            ("Baseline", usual[rows], COLOURS[6]),
            ("Measured", shown[now], COLOURS[0]),
        ):
            if len(levels):
                heights = levels.mean(axis=0).astype(np.float32)
                figure.add_scatter(x=orders, y=heights, name=name, line={"color": colour, "width": 1.3})
        figure.update_xaxes(range=[0, orders[-1]])
        if kind == "envelope":
            _mark_defects(figure, bearings, orders[-1])
        else:
            figure.update_yaxes(type="log", dtick=1)
        lines.append(figure)
        falls.append(
            _waterfall(report, f"{title}, channel {fall.channels[channel]}", fall.time, orders, shown)
        )
    return lines, falls


def _is_steady(report: Report, series: str) -> bool:
    values = [value for _, value in report.values(series, "mean")]
    return max(values) - min(values) <= 0.01 * abs(max(values))


def _rows(report: Report, fall: Waterfall) -> tuple[Indices, Indices]:
    """The spectra of the gravest moment, and the earliest sound ones at its speed."""
    ranks = np.zeros((2, len(fall.time)))
    for row, series in enumerate(("health_index", "severity")):
        if known := report.values(series):
            times, values = np.array(known).T
            ranks[row] = values[(np.searchsorted(times, fall.time, side="right") - 1).clip(0)]
    worst = np.lexsort(ranks)[-1] if ranks[1].any() else len(fall.time) - 1
    alike = _at_speed(fall, fall.speed_rpm[worst])
    count = min(max(len(alike) // 2, 1), _AVERAGED_ROWS)
    now = alike[(alike <= worst) & (ranks[1, alike] == ranks[1, worst])][-count:]
    return now, alike[(alike < now[0]) & (ranks[1, alike] == 0)][:count]


def _at_speed(fall: Waterfall, speed_rpm: float) -> Indices:
    return np.flatnonzero(np.abs(fall.speed_rpm - speed_rpm) <= _LIKE_SPEED * speed_rpm)


def _channel(report: Report, fall: Waterfall, now: Indices, before: Indices) -> int:
    worst = report.findings.worst if report.findings else None
    if worst and (sensor := worst.get("sensor")) and sensor in fall.channels:
        return fall.channels.index(sensor)
    level = fall.envelope[now].mean(axis=(0, 2))
    return int(np.argmax(level / fall.envelope[before].mean(axis=(0, 2)) if before.size else level))


def _mark_defects(figure: go.Figure, bearings: Sequence[Bearing], top: float) -> None:
    lines = [line for line in defect_lines(bearings) if line.name != "shaft" and line.order < top]
    for n, name in enumerate(dict.fromkeys(line.name for line in lines)):
        orders = [line.order for line in lines if line.name == name]
        figure.add_scatter(
            x=[x for order in orders for x in (order, order, None)],
            y=[0, 1, None] * len(orders),
            name=plain(" ".join(_DEFECTS.get(word, word) for word in name.split())),
            mode="lines",
            line={"color": COLOURS[1 + n % 4], "width": 1, "dash": ("dot", "dash")[n // 4 % 2]},
            yaxis="y2",
        )
    figure.update_layout(yaxis2={"overlaying": "y", "range": [0, 1], "visible": False, "fixedrange": True})


def _waterfall(report: Report, title: str, times: Floats, orders: Floats, levels: Floats) -> go.Figure:
    decibels = np.rint(20 * np.log10(levels.T / levels.max())).clip(-127).astype(np.int8)
    figure = _over_time(report, title, "Order", 245)
    edges = np.r_[report.start, (times[1:] + times[:-1]) / 2, report.end]
    figure.add_heatmap(
        x=_axis(report, edges),
        y=orders,
        z=decibels,
        zmin=max(-_RANGE_DB, min(int(np.quantile(decibels, 0.25)), -10)),
        zmax=0,
        colorscale="Blues",
        colorbar={"title": {"text": "dB"}, "thickness": 10},
    )
    return figure


def _figure(title: str, x_title: str, y_title: str, height: int) -> go.Figure:
    figure = new_figure(title, x_title, y_title, height)
    figure.update_layout(margin={"t": 10, "b": 45, "r": 60, "autoexpand": False})
    return figure


def _over_time(report: Report, title: str, y_title: str, height: int) -> go.Figure:
    figure = _figure(title, "" if report.by_clock else "Seconds of signal", y_title, height)
    figure.update_xaxes(range=_axis(report, [report.start, report.end]), tickangle=0)
    return figure


def _axis(report: Report, times: Any) -> list[Any]:
    """Plotly shows a time as it is written, so each is written in local time."""
    return [datetime.fromtimestamp(at) if report.by_clock else float(at) for at in times]  # noqa: DTZ006


def _add_series(figure: go.Figure, report: Report, name: str, statistic: str, **style: str) -> None:
    series: Any = report.trend["series"][name]
    times, values = np.array(report.trend["time"]), np.array(series[statistic], float)
    steps = np.diff(times)
    # No line is drawn across a time in which nothing was watched.
    breaks = np.flatnonzero(steps > 5 * np.median(steps)) + 1 if len(steps) else np.arange(0)
    channel = name.partition(":")[2]
    figure.add_scatter(
        x=_axis(report, np.insert(times, breaks, times[breaks])),
        y=np.insert(values, breaks, np.nan),
        name=plain(f"channel {channel}" if channel.isdigit() else channel),
        showlegend=bool(channel),
        mode="lines+markers",
        marker_size=5 if len(times) < 60 else 2,
        line_width=1.3,
        **style,
    )
