"""`rotorwatch history`."""

import codecs
import contextlib
import csv
import re
import sys
import time
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ...configs.atomic import write_atomically
from ...configs.errors import UserError
from ..terminal import print_json
from .options import config_option, with_settings
from .values import FILE, check_output

if TYPE_CHECKING:
    from ...configs.bench import Settings
    from ..monitor.history import HistoryReader

_STEPS_S = {"window": 0, "10s": 10, "5min": 300, "1h": 3600}
_UNITS_S = {"s": 1, "m": 60, "min": 60, "h": 3600, "d": 86_400}


def _moment(option: str, text: str) -> float:
    """Unix seconds from an age or an ISO date."""
    if age := re.fullmatch(r"(\d+(?:\.\d+)?) ?(s|m|min|h|d)", text):
        return time.time() - float(age[1]) * _UNITS_S[age[2]]
    try:
        return datetime.fromisoformat(text).timestamp()
    except (ValueError, OverflowError, OSError):
        raise UserError(
            f"{option} {text!r} is no time: give an age (30min, 12h, 7d) or a date (2026-03-01T14:30)"
        ) from None


def span_options(since: str | None, until: str | None) -> tuple[float, float]:
    from ..monitor.history import FOREVER

    start = _moment("--since", since) if since else -FOREVER
    end = _moment("--until", until) if until else FOREVER
    if start >= end:
        raise UserError("--since must be earlier than --until: swap them")
    return start, end


def open_history(settings: "Settings") -> "HistoryReader":
    from ..monitor.history import HistoryReader

    reader = HistoryReader(settings.storage.folder)
    if not reader.path.exists():
        raise UserError(
            f"There is no history in {reader.path.parent}: name the daemon's bench file with --config, "
            "or its data folder with --folder"
        )
    return reader


@click.command("history")
@config_option
@with_settings("folder")
@click.option("--bench", metavar="NAME", help="Only this bench.")
@click.option("--alarms", is_flag=True, help="Export alarm events in place of trends.")
@click.option("--motors", is_flag=True, help="List the motors that were tested, the newest first.")
@click.option("--serial", metavar="S", help="Only the motor with this serial number.")
@click.option("--json", "as_json", is_flag=True, help="With --motors, write their whole records as JSON.")
@click.option(
    "--step",
    type=click.Choice(_STEPS_S),
    default="10s",
    show_default=True,
    help="What one row of trends spans.",
)
@click.option("--since", metavar="TIME", help="An age (30min, 12h, 7d) or a local date (2026-03-01T14:30).")
@click.option("--until", metavar="TIME", help="The same, for the end.")
@click.option("--out", type=FILE, metavar="FILE.csv", help="Write to this file in place of stdout.")
def command(
    settings: "Settings",
    *,
    bench: str | None,
    alarms: bool,
    motors: bool,
    serial: str | None,
    as_json: bool,
    step: str,
    since: str | None,
    until: str | None,
    out: Path | None,
) -> None:
    """Export trends, alarm events or motors as CSV."""
    from ..monitor.export import EVERY_MOTOR, alarm_rows, motor_rows, trend_rows

    start, end = span_options(since, until)
    if (alarms and motors) or (as_json and (out or not motors)):
        raise UserError("Choose one of --alarms and --motors. --json is for --motors, and writes to stdout")
    reader = open_history(settings)
    if out and out.resolve().is_relative_to(reader.path.parent.resolve()) and out.suffix.lower() != ".csv":
        raise UserError(f"{out} could replace the daemon's own data: name a .csv file")
    if out:
        check_output(out, codecs.BOM_UTF8 + b"time,", "an earlier export")
    if (
        bench is not None
        and bench not in (benches := reader.series())
        and not (reader.events(bench, limit=1) or reader.motors(bench, limit=1))
    ):
        raise UserError(f"The history has no bench named {bench!r}: use one of {', '.join(benches)}")
    if serial is not None and not reader.motors(bench, serial=serial, limit=1):
        raise UserError(f"The history has no motor {serial!r}: `rotorwatch history --motors` lists them")

    if motors:
        records = reader.motors(bench, serial=serial, start=start, end=end, limit=EVERY_MOTOR)
        if as_json:
            print_json(records)
            return
        rows = motor_rows(records)
    elif alarms:
        rows = alarm_rows(reader, bench, start, end, serial)
    else:
        if reader.thinned(_STEPS_S[step], start):
            click.echo(
                "Older rows of this step have been thinned; a longer --step reaches further.", err=True
            )
        rows = trend_rows(reader, bench, _STEPS_S[step], start, end, serial)
    # Excel takes a file for UTF-8 only if it starts with a byte order mark.
    with write_atomically(out) if out else contextlib.nullcontext(sys.stdout.buffer) as file:
        text = codecs.getwriter("utf-8-sig" if out else "utf-8")(file)
        csv.writer(text).writerows(rows)
        file.flush()
    if out:
        click.echo(f"Wrote {out}", err=True)
