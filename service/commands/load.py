"""`rotorwatch load`."""

from pathlib import Path

import click

from .reach import Daemon, bench_option, endpoint_argument, with_daemon
from .values import FILE


@click.command("load")
@click.argument("model_file", metavar="MODEL", type=FILE)
@endpoint_argument
@bench_option
@with_daemon
def command(daemon: Daemon, model_file: Path, bench: str | None) -> None:
    """Change a running bench's model, losing no window.

    A model that does not fit is refused, and the old one carries on. The new one stays in force across
    restarts, until the bench file's model changes.
    """
    from ...models.modelfile import read_model_bytes

    model_hash = daemon.control().load_model(bench, read_model_bytes(model_file))
    click.echo(f"Now running model {model_hash[:12]}")
