"""A recording's summary in words, for the terminal and for the page of plots."""

import time

from ...acquisition.readers.recording import speed_is_given
from ...acquisition.readers.summary import Summary
from ...configs.bench import Bench
from ...configs.text import counted

CHANNEL_HEADER = ("#", "Channel", "Read as", "Unit", "RMS", "Peak", "Mean")


def overview(summary: Summary) -> list[tuple[str, str]]:
    """The facts of the whole file, each with its heading."""
    length = f"{summary.samples} samples" + (f", {summary.duration_s:.6g} s" if summary.duration_s else "")
    if summary.gaps:
        length += f", with {counted(summary.gaps, 'gap')}"
    unstated = "measured by a channel" if summary.measures_speed else "not in the file"
    return [
        ("Format", summary.format),
        ("Rate", f"{summary.rate.hz:.8g} Hz, from {summary.rate.origin}" if summary.rate else "unknown"),
        ("Length", length),
        ("Speed", f"{summary.speed_rpm:.6g} rpm" if summary.speed_rpm else unstated),
        *(
            [("Started", time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(summary.started)))]
            if summary.started
            else []
        ),
    ]


def channel_rows(summary: Summary) -> list[list[str]]:
    """The cells under `CHANNEL_HEADER`."""
    return [
        [
            str(channel.position),
            channel.name,
            "left out: " * channel.left_out + channel.use,
            channel.unit
            + (
                f" (from {channel.stored_unit})"
                if channel.stored_unit not in (channel.unit, "unknown")
                else ""
            ),
            *("" if level is None else f"{level:.5g}" for level in (channel.rms, channel.peak, channel.mean)),
        ]
        for channel in summary.channels
    ]


def advice(summary: Summary, bench: Bench) -> list[str]:
    """The notes on the file, then what a diagnosis still needs."""
    notes, missing = list(summary.notes), list(summary.missing)
    if not (summary.speed_rpm or summary.measures_speed or speed_is_given(bench)):
        missing.append("the shaft speed: pass --rpm, --speed-channel, or --tach CHANNEL with --ppr")
    return [f"Note: {line}" for line in notes] + [f"Needed for a diagnosis: {line}" for line in missing]
