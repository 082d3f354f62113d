"""`rotorwatch test`."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ...configs.errors import UserError
from ..terminal import print_json, print_text
from .benchfile import overruled
from .options import SIGNAL, SPEED, config_option, with_bench
from .replay import takes_of
from .values import FILE, WEB_PAGE, Duration, check_output

if TYPE_CHECKING:
    from ...configs.bench import Bench


@click.command("test")
@click.argument("files", nargs=-1, type=FILE, metavar="FILE...")
@config_option
@with_bench("model", "bearing", "rules", *SPEED, "turns", *SIGNAL, "required_s", "required_rpm")
@click.option("--serial", required=True, metavar="S", help="The motor's serial number.")
@click.option("--seconds", type=Duration(86_400), help="Test the bench file's source for this long.")
@click.option("--report", type=WEB_PAGE, metavar="FILE.html", help="Write a report that prints.")
@click.option("--json", "as_json", is_flag=True, help="Write the result as one JSON object.")
def command(
    bench: "Bench",
    files: tuple[Path, ...],
    serial: str,
    seconds: float | None,
    report: Path | None,
    as_json: bool,
) -> None:
    """Pass or fail one motor.

    It judges the motor's recordings or their manifest, or a bench for a given time. Exits with 0 for a
    pass, 1 for a fail, and 3 where it could not judge.
    """
    from ...acquisition.sheet import is_sheet
    from ..interrupts import stop_requests
    from ..monitor.outcome import EXIT_STATUS, checked_serial
    from ..report.motortest import MotorTest
    from ..report.runs import run_on_bench, run_on_recordings, trained_reference
    from ..wording import sentence

    serial = checked_serial(serial)
    seconds = None if overruled("seconds", by="files") else seconds
    files = () if overruled("files", by="seconds") else files
    if any(path.suffix.lower() == ".toml" for path in files):
        raise UserError("To test on a bench, pass --config BENCH.toml with --seconds")
    if files and seconds:
        raise UserError("Give recordings, or --seconds for a bench, but not both")
    if not (files or seconds or (bench.source and bench.source.kind == "replay")):
        raise UserError("Name the motor's recordings, or pass --config BENCH.toml with --seconds")
    if report:
        check_output(report, b"<!doctype html>", "an earlier report")
    if seconds:
        test = MotorTest(bench, serial, for_report=bool(report))
        with stop_requests() as stops:
            run_on_bench(test, bench, seconds, lambda: bool(stops))
    else:
        manifest = files[0] if len(files) == 1 and is_sheet(files[0]) else None
        takes = takes_of(bench, () if manifest else files, manifest)
        speeds = bench.required_rpm or tuple({take.bench.rpm: None for take in takes if take.bench.rpm})
        required = bench.model_copy(update={"required_rpm": speeds}) if manifest and speeds else bench
        test = MotorTest(required, serial, for_report=bool(report))
        run_on_recordings(test, bench, takes)
    outcome, findings = test.outcome(), test.findings
    shown = findings.last if outcome.result == "pass" else findings.worst
    if as_json:
        print_json(
            {"serial": serial, **outcome._asdict()}
            | {
                key: dict(shown or {}).get(key)
                for key in ("verdict", "severity", "health_index", "sensor", "part")
            }
            | {"unchecked": findings.unchecked, "windows": findings.windows, "seconds": findings.seconds}
            | {"judged_s": findings.judged_s, "alarms": test.events, "model": test.model or None}
            | {"report": report and str(report)}
        )
    else:
        print_text(f"Motor {serial}: {outcome.result.replace('_', ' ')}")
        for line in (*outcome.reasons, *(f"not checked: {words}" for words in findings.unchecked)):
            print_text(f"  {sentence(line)}")
    if report:
        from ..report.page import write_report

        reference = trained_reference(bench, shown["speed_rpm"]) if shown else None
        write_report(report, replace(test.report(), reference=reference))
        print_text(f"Wrote {report}", stderr=True)
    click.get_current_context().exit(EXIT_STATUS[outcome.result])
