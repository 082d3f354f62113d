"""The `rotorwatch` command."""

import difflib
import importlib
import io
import logging
import os
import sys
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from ..configs.errors import UserError
from .commands.benchfile import COMMANDS, bench_file

KEPT_HEAP_BYTES = 32 << 20


class _Commands(click.Group):
    """Imports a command's module only when that command is wanted."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = importlib.import_module(f".commands.{cmd_name}", __package__).command
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if close := args[0] not in COMMANDS and difflib.get_close_matches(args[0].lower(), COMMANDS, n=1):
            ctx.fail(f"No such command {args[0]!r}: did you mean {close[0]!r}?")
        return super().resolve_command(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except click.BadParameter as error:
            name = error.param.name if error.param else None
            if name and error.ctx and error.ctx.get_parameter_source(name) is ParameterSource.DEFAULT_MAP:
                raise UserError(f"{bench_file().path}: {error.format_message()}") from None
            raise


@click.group(
    cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110}
)
@click.version_option(package_name="rotorwatch")
def cli() -> None:
    """Diagnose motor faults from vibration, live or from recordings."""


def main() -> None:
    """Run a command. A user's mistake gives one message and exit status 2."""
    # Our arrays are small, and our parallel work is in processes: BLAS threads would only spin.
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    # For those processes. Else glibc hands each window's arrays back, and the next pays to fault them in.
    for threshold in ("MALLOC_MMAP_THRESHOLD_", "MALLOC_TRIM_THRESHOLD_"):
        os.environ.setdefault(threshold, str(KEPT_HEAP_BYTES))
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:  # Closed. Else the next file to be opened would take its place.
            setattr(sys, name, Path(os.devnull).open(mode, encoding="utf-8"))  # noqa: SIM115
    if isinstance(sys.stdout, io.TextIOWrapper):  # A Windows pipe may lack the characters of a label.
        sys.stdout.reconfigure(errors="backslashreplace")
    logging.basicConfig(format="%(message)s", level=logging.WARNING)
    logging.getLogger("rotorwatch").setLevel(logging.INFO)
    try:
        cli(prog_name="rotorwatch")
    except UserError as error:
        click.echo(f"Error: {error}", err=True)
        sys.exit(2)
    except OSError as error:  # Such as output to a full disk or, on Windows, to a reader that has gone.
        sys.stdout = io.StringIO()  # Else Python would try the same write again as it exits.
        click.echo(
            f"Error: {error}. Check the permissions, the free space and what takes the output.", err=True
        )
        sys.exit(2)
