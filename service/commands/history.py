"""`rotorwatch history`."""

import codecs
import contextlib
import csv
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ...configs.atomic import write_atomically
from ...configs.errors import UserError
from ..terminal import print_json
from .options import config_option, with_settings
from .past import no_such_motor, open_history, read_span, since_option, until_option
from .values import FILE, check_output

if TYPE_CHECKING:
    from ...configs.bench import Settings

_STEPS_S = {"window": 0, "10s": 10, "5min": 300, "1h": 3600}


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
@since_option
@until_option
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
    from ..monitor.export import alarm_rows, motor_rows, trend_rows
    from ..monitor.motors import EVERY_MOTOR

    start, end = read_span(since, until)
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
        raise no_such_motor(serial)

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
