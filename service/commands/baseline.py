"""`rotorwatch baseline`."""

import click

from ...configs.errors import UserError
from ..messages import BaselinePoint
from ..terminal import print_json, print_text
from .reach import Daemon, bench_option, endpoint_argument, with_daemon


@click.command("baseline")
@endpoint_argument
@click.option(
    "--accept", is_flag=True, help="Vouch that the motor is sound, and save the baseline as a model."
)
@click.option("--reset", is_flag=True, help="After a repair: learn afresh, and end the motor's alarms.")
@bench_option
@click.option("--json", "as_json", is_flag=True, help="Write the result as JSON.")
@with_daemon
def command(daemon: Daemon, *, accept: bool, reset: bool, bench: str | None, as_json: bool) -> None:
    """Show what a running bench's baseline covers, accept it or start it afresh.

    With no model, a bench learns each speed and load when it first meets it. That shows change, and gives
    `healthy` only once it is accepted.
    """
    if accept and reset:
        raise UserError("Give --accept or --reset, not both")
    control = daemon.control()
    result: object
    if accept:
        result = saved = control.accept_baseline(bench)
        lines = [f"Now running model {saved['model'][:12]}, which the daemon saved as {saved['path']}"]
    elif reset:
        result, lines = control.reset_baseline(bench), ["The baseline is learned afresh from now."]
    else:
        result = covered = {status["bench"]: status["coverage"] for status in control.status()}
        if bench is not None:
            if bench not in covered:
                raise UserError(f"Name one of the daemon's benches: {', '.join(covered)}")
            result = covered = {bench: covered[bench]}
        lines = [
            f"{name}: {words}"
            for name, points in covered.items()
            for words in [_words(point) for point in points] or ["no baseline yet"]
        ]
    if as_json:
        print_json(result)
    else:
        for line in lines:
            print_text(line)


def _words(point: BaselinePoint) -> str:
    load = " at load {:.4g} to {:.4g}".format(*point["load"]) if point["load"] else ""
    state = "fixed" if point["fixed"] else "usable, still learning" if point["usable"] else "learning"
    return "{:.0f} to {:.0f} rpm".format(*point["speed_rpm"]) + f"{load}, {state}"
