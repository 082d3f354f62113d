"""The command that retrains a bench, as the page shows it."""

import re
import shlex
import sys

from ...configs.bench import Bench, Settings
from ...configs.endpoints import Endpoints
from ..keys import server_key_file


def retrain_command(settings: Settings, bench: Bench) -> str:
    """Shells quote differently, so a name that would need quotes is given by its position."""
    words = ["rotorwatch", "retrain", "--endpoint", Endpoints.parse(settings.daemon.endpoint).local.publish]
    if len(settings.benches) > 1:
        plain = re.fullmatch(r"\w[\w.-]*", bench.name, re.ASCII)
        words += "--bench", bench.name if plain else f"+{settings.benches.index(bench)}"
    if key := server_key_file(settings.daemon.keys):
        words += "--key", quote_for_windows(str(key)) if sys.platform == "win32" else shlex.quote(str(key))
    return " ".join(words)


def quote_for_windows(path: str) -> str:
    """A command's last word. Double quotes suit cmd and PowerShell, unless one expands what they hold."""
    if not re.search("[$`%\u201c-\u201e]", path):
        return f'"{path}"'
    # PowerShell takes curly quotes for straight ones.
    return "'" + re.sub("['\u2018-\u201b]", r"\g<0>\g<0>", path) + "' # Run this in PowerShell"
