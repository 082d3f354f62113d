"""`rotorwatch motor`."""

import click

from ...configs.errors import UserError
from ..messages import MotorRecord
from ..terminal import print_json, print_text
from .reach import Daemon, bench_option, endpoint_argument, with_daemon


@click.command("motor")
@endpoint_argument
@click.option("--start", metavar="SERIAL", help="This motor is now on the bench. It ends any other.")
@click.option("--end", is_flag=True, help="End the motor. Exits with 0 (pass), 1 (fail) or 3 (not judged).")
@bench_option
@click.option("--json", "as_json", is_flag=True, help="Write the motor's record as JSON.")
@with_daemon
def command(daemon: Daemon, start: str | None, end: bool, bench: str | None, as_json: bool) -> None:
    """Tell a running daemon that a motor starts or ends.

    Alarms and all that was learned start afresh. With neither option it names the motor that is on the
    bench. `rotorwatch history --motors` lists past ones.
    """
    if start is not None and end:
        raise UserError("Give --start or --end: end the last motor first, if you want its result")
    control = daemon.control()
    record: MotorRecord | None
    if start is not None:
        record = control.start_motor(bench, start)
    elif end:
        record = control.end_motor(bench)
    else:
        record = control.motor(bench)
    if as_json:
        print_json(record)
    elif record is None:
        print_text("No motor has been started.")
    else:
        state = (record["result"] or "under test").replace("_", " ")
        for line in (f"Motor {record['serial']} on {record['bench']}: {state}", *record["reasons"]):
            print_text(line)
    if record and record["result"]:
        from ..monitor.outcome import EXIT_STATUS

        click.get_current_context().exit(EXIT_STATUS[record["result"]])
