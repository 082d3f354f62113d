"""The page of `inspect --plot`: each channel's waveform, spectrum and envelope spectrum."""

import itertools
from pathlib import Path

import numpy as np
import plotly.graph_objects as go

from ...acquisition.readers.summary import ChannelSummary, Summary
from ...configs.bench import Bench
from ...configs.channels import accelerometers
from ...configs.errors import UserError
from ...processing import spectra
from ...processing.signals import Block, Stream
from ...processing.windower import Windower
from .charts import COLOURS, Part, Table, add_curve, new_figure, write_page
from .overview import CHANNEL_HEADER, advice, channel_rows, overview

MAX_PLOTTED_CHANNELS = 16
_SEGMENT_S = 2.0
"""Resolves lines 0.5 Hz apart. A longer one would only show the speed's wander."""
_ENVELOPE_HZ = 1000.0
_SHAFT_ORDERS = 12
_FEWEST_SAMPLES = 8
_LINES = (
    "A damaged bearing strikes at its own rate, which shows best in the envelope spectrum. BPFO is the rate "
    "for the outer race, BPFI for the inner race, 2xBSF for a ball, and FTF is the cage's speed. "
    "Peaks on the shaft's lines come from unbalance, misalignment or looseness."
)


def write_plots(page: Path, file: Path, summary: Summary, bench: Bench) -> None:
    """Draw the summary's excerpt. Defect lines need a speed and a bearing."""
    if summary.rate is None:
        raise UserError(f"--plot needs the sample rate of {file}: pass --rate-hz")
    rate_hz = summary.rate.hz
    speed_rpm = _tach_rpm(summary, bench, rate_hz) or bench.rpm or summary.speed_rpm
    lines = spectra.defect_lines(bench.bearing) if speed_rpm else []
    channels = [channel for channel in summary.channels if channel.position in summary.excerpt]
    shown_s = len(summary.excerpt[channels[0].position]) / rate_hz
    remarks = [f"The plots show {shown_s:.4g} s without a gap. Drag to zoom, and double-click to zoom out."]
    if speed_rpm:
        remarks.append(f"Lines are marked for {speed_rpm:.5g} rpm; click a name in the legend to hide them.")
    if speed_rpm and bench.bearing:
        remarks.append(_LINES)
    else:
        remarks.append(
            "To mark the defect lines, pass --bearing and the speed (--rpm, or --tach with --ppr)."
        )
    if len(channels) > MAX_PLOTTED_CHANNELS:
        remarks.append(f"Only {MAX_PLOTTED_CHANNELS} channels are drawn: choose others with --channels.")
    headings, facts = zip(*overview(summary), strict=True)
    tables = [Table(headings, [facts]), Table(CHANNEL_HEADER, channel_rows(summary))]
    sections: dict[str, list[Part]] = {"": [*tables, *advice(summary, bench), " ".join(remarks)]}
    for channel in channels[:MAX_PLOTTED_CHANNELS]:
        sections[f"Channel {channel.name}"] = _figures(
            summary, channel, rate_hz, (speed_rpm or 0) / 60, lines
        )
    write_page(page, file.name, sections)


def _tach_rpm(summary: Summary, bench: Bench, rate_hz: float) -> float | None:
    if summary.tach is None:
        return None
    tach = summary.excerpt[summary.tach].astype(np.float32)
    windower = Windower.for_bench(
        Stream(rate_hz, accelerometers("tach"), True, tach_ppr=summary.ppr), bench, 1
    )
    windows = windower.push(Block(0, tach[None], tach)) + windower.finish()
    speeds = [window.speed_rpm for window in windows if window.speed_rpm]
    return float(np.median(speeds)) if speeds else None


def _figures(
    summary: Summary,
    channel: ChannelSummary,
    rate_hz: float,
    shaft_hz: float,
    lines: list[spectra.DefectLine],
) -> list[Part]:
    signal = summary.excerpt[channel.position][None]
    unit = "stored value" if channel.unit == "unknown" else channel.unit
    figures = [_draw("Waveform", "Time (s)", unit, spectra.waveform(signal, rate_hz, signal.size))]
    if channel.use != "vibration" or signal.size < _FEWEST_SAMPLES:
        return [*figures]
    segment, peak = max(round(_SEGMENT_S * rate_hz), _FEWEST_SAMPLES), f"{unit}, peak"
    spectrum = spectra.spectrum(signal, rate_hz, segment)
    figures.append(_draw("Spectrum", "Frequency (Hz)", peak, spectrum))
    figures[-1].update_yaxes(type="log")
    top_hz = shaft_hz * max([_SHAFT_ORDERS, *(1.1 * line.order for line in lines)]) or _ENVELOPE_HZ
    low_hz, high_hz = (share * rate_hz for share in spectra.ENVELOPE_BAND)
    zoomed = {
        "Spectrum, low frequencies": spectrum,
        f"Envelope spectrum of {low_hz:.0f} to {high_hz:.0f} Hz": spectra.envelope_spectrum(
            signal, rate_hz, segment
        ),
    }
    for title, curve in zoomed.items():
        figures.append(_draw(title, "Frequency (Hz)", peak, curve.up_to(top_hz)))
        _mark(figures[-1], [line for line in lines if line.order * shaft_hz < rate_hz / 2], shaft_hz)
    return [*figures]


def _draw(title: str, x_title: str, y_title: str, curve: spectra.Curve) -> go.Figure:
    figure = new_figure(title, x_title, y_title, height=300)
    add_curve(figure, float(curve.x[min(1, len(curve.x) - 1)]) or 1, curve.y[0])
    return figure


def _mark(figure: go.Figure, lines: list[spectra.DefectLine], shaft_hz: float) -> None:
    """Each family of lines is one trace, on a second axis so that it spans the plot at any zoom."""
    colours = itertools.chain([COLOURS[6]], itertools.cycle(COLOURS[1:5]))
    for name, colour in zip(dict.fromkeys(line.name for line in lines), colours, strict=False):
        family = [line for line in lines if line.name == name]
        figure.add_scatter(
            x=[x for line in family for x in (line.order * shaft_hz, line.order * shaft_hz, None)],
            y=[0, 1, None] * len(family),
            name=f"{name}, {family[0].order * shaft_hz:.1f} Hz",
            mode="lines",
            line={"color": colour, "width": 1.2, "dash": "dot"},
            hoverinfo="x+name",
            yaxis="y2",
        )
    figure.update_layout(
        height=360, yaxis2={"overlaying": "y", "range": [0, 1], "visible": False, "fixedrange": True}
    )
