"""How a command finds a running daemon: by its options, else by the daemon's own bench file."""

import functools
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ...configs.endpoints import DEFAULT_ENDPOINT
from .benchfile import bench_file
from .options import Callback, config_option
from .values import FILE

if TYPE_CHECKING:
    from ..client import Control


@dataclass(frozen=True)
class Daemon:
    endpoint: str
    key: Path | None

    def control(self) -> "Control":
        from ..client import Control

        return Control(self.endpoint, key=self.key)


endpoint_argument = click.argument("endpoint", required=False)
bench_option = click.option("--bench", metavar="NAME", help="Which bench, where the daemon has several.")


def with_daemon(callback: Callback) -> Callback:
    """Add `--config` and `--key`, and call the command with a `Daemon` in place of `endpoint` and `key`."""

    @config_option
    @click.option("--key", type=FILE, metavar="FILE", help="Your key, for a daemon that has keys.")
    @functools.wraps(callback)
    def call(endpoint: str | None, key: Path | None, **arguments: Any) -> Any:
        if bench_file().path:
            from ..keys import server_key_file

            daemon = bench_file().settings().daemon
            endpoint = endpoint or daemon.endpoint
            key = key or server_key_file(daemon.keys)
        return callback(Daemon(endpoint or DEFAULT_ENDPOINT, key), **arguments)

    decorated: Callback = call
    return decorated
