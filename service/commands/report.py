"""`rotorwatch report`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from ...configs.errors import UserError
from ..terminal import print_text
from .benchfile import bench_file
from .options import config_option, with_settings
from .past import no_such_motor, open_history, read_span, since_option, until_option
from .values import WEB_PAGE, check_output

if TYPE_CHECKING:
    from ...configs.bench import Settings


@click.command("report")
@config_option
@with_settings("folder")
@click.option("--bench", metavar="NAME", help="Which bench, where the history has several.")
@click.option("--serial", metavar="S", help="The latest test of this motor, in place of a span.")
@since_option
@until_option
@click.option(
    "--out",
    type=WEB_PAGE,
    default="report.html",
    show_default=True,
    metavar="FILE.html",
    help="The page to write.",
)
def command(
    settings: "Settings",
    bench: str | None,
    serial: str | None,
    since: str | None,
    until: str | None,
    out: Path,
) -> None:
    """Write a printable report on a motor or a span of history."""
    from ..report.page import write_report
    from ..report.stored import motor_report, span_report

    start, end = read_span(since, until)
    reader = open_history(settings)
    check_output(out, b"<!doctype html>", "an earlier report")
    if serial is not None:
        records = reader.motors(bench, serial=serial.strip(), start=start, end=end, limit=1)
        if not records:
            raise no_such_motor(serial)
        report = motor_report(reader, records[0])
    else:
        names = list(reader.series())
        if len(chosen := [name for name in names if bench in (None, name)]) != 1:
            raise UserError(f"Choose a bench with --bench. The history has: {', '.join(names) or 'none yet'}")
        known = settings.bench_named(chosen[0]) if bench_file().path else None
        report = span_report(reader, chosen[0], start, end, known)
    write_report(out, report)
    print_text(f"Wrote {out}", stderr=True)
