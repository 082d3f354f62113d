"""`rotorwatch alarms`."""

import time
from typing import TYPE_CHECKING

import click

from ...configs.errors import UserError
from ..liveview import alarm_text, print_entry
from ..terminal import console, print_json
from .reach import Daemon, bench_option, endpoint_argument, with_daemon
from .values import Duration

if TYPE_CHECKING:
    from ..messages import Alarm


@click.command("alarms")
@endpoint_argument
@click.option("--acknowledge", "--ack", metavar="ALARM", help="Acknowledge this alarm.")
@click.option("--clear", metavar="ALARM", help="End this alarm, which can no longer be checked.")
@click.option("--shelve", metavar="ALARM", help="Shelve this alarm for --minutes.")
@click.option("--minutes", type=Duration(525_600, "minutes"), default=60, metavar="N", help="[default: 60]")
@click.option("--unshelve", metavar="ALARM", help="End this alarm's shelving.")
@click.option(
    "--events-after",
    type=click.IntRange(0, 2**62),
    metavar="ID",
    help="List the events after this one; 0 is all.",
)
@bench_option
@click.option("--json", "as_json", is_flag=True, help="Write the list as JSON.")
@with_daemon
def command(
    daemon: Daemon,
    *,
    acknowledge: str | None,
    clear: str | None,
    shelve: str | None,
    minutes: float,
    unshelve: str | None,
    events_after: int | None,
    bench: str | None,
    as_json: bool,
) -> None:
    """List, acknowledge, clear and shelve a running daemon's alarms.

    ENDPOINT is tcp://127.0.0.1:5570 unless given.
    """
    control = daemon.control()
    if acknowledge is not None:
        control.acknowledge(bench, acknowledge)
    if clear is not None:
        control.clear(bench, clear)
    if shelve is not None:
        control.shelve(bench, shelve, minutes * 60)
    if unshelve is not None:
        control.unshelve(bench, unshelve)
    statuses = control.status()
    if bench not in (None, *(names := [status["bench"] for status in statuses])):
        raise UserError(f"Name one of the daemon's benches: {', '.join(names)}")
    standing = [alarm for status in statuses for alarm in status["alarms"]]
    alarms = standing if events_after is None else control.events(events_after)
    alarms = [alarm for alarm in alarms if bench in (None, alarm["bench"])]
    for status in statuses:
        if status["stale"] and bench in (None, status["bench"]):
            console(stderr=True).print(
                f"{status['bench']} has no fresh data, so its motor's state is unknown."
            )
    if as_json:
        print_json(alarms)
    else:
        _print_list(alarms)


def _print_list(alarms: list["Alarm"]) -> None:
    screen = console()
    for alarm in alarms:
        when = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(alarm.get("time")))
        print_entry(screen, f"{when}  #{alarm['id']}  {alarm['bench']}  {alarm_text(alarm)}")
    if not alarms:
        screen.print("No alarms.")
