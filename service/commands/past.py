"""What `history` and `report` share."""

import re
import time
from datetime import datetime
from typing import TYPE_CHECKING

import click

from ...configs.errors import UserError

if TYPE_CHECKING:
    from ...configs.bench import Settings
    from ..monitor.history import HistoryReader

_UNITS_S = {"s": 1, "m": 60, "min": 60, "h": 3600, "d": 86_400}

since_option = click.option(
    "--since", metavar="TIME", help="An age (30min, 12h, 7d) or a local date (2026-03-01T14:30)."
)
until_option = click.option("--until", metavar="TIME", help="The same, for the end.")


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


def read_span(since: str | None, until: str | None) -> tuple[float, float]:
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


def no_such_motor(serial: str) -> UserError:
    return UserError(f"The history has no motor {serial!r}: `rotorwatch history --motors` lists them")
